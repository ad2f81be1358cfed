"""Prints what this interpreter has, without importing any of it: probe.py [MODULE...]"""

from __future__ import annotations

import glob
import json
import os
import platform
import re
import sys
from importlib import metadata, util


def version_of(module: str) -> str | None:
    try:
        if util.find_spec(module) is None:
            return None
        return metadata.version(module)
    except (ImportError, ValueError):
        return "unknown" if module in sys.modules or module.isidentifier() else None


def may_have_accelerator() -> bool:
    """By how its PyTorch was built, or by a backend that loads itself. Finding out for certain takes seconds."""
    spec = util.find_spec("torch")
    try:
        with open(os.path.join(os.path.dirname(spec.origin or "") if spec else "", "version.py"), "rb") as file:
            if re.search(rb"^(cuda|hip|xpu)\b.*= *['\"]", file.read(), re.MULTILINE):
                return True
    except OSError:
        return False
    groups = (point.group for each in metadata.distributions() for point in each.entry_points)
    return sys.platform == "darwin" or "torch.backends" in groups


def torchvision_library() -> str:
    spec = util.find_spec("torchvision")
    found = glob.glob(os.path.join(glob.escape(os.path.dirname(spec.origin)), "_C*.so")) if spec and spec.origin else []
    return min(found, key=len, default="")


if __name__ == "__main__":
    modules = ["torch", "torchvision", "timm", "transformers", *(name for name in sys.argv[1:] if name.isidentifier())]
    found = {name: version for name in modules if (version := version_of(name))}
    answer = {"prefix": sys.prefix, "python": platform.python_version(), "packages": found}
    answer["torchvision_library"] = torchvision_library()
    print("\n" + json.dumps({**answer, "accelerated": "torch" in found and may_have_accelerator()}))
