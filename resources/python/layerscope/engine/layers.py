"""Keeps track of which layer is running, and in which phase."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

from ..collector import profilers, storages
from ..collector.events import MARK, NO_CALL, Mark
from ..collector.hooks import C

WHOLE_MODEL = 0


def plain_layers(modules: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """By path, the class of each layer that has neither weights nor children."""
    return {
        path: getattr(module, "original_name", type(module).__name__)
        for path, module in modules
        if not [*module.children(), *module.parameters(recurse=False), *module.buffers(recurse=False)]
    }


class Layers:
    """With `marking`, each change leaves a mark among the profiler's events."""

    def __init__(self, marking: bool = False) -> None:
        # As the protocol has them.
        self.calls: list[dict[str, Any]] = [{"path": "", "caller": NO_CALL}]
        self.marks: list[Mark] = []
        # A program sets this, from plain_layers(), if it knows a layer that several blocks share by only one path.
        self.plain: dict[str, str] = {}
        # The file and the line that the running operator was written at, where a graph says so.
        self.line: tuple[str, int] | None = None
        # The call that an error has come from, and the shapes that it was given.
        self.failed: tuple[int, list[list[int]]] | None = None
        self._marking = marking
        self._call = NO_CALL
        self._phase: str | None = None
        # For each enter() that is open, whether it began a call.
        self._began: list[bool] = []

    def begin(self, phase: str | None, call: int = NO_CALL) -> None:
        """None is for what is no part of the pass."""
        self._phase, self._call = phase, call
        self.mark()

    def enter(self, path: str) -> None:
        """A layer's own methods, and wrappers of the same path, are no further call. Nor is any during backward."""
        self._began.append(self._call != NO_CALL and path != self.calls[self._call]["path"])
        if self._began[-1]:
            self.calls.append({"path": self._callers_own(path), "caller": self._call})
            self._call = len(self.calls) - 1
            self.mark()

    def _callers_own(self, path: str) -> str:
        """An activation that several blocks share, as YOLO's do their one SiLU, counts for the block that calls it."""
        caller = self.calls[self._call]["path"]
        if path not in self.plain or not caller or path.startswith(caller + "."):
            return path
        own = f"{caller}.{path.rpartition('.')[2]}"
        return own if self.plain.get(own) == self.plain[path] else path

    def leave(self) -> None:
        if self._began.pop():
            self._call = self.calls[self._call]["caller"]
            self.mark()

    def note_failure(self, shapes: list[list[int]]) -> None:
        """An error leaves the innermost layer first, and the call stays the current one."""
        if not self.failed or self.failed[0] != self._call:
            self.failed = self._call, shapes

    def crossing(self, value: Any, is_result: bool) -> Any:
        """A live layer's arguments and its result pass through here, between enter() and leave()."""
        return value

    def mark(self, tensors: Iterable[torch.Tensor] = ()) -> int:
        """Returns its index. The profiler describes the tensors."""
        if self._marking:
            self.marks.append(Mark(C._autograd._get_sequence_nr(), self._call, self._phase))
            profilers.mark(
                f"{MARK}{len(self.marks) - 1}", [it for it in tensors if storages.storage_of(it) is not None]
            )
        return len(self.marks) - 1

    def place(self) -> dict[str, Any] | None:
        """As the protocol's Place."""
        layer = None if self._call == NO_CALL else self.calls[self._call]["path"]
        return {"layer": layer, "phase": self._phase} if self._phase else None
