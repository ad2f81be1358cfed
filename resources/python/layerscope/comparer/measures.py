"""The numbers that are taken of tensors."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..collector.models import dtype_name

# No activation is this large. It is a mask's stand-in for infinity, such as the lowest float32.
MASKING = 1e30
# Tensors are widened to float64 in pieces of this many elements.
PIECE = 1 << 18


def is_dense(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout is torch.strided and not (value.is_nested or value.is_quantized)


def is_real(value: Any) -> bool:
    """A dense tensor of floats that has elements."""
    return is_dense(value) and value.is_floating_point() and value.numel() > 0 and value.element_size() > 1


def memory_of(tensor: Tensor) -> int:
    """The same for a tensor and its views."""
    return int(tensor.untyped_storage()._cdata)


def peak_of(tensor: Tensor) -> float:
    """The largest magnitude; NaN if it has a NaN."""
    low, high = torch.aminmax(tensor)
    return max(-float(low), float(high))


def largest_of(tensor: Tensor) -> float:
    """The same without infinities, NaNs and masks."""
    if (peak := peak_of(tensor)) < MASKING:
        return peak
    sizes = tensor.double().abs()
    return float(sizes.where(sizes < MASKING, 0).max())


def fits(tensor: Tensor, dtype: torch.dtype) -> bool:
    return largest_of(tensor) <= torch.finfo(dtype).max


def nonfinite_in(tensor: Tensor) -> int:
    return 0 if math.isfinite(peak_of(tensor)) else tensor.numel() - int(tensor.isfinite().sum())


def error_of(got: Tensor, wanted: Tensor) -> float:
    """The L2 norm of the difference over that of `wanted`. Places that both have masked are left out."""
    difference = size = 0.0
    limit = min(torch.finfo(got.dtype).max * 0.9, MASKING)
    for ours, theirs in zip(got.reshape(-1).split(PIECE), wanted.reshape(-1).split(PIECE)):
        ours, theirs = ours.cpu().double(), theirs.cpu().double()
        if peak_of(theirs) >= MASKING:
            counts = ~((theirs.abs() >= MASKING) & (ours * theirs.sign() >= limit))
            ours, theirs = ours[counts], theirs[counts]
        apart = ours - theirs
        difference += float(apart.dot(apart))
        size += float(theirs.dot(theirs))
    return math.sqrt(difference / (size or difference or 1))


def number(value: float) -> float | str:
    """JSON has no NaN or infinity, so those are texts."""
    return value if math.isfinite(value) else str(value)


def as_real(tensor: Tensor) -> Tensor:
    if tensor.is_nested:
        return tensor.to_padded_tensor(0)
    dense = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    return torch.view_as_real(dense.resolve_conj()) if dense.is_complex() else dense


def describe_output(got: Tensor, wanted: Tensor) -> dict[str, Any]:
    """As the protocol's OutputValues."""
    got, wanted = as_real(got).cpu(), as_real(wanted)
    described: dict[str, Any] = {
        "shape": list(got.shape),
        "reference_shape": list(wanted.shape),
        "dtype": dtype_name(got.dtype),
        "error": 0.0 if got.shape == wanted.shape else "nan",
    }
    if got.shape != wanted.shape or not got.numel():
        return described
    if got.is_floating_point() and wanted.is_floating_point():
        described.update(error=number(error_of(got, wanted)), nonfinite=nonfinite_in(got))
        if got.dim() not in (2, 3) or got.shape[-1] < 2:
            return described
        same = (got.argmax(-1) == wanted.argmax(-1)) & ~got.isnan().any(-1)
    else:
        same = got == wanted
        described["error"] = 1 - int(same.sum()) / same.numel()
    return {**described, "agreeing": int(same.sum()), "answers": same.numel()}
