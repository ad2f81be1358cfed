"""The simulated GPU's memory. Its tensors are meta tensors, and one is on the card if its storage is in the ledger."""

from __future__ import annotations

import collections
import weakref
from typing import Any

import torch

# The size of a block that stands for one of cuBLAS's workspaces, whose real size depends on the card.
WORKSPACE = -1
# Of parts of a run that allocate alike, so many of the first are kept, and the last.
KEPT_REPEATS = 3


class Block:
    """One allocation. Its times count the operators that have been logged."""

    __slots__ = ("born", "bytes", "died", "follows_batch", "freed_in", "is_of_weights", "role", "value", "watcher")

    def __init__(self, size: int, born: int) -> None:
        self.bytes, self.born, self.died, self.freed_in = size, born, -1, -1
        self.role = "other"
        # It is a weight, or was computed from weights alone, or is the gradient of one.
        self.is_of_weights = False
        self.follows_batch = False
        # A values.Recipe, or None if nothing is known of what it holds.
        self.value: Any = None
        self.watcher: Any = None


class Ledger:
    def __init__(self) -> None:
        self.live: dict[int, Block] = {}
        # Each block twice: when it is allocated, and when it is freed. None ends a batch.
        self.events: list[Block | None] = []
        self.is_used = False
        self.held_bytes = self.peak_bytes = 0
        # The most that was held since the operator that is running began, and since the script last reset its peak.
        self.operator_peak_bytes = self.script_peak_bytes = 0
        # The operators that have begun, and the call of a layer that the last belongs to.
        self.clock, self.call = 0, -1
        self._workspaces: set[str] = set()

    def block_of(self, tensor: torch.Tensor) -> Block | None:
        """Only with __torch_function__ turned off, as all of this class."""
        is_candidate = tensor.is_meta and tensor.layout is torch.strided
        return self.live.get(tensor.untyped_storage()._cdata) if is_candidate else None

    def holds(self, storage: Any) -> bool:
        return storage._cdata in self.live

    def add(self, tensor: torch.Tensor) -> Block:
        """Puts a new meta tensor on the card, or notes that an old one has been given more room."""
        storage = tensor.untyped_storage()
        key = storage._cdata
        block = self.allocate(storage.nbytes())
        self._forget(key)
        block.watcher = weakref.ref(storage, lambda _: self._forget(key))
        self.live[key], self.is_used = block, True
        return block

    def allocate(self, size: int) -> Block:
        block = Block(size, max(self.clock - 1, 0))
        if size:
            self.events.append(block)
            self.held_bytes += size
            if self.held_bytes > self.operator_peak_bytes:
                self.operator_peak_bytes = self.held_bytes
            if self.held_bytes > self.peak_bytes:
                self.peak_bytes = self.held_bytes
            if self.held_bytes > self.script_peak_bytes:
                self.script_peak_bytes = self.held_bytes
        return block

    def free(self, block: Block) -> None:
        block.died, block.freed_in, block.value, block.watcher = self.clock, self.call, None, None
        if block.bytes:
            self.events.append(block)
            self.held_bytes -= block.bytes

    def need_workspace(self, thread: str) -> None:
        if thread not in self._workspaces:
            self._workspaces.add(thread)
            self.events.append(Block(WORKSPACE, 0))

    def end_batch(self) -> None:
        self.events.append(None)

    def hold_during(self, first: int, last: int, size: int) -> None:
        """Adds a block from the end of the batch at event `first` up to event `last`."""
        block = Block(size, 0)
        block.follows_batch = True
        if size:
            self.events[first + 1 : last] = [block, *self.events[first + 1 : last], block]

    def _forget(self, key: int) -> None:
        if block := self.live.pop(key, None):
            self.free(block)

    def described(self) -> dict[str, Any]:
        """The protocol's allocations, and the indices of those whose size follows the batch's."""
        places: dict[Block, int] = {}
        events: list[tuple[int, int]] = []
        for block in self._without_repeats():
            place = places.setdefault(block, len(events))
            events.append((place, block.bytes if place == len(events) else 0))
        return {"events": events, "follow_batch": [place for block, place in places.items() if block.follows_batch]}

    def _without_repeats(self) -> list[Block]:
        """Hundreds of validation batches, or of accumulated ones, all pass through memory in the same way."""
        parts: list[list[Block]] = [[]]
        for block in list(self.events):
            if block:
                parts[-1].append(block)
            else:
                parts.append([])
        forms = [hash(tuple([block.bytes for block in part])) for part in parts]
        left, seen = collections.Counter(forms), collections.Counter[int]()
        kept: list[Block] = []
        for form, part in zip(forms, parts):
            left[form] -= 1
            seen[form] += 1
            is_needed = seen[form] <= KEPT_REPEATS or not left[form]
            times = collections.Counter(() if is_needed else part)
            kept += [block for block in part if times[block] < 2]
        return kept
