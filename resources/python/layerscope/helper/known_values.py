"""Lets code that reads its sizes from small tensors, such as an image's grid of patches, run on shapes alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _python_dispatch
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

MOST_ELEMENTS = 1 << 24
MAKERS = ("tensor", "as_tensor", "arange", "linspace", "zeros", "ones", "full", "eye")
READS = ("item", "tolist", "equal", "__bool__", "__int__", "__float__", "__index__", "__format__", "__contains__")
# The shapes of their results depend on values.
SELECTS = ("nonzero", "argwhere", "unique", "unique_consecutive", "bincount", "masked_select", "repeat_interleave")
# They take a tensor of one number in place of a size or an index.
SIZED = (
    *("arange", "linspace", "zeros", "ones", "full", "empty", "new_zeros", "new_ones", "new_full", "view", "reshape"),
    *("expand", "repeat", "unflatten", "narrow", "split", "pad", "interpolate", "repeat_interleave"),
    *("__getitem__", "__setitem__"),
)


def is_mask(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype == torch.bool and value.dim() > 0


def is_index(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dim() == 0 and value.dtype in (torch.int32, torch.int64)


def writes_in_place(name: str) -> bool:
    is_augmented = name in ("__iadd__", "__isub__", "__imul__", "__ior__", "__iand__", "__setitem__")
    return is_augmented or (name.endswith("_") and not name.endswith("__"))


class KnownValues(TorchFunctionMode):
    """Works out on the host whatever follows from constants alone, and answers with that where values are read.

    The operators still run as they would, so a graph has them. Nothing that a weight goes into is ever known.
    """

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device
        # By id(). The tensor is kept, so that no other gets its id.
        self._known: dict[int, tuple[Tensor, Tensor]] = {}

    def assume(self, tensor: Tensor, values: Callable[[tuple[int, ...]], Tensor] = torch.ones) -> None:
        """Takes it to have the values that are made for its shape."""
        with _python_dispatch._disable_current_modes(), torch._C.DisableTorchFunction():
            self._known[id(tensor)] = tensor, values(tuple(tensor.shape)).to(tensor.dtype)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in ("expand_as", "view_as", "reshape_as") and len(args) == 2:  # the other gives only its shape
            func, args = getattr(Tensor, name.removesuffix("_as")), (args[0], args[1].shape)
        if name in SIZED:
            first = 0 if name in MAKERS or name == "empty" else 1
            args, kwargs = (*args[:first], *tree_map(self._number, args[first:])), tree_map(self._number, kwargs)
        if name in ("__getitem__", "__setitem__"):
            args = (args[0], self._without_masks(args[1]), *args[2:])
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        is_known = all(id(each) in self._known for each in tensors) if tensors else name in MAKERS
        if not is_known or name == "__get__":
            if writes_in_place(name) and tensors:
                self._known.pop(id(tensors[0]), None)
            return func(*args, **kwargs)
        if name in READS:
            return self._on_host(func, args, kwargs)
        selects = (name in SELECTS and len(tensors) > (name == "repeat_interleave")) or (name, len(args)) == (
            "where",
            1,
        )
        if selects or (name in ("tensor", "as_tensor") and tensors):
            return tree_map_only(Tensor, self._constant, self._on_host(func, args, kwargs))
        result = func(*args, **kwargs)
        made = [each for each in tree_leaves(result) if isinstance(each, Tensor)]
        if name == "__setitem__" or (made and all(each.numel() <= MOST_ELEMENTS for each in made)):
            values = [each for each in tree_leaves(self._on_host(func, args, kwargs)) if isinstance(each, Tensor)]
            self._known.update({id(each): (each, value) for each, value in zip(made, values)})
        return result

    def _on_host(self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def real(value: Any) -> Any:
            if isinstance(value, torch.device):
                return torch.device("cpu")
            return self._known[id(value)][1] if isinstance(value, Tensor) else value

        with _python_dispatch._disable_current_modes(), torch._C.DisableTorchFunction():
            return func(*tree_map(real, args), **tree_map(real, kwargs))

    def _constant(self, value: Tensor) -> Tensor:
        if self._device.type == "meta" or not value.numel():
            tensor = torch.zeros(tuple(value.shape), dtype=value.dtype, device=self._device)
        else:
            tensor = torch.tensor(self._listed(value), dtype=value.dtype, device=self._device)
        self._known[id(tensor)] = tensor, value
        return tensor

    def _listed(self, value: Tensor) -> Any:
        with _python_dispatch._disable_current_modes(), torch._C.DisableTorchFunction():
            return value.tolist()

    def _number(self, value: Any) -> Any:
        if isinstance(value, slice):
            return slice(*map(self._number, (value.start, value.stop, value.step)))
        return self._listed(self._known[id(value)][1]) if is_index(value) and id(value) in self._known else value

    def _without_masks(self, index: Any) -> Any:
        """With the places that each known mask selects."""
        parts: list[Any] = []
        for part in index if isinstance(index, tuple) else (index,):
            if is_mask(part) and id(part) in self._known:
                parts += map(self._constant, self._on_host(torch.nonzero, (part,), {"as_tuple": True}))
            else:
                parts.append(part)
        return tuple(parts) if isinstance(index, tuple) or is_mask(index) else index
