"""Notes what training a CUDA graph has captured. Nothing runs during the capture, and all of it in each replay."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from .hooks import C
from .losses import Figure, Losses, Term
from .optimizers import Optimizers
from .storages import storage_of


class StaticScalar:
    """Where each replay writes a number. Holding the tensor would keep memory that the script has let go of."""

    def __init__(self, tensor: torch.Tensor) -> None:
        storage = storage_of(tensor)
        self._storage = None if storage is None else StorageWeakRef(storage)
        self._offset, self._dtype, self._device = tensor.storage_offset(), tensor.dtype, tensor.device

    def tensor(self) -> torch.Tensor | None:
        storage: Any = self._storage and torch.UntypedStorage._new_with_weak_ptr(self._storage.cdata)
        if storage is None:
            return None
        with C._DisableTorchDispatch():
            return torch.empty(0, dtype=self._dtype, device=self._device).set_(storage, self._offset, (), ())


@dataclasses.dataclass
class CapturedUpdate:
    backward_passes: int
    terms: list[Term] | None
    # None if the optimizer steps outside the graph.
    optimizer: weakref.ref[Any] | None

    def read_terms(self, read: Callable[[torch.Tensor], Figure]) -> list[Term] | None:
        def figure_of(place: Any) -> Figure:
            if not isinstance(place, StaticScalar):
                return place
            tensor = place.tensor()
            return None if tensor is None else read(tensor)

        return None if self.terms is None else [Term(*map(figure_of, each.figures)) for each in self.terms]


class Capture:
    def __init__(self, optimizers: Optimizers) -> None:
        self.losses = Losses(optimizers, StaticScalar)
        self.updates: list[CapturedUpdate] = []

    def end_update(self, optimizer: Any) -> None:
        terms, passes = self.losses.take(optimizer)
        if passes or optimizer is not None:
            self.updates.append(CapturedUpdate(passes, terms, None if optimizer is None else weakref.ref(optimizer)))
