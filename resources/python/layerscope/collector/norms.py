"""The norms of a script's weights and gradients, layer by layer."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterator
from typing import Any

import torch

from . import births, models

# Of a large tensor, a quick check reads only so many elements.
QUICK_ELEMENTS = 4096


def readable(tensor: Any) -> Any:
    """Its values as a plain tensor; None for a kind that is not read, such as a DTensor."""
    if tensor is not None and tensor.layout is torch.sparse_coo:
        tensor = tensor._values()
    return tensor if births.floats_in(tensor) else None


def norms_of(tensors: list[torch.Tensor]) -> torch.Tensor:
    """On the device of the first, and without waiting for it."""
    if all([each.dtype is torch.float32 for each in tensors]):
        norms = list(torch._foreach_norm(tensors))
    else:  # the norm of 16-bit values need not fit in 16 bits
        norms = [
            torch.linalg.vector_norm(each, dtype=None if each.element_size() > 2 else torch.float32) for each in tensors
        ]
    device = tensors[0].device
    return torch.stack([each if each.device == device else each.to(device, non_blocking=True) for each in norms])


def exact_norm(tensor: torch.Tensor) -> float:
    """For finite values whose squares overflow."""
    return float(torch.linalg.vector_norm(tensor, dtype=torch.float64))


def quick_parts(parameters: list[Any]) -> list[Any]:
    """A NaN flows back to the first layers, so theirs show one that is born anywhere in the backward pass."""
    return [each for each in parameters[:4] + parameters[4:][-1:] if each.is_leaf]


def head_of(tensor: torch.Tensor) -> torch.Tensor:
    is_small = tensor.numel() <= QUICK_ELEMENTS or not tensor.is_contiguous()
    return tensor if is_small else tensor.view(-1)[:QUICK_ELEMENTS]


def rounded(square: float | None) -> float | str | None:
    if square is None:
        return None
    return float(f"{math.sqrt(square):.4g}") if math.isfinite(square) else str(square)


class Layers:
    """Those that had weights to train when training began. It keeps none of them alive."""

    def __init__(self, found: models.Models) -> None:
        self.paths: list[str] = []
        self._modules: list[weakref.ref[torch.nn.Module]] = []
        everything = models.modules_in(*found.roots)
        for key in found.paths:  # in the order of the tree
            trained = [
                each for _, each, buffer in models.own_weights(everything[key]) if not buffer and each.requires_grad
            ]
            if trained:
                self.paths.append(found.path_in_tree(everything[key]))
                self._modules.append(weakref.ref(everything[key]))

    def parameters(self) -> Iterator[tuple[int, Any]]:
        """With the place of its layer. A tied one comes once."""
        seen = set()
        for place, reference in enumerate(self._modules):
            module = reference()
            for _, tensor, buffer in models.own_weights(module) if module is not None else ():
                if not buffer and tensor.requires_grad and tensor.is_leaf and id(tensor) not in seen:
                    seen.add(id(tensor))
                    yield place, tensor
