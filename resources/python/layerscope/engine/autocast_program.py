"""Inference with float32 weights under torch.autocast."""

from __future__ import annotations

import functools
from typing import Any

import torch

from .layers import Layers
from .program import Program

# The cast weights of those convolutions that autocast does not cover itself. They last for one pass, as its own do.
_kept_casts: dict[int, torch.Tensor] = {}


@functools.cache
def cover_traced_convolutions() -> torch.library.Library:
    """A trace calls these operators where the Python code called conv2d. The CPU's autocast lacks them.

    They stay covered for as long as the result lives, which the cache sees to.
    """
    library = torch.library.Library("aten", "IMPL")
    for name in ("_convolution", "convolution"):
        if not torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "AutocastCPU"):
            library.impl(name, functools.partial(in_lower_precision, getattr(torch.ops.aten, name)), "AutocastCPU")
    return library


def in_lower_precision(operator: Any, *arguments: Any) -> Any:
    lower = torch.get_autocast_dtype("cpu")

    def cast(argument: Any) -> Any:
        if getattr(argument, "dtype", None) != torch.float32:
            return argument
        if argument.requires_grad and not torch.is_grad_enabled():  # a weight, in inference
            if id(argument) not in _kept_casts:
                _kept_casts[id(argument)] = argument.to(lower)
            return _kept_casts[id(argument)]
        return argument.to(lower)

    with torch.autocast("cpu", enabled=False):
        return operator(*map(cast, arguments))


class AutocastProgram:
    """Each pass has a scope of its own, so it casts the weights anew. In all else it is the program that it wraps."""

    def __init__(self, inner: Program, device: torch.device, lower: torch.dtype) -> None:
        self._inner, self._device, self._lower = inner, device, lower
        for _, parameter in inner.parameters():  # autocast keeps the casts of such tensors until its scope ends
            if parameter.is_floating_point() and parameter.is_leaf:
                parameter.requires_grad_()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def run(self, arguments: Any, layers: Layers | None) -> Any:
        try:
            with torch.autocast(self._device.type, self._lower):
                return self._inner.run(arguments, layers)
        finally:
            _kept_casts.clear()
