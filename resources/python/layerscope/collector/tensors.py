"""The tensors and the blocks of memory that the profiler's events mention, and which of them are one and the same."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import torch


class Block:
    """One allocation, from its start to its end."""

    __slots__ = ("address", "awaited", "bytes", "is_freed", "latest", "on_host", "vague", "views")

    def __init__(self, address: int, size: int = 0, on_host: bool = True) -> None:
        self.address, self.bytes, self.on_host = address, size, on_host
        self.is_freed = False
        # The tensor on it that an operator was last given.
        self.latest: Tensor | None = None
        # Results that no operator has been given yet. The awaited ones are whichever tensor on this block comes next.
        # A view is the next new tensor of its shape, and the vague one is a new tensor that is no other view.
        self.awaited: list[Tensor] = []
        self.views: dict[tuple[int, ...], list[Tensor]] = collections.defaultdict(list)
        self.vague: Tensor | None = None


class Tensor:
    """As it is at one moment. A result holds what could be worked out, until an operator is given it."""

    __slots__ = ("block", "dtype", "identity", "is_sparse", "is_wrapper", "on_host", "seen_in", "shape", "strides")

    def __init__(self, block: Block | None, shape: Sequence[int] | None, dtype: torch.dtype, on_host: bool) -> None:
        self.block, self.shape, self.dtype, self.on_host = block, shape, dtype, on_host
        self.strides: Sequence[int] | None = None
        # The same for all moments of one tensor. It is 0 for a result that has not been used.
        self.identity = 0
        self.is_sparse = False
        # It stands for other tensors and has no memory of its own, as under vmap or in a subclass.
        self.is_wrapper = False
        # The phase in which an operator was first given this result.
        self.seen_in: str | None = None

    @property
    def distinct_bytes(self) -> int:
        """An expanded dimension counts once."""
        if self.shape is None or self.is_sparse or self.is_wrapper:
            return 0
        sizes = [min(size, 1) if step == 0 else size for size, step in zip(self.shape, self.strides or self.shape)]
        return math.prod(sizes) * self.dtype.itemsize

    def become(self, seen: Tensor, phase: str) -> None:
        for name in self.__slots__:
            setattr(self, name, getattr(seen, name))
        self.seen_in = phase


@dataclasses.dataclass
class Tensors:
    """Is told of every allocation and every input, in the order of time."""

    phase: str = ""
    _blocks: dict[int, Block] = dataclasses.field(default_factory=dict)
    _known: set[int] = dataclasses.field(default_factory=set)
    # Results that were written in place, which may have changed their shape, by identity.
    _rewritten: dict[int, list[Tensor]] = dataclasses.field(default_factory=dict)
    # Holds the results for which no allocation was reported: wrappers, and tensors with no elements.
    _nowhere: Block = dataclasses.field(default_factory=lambda: Block(0))
    # The kinds of device whose allocator reports to the profiler.
    _reporting: set[str] = dataclasses.field(default_factory=lambda: {"cpu", "cuda"})

    def allocate(self, event: Any) -> Block | None:
        """Returns the new block, or None if the event frees one."""
        address, size, device = event.ptr, event.alloc_size, event.device.type
        self._reporting.add(device)
        if earlier := self._blocks.pop(address, None):
            earlier.is_freed = True
        if size > 0:
            self._blocks[address] = Block(address, size, device == "cpu")
        return self._blocks.get(address)

    def see(self, recorded: Any) -> Tensor:
        """An operator is given a tensor, which may be an earlier one's result."""
        address, shape, device, layout = (
            recorded.storage_data_ptr,
            recorded.sizes,
            recorded.device.type,
            recorded.layout,
        )
        is_new_block = address not in self._blocks
        if address and is_new_block:
            self._blocks[address] = Block(address)
        seen = Tensor(self._blocks.get(address), shape, recorded.dtype, device == "cpu")
        seen.strides, seen.identity = recorded.strides, recorded.impl_ptr
        seen.is_sparse = "sparse" in str(layout) if layout is not torch.strided else False
        seen.is_wrapper = layout is torch.strided and not address and 0 not in shape and device != "meta"
        results = self._rewritten.pop(seen.identity, [])
        if block := seen.block:
            results += block.awaited
            block.awaited, block.latest = [], seen
        if seen.identity not in self._known:
            self._known.add(seen.identity)
            is_unreported = not address or (is_new_block and device not in self._reporting)
            results += self._take_view(self._nowhere if is_unreported or not block else block, seen)
        for result in results:
            result.become(seen, self.phase)
        return seen

    def expect_view(self, result: Tensor, is_vague: bool = False) -> Tensor:
        block = result.block or self._nowhere
        if result.shape is not None:
            block.views[tuple(result.shape)].append(result)
        if is_vague:
            block.vague = result
        return result

    def expect_again(self, written: Tensor) -> Tensor:
        result = Tensor(None, None, written.dtype, written.on_host)
        result.become(written, self.phase)
        self._rewritten.setdefault(written.identity, []).append(result)
        return result

    @staticmethod
    def _take_view(block: Block, seen: Tensor) -> list[Tensor]:
        waiting = block.views.get(tuple(seen.shape or ()), [])
        while waiting and waiting[-1].identity:
            waiting.pop()
        vague = block.vague if block.vague and not block.vague.identity else None
        return [waiting.pop()] if waiting else [vague] if vague else []
