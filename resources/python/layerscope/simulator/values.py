"""Works out what a tensor on the simulated GPU holds, at the moment when the script reads it.

A block keeps the recipe that leads to it from the host's tensors. So labels, masks and lengths are real. The results of
matrix products, and very large tensors, have no recipe: they are made up, and so is all that follows from them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .ledger import Block

MOST_FLOATS = 1 << 22
MOST_INTEGERS = 1 << 26
# The longest chain of recipes. One that ends in made-up values anyway is not worth as much.
DEEPEST_REAL, DEEPEST_MADE_UP = 120, 40
# A real tensor of this size, such as a counter or the flags of a batch, is worked out instead of given up.
MOST_BYTES_OF_COUNTERS = 1 << 16


def mapped(value: Any, kind: Any, change: Callable[[Any], Any]) -> Any:
    """An operator's arguments or results, with each value of that kind changed."""
    if isinstance(value, kind):
        return change(value)
    if type(value) is list or type(value) is tuple:
        return type(value)([mapped(each, kind, change) for each in value])
    if type(value) is dict:
        return {key: mapped(each, kind, change) for key, each in value.items()}
    return value


def tensors_in(values: Any) -> list[torch.Tensor]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif type(value) is list or type(value) is tuple:
            found += tensors_in(value)
    return found


def is_small(tensor: torch.Tensor, size: int) -> bool:
    return size <= tensor.element_size() * (MOST_FLOATS if tensor.is_floating_point() else MOST_INTEGERS)


class View:
    """A tensor on the card as it was at one moment. It does not keep the tensor's memory."""

    __slots__ = ("bytes", "dtype", "offset", "recipe", "seed", "shape", "strides")

    def __init__(self, tensor: torch.Tensor, block: Block | None) -> None:
        self.shape, self.strides, self.offset = tensor.shape, tensor.stride(), tensor.storage_offset()
        self.dtype = tensor.dtype
        self.recipe: Recipe | None = block.value if block else None
        self.bytes, self.seed = (block.bytes, block.born) if block else (0, 0)

    @property
    def is_real(self) -> bool:
        return not self.shape.numel() or (self.recipe is not None and self.recipe.is_real)

    def read(self) -> torch.Tensor:
        """On the host. It may share its memory with the recipe."""
        storage = self.recipe.storage() if self.recipe else None
        return self.made_up(self.shape) if storage is None else self.on(storage)

    def on(self, storage: Any) -> torch.Tensor:
        return torch.empty(0, dtype=self.dtype, device="cpu").set_(storage, self.offset, self.shape, self.strides)

    def made_up(self, shape: torch.Size) -> torch.Tensor:
        """Floats are between 0 and 1, where most functions are defined. Any tensor can be indexed by zeros."""
        if not self.dtype.is_floating_point or shape.numel() > MOST_FLOATS:
            constant = 0.5 if self.dtype.is_floating_point else 0
            return torch.full((), constant, dtype=self.dtype, device="cpu").expand(shape)
        generator = torch.default_generator.clone_state().manual_seed(self.seed)
        return torch.rand(shape, generator=generator, device="cpu").to(self.dtype)

    def writable_storage(self) -> Any:
        storage = self.recipe.storage() if self.recipe else None
        if storage is not None:
            return storage.clone()
        return self.made_up(torch.Size([self.bytes // self.dtype.itemsize])).contiguous().untyped_storage()


class Recipe:
    """How to fill one block: by one of an operator's results, or by what it writes to its first argument."""

    __slots__ = ("_call", "_storage", "depth", "is_real")

    def __init__(self, call: Any, views: list[View]) -> None:
        """`call` has the operator, its arguments and keywords, the place of the result, and a View of that."""
        self._call = call
        self._storage: Any = None
        self.is_real = all([each.is_real for each in views])
        self.depth: int = 1 + max([each.recipe.depth for each in views if each.recipe], default=0)

    @classmethod
    def known(cls, tensor: torch.Tensor, result: torch.Tensor, is_real: bool) -> Recipe:
        recipe = cls((torch.ops.aten.alias.default, (tensor,), {}, 0, View(result, None)), [])
        recipe.is_real = is_real
        return recipe

    @property
    def is_too_deep(self) -> bool:
        return self.depth > (DEEPEST_REAL if self.is_real else DEEPEST_MADE_UP)

    def settle(self) -> None:
        self.storage()
        self.depth = 1

    def storage(self) -> Any:
        """None if the host cannot run the operator, or not on made-up values."""
        call, self._call = self._call, None
        if call:
            try:
                self._storage = self._work_out(*call)
            except (RuntimeError, IndexError):
                self.is_real = False
        return self._storage

    @staticmethod
    def _work_out(operator: Any, arguments: Any, keywords: Any, place: int | None, result: View) -> Any:
        keywords = on_host(mapped(keywords, View, View.read))
        if place is None:
            storage = arguments[0].writable_storage()
            operator(arguments[0].on(storage), *mapped(arguments[1:], View, View.read), **keywords)
            return storage
        values = tensors_in([operator(*mapped(arguments, View, View.read), **keywords)])[place]
        laid_out = torch.empty_strided(result.shape, result.strides, dtype=result.dtype, device="cpu")
        return laid_out.copy_(values).untyped_storage()


def on_host(keywords: dict[str, Any]) -> dict[str, Any]:
    return {**keywords, "device": torch.device("cpu")} if "device" in keywords else keywords
