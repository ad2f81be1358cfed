"""Layerscope's programs, which are in the folder `bin` beside this file. For the Python calls, import `layerscope`."""

import os
import signal
import sys
from typing import NoReturn


def _become(name: str) -> NoReturn:
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", name)
    if not os.environ.get("LAYERSCOPE_PYTHON"):
        os.environ["LAYERSCOPE_PYTHON"] = sys.executable
    # Python ignores these, and the program and its children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        sys.exit(
            f"Cannot start {program}: {error.strerror}. Reinstall it: pip install --force-reinstall layerscope-app"
        )


def start_window() -> NoReturn:
    """The command `layerscope`."""
    _become("layerscope")


def start_command_line() -> NoReturn:
    """The command `layerscope-cli`."""
    _become("layerscope-cli")
