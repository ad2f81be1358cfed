"""Starts a session once the script itself has imported torch. Importing it any earlier would change the script."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # without importing `typing`, which would slow the start of every Python
if TYPE_CHECKING:
    from typing import Any

# Holds the path of the recording. Child processes inherit it, so every rank is recorded.
VARIABLE = "LAYERSCOPE_RECORDING"
# Set for a forecast. simulator/request.py reads it.
SIMULATION_VARIABLE = "LAYERSCOPE_SIMULATION"


def environment_for(path: str) -> dict[str, str]:
    """The variables under which any Python records to `path`."""
    inject = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "inject")
    return {VARIABLE: path, "PYTHONPATH": os.pathsep.join(filter(None, [inject, os.environ.get("PYTHONPATH")]))}


def wait_for_torch() -> None:
    path = os.environ.get(VARIABLE)
    if path and SIMULATION_VARIABLE in os.environ:
        from ..simulator import request

        request.show_presence(path)
        request.switch_off_trackers(path)
    if path and "torch" in sys.modules:  # a .pth file has imported it
        start(path)
    elif path:
        sys.meta_path.insert(0, TorchFinder(path))


def start(path: str) -> None:
    from . import journal

    if SIMULATION_VARIABLE in os.environ:  # if this fails, the script must not go on to run for real
        from ..simulator import setup

        return setup.start(path)
    try:
        from . import session

        session.start(path)
    except Exception as error:
        journal.say_stopped(error)


class TorchFinder:
    """Finds torch as the other finders would, and gives it a loader that tells us when it has been imported."""

    def __init__(self, path: str) -> None:
        self.path = path

    def find_spec(self, name: str, folders: Any = None, target: Any = None) -> Any:
        if name != "torch":
            return None
        for finder in sys.meta_path:
            spec: Any = finder is not self and hasattr(finder, "find_spec") and finder.find_spec(name, folders, target)
            if spec:
                if spec.loader:
                    spec.loader = TorchLoader(self, spec.loader)
                return spec
        return None


class TorchLoader:
    def __init__(self, finder: TorchFinder, loader: Any) -> None:
        self._finder = finder
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)
            start(self._finder.path)
