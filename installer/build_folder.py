"""What packaging needs to know of a finished build."""

import os
import re
from pathlib import Path

from bundle import output_of

INSTALLER = Path(__file__).resolve().parent
CHECKOUT = INSTALLER.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "layerscope")


class BuildFolder:
    def __init__(self, path: Path) -> None:
        cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (path / "CMakeCache.txt").read_text(), re.MULTILINE))
        self.path, self.dist = path, path / "dist"
        self.torch = Path(cache["TORCH_PREFIX"])
        self.is_gpu = (self.torch / "lib/libtorch_cuda.so").exists()
        self.version = cache["CMAKE_PROJECT_VERSION"]

    def install(self, root: Path) -> None:
        output_of("cmake", "--install", self.path, "--prefix", root, "--strip")


def programs_in(root: Path) -> list[Path]:
    """The window is the first, and the worker the last."""
    return [root / f"bin/layerscope{ending}" for ending in ("", "-cli", "-image", "-worker")]
