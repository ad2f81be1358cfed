"""Python runs this at its start, because ctest puts this folder on PYTHONPATH. See warm_python.py."""

import os
import sys

if os.environ.get("WARM_PYTHON_MODULES") and "torch" not in sys.modules and sys.hexversion >= 0x03090000:
    import warm_python

    warm_python.hand_over()
