"""Finds the memory behind the script's tensors, without running any of its code."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

import torch

from .hooks import C

SPARSE_PARTS = {
    torch.sparse_coo: ("_indices", "_values"),
    **dict.fromkeys((torch.sparse_csr, torch.sparse_bsr), ("crow_indices", "col_indices", "values")),
    **dict.fromkeys((torch.sparse_csc, torch.sparse_bsc), ("ccol_indices", "row_indices", "values")),
}


def is_simulated(storage: Any) -> bool:
    """Whether a meta storage stands for one on a GPU. A forecast replaces this."""
    return False


def is_a(value: Any, kind: Any) -> bool:
    """Unlike isinstance(), this asks the object nothing, so it wakes no lazy proxy."""
    return issubclass(type(value), kind)


def attributes_of(value: Any) -> dict[str, Any]:
    """Past any __getattribute__ of its class."""
    try:
        return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}


def class_attribute(kind: type, name: str) -> Any:
    """One that every class has, past any __getattribute__ of its metaclass."""
    return vars(type)[name].__get__(kind)


def local_part(tensor: Any) -> Any:
    """What this process holds of a DTensor, or of a parameter under DeepSpeed's ZeRO-3."""
    own = {} if type(tensor) is torch.Tensor else attributes_of(tensor)
    return next((own[name] for name in ("_local_tensor", "ds_tensor") if is_a(own.get(name), torch.Tensor)), tensor)


def is_dispatched_in_python(tensor: Any) -> bool:
    return type(tensor) is not torch.Tensor and bool(C._dispatch_keys(tensor).has(C.DispatchKey.Python))


def shape_of(tensor: Any) -> tuple[int, ...] | None:
    """None for a nested tensor, which has none."""
    with C.DisableTorchFunction():
        return None if C.TensorBase.is_nested.__get__(tensor) else tuple(C.TensorBase.size(tensor))


def storage_of(tensor: Any) -> Any:
    """None for a tensor that has no memory of its own to point at, such as a sparse or a fake one."""
    with C.DisableTorchFunction(), contextlib.suppress(RuntimeError):
        local = local_part(tensor)
        if not is_dispatched_in_python(local):
            storage = C.TensorBase.untyped_storage(local)
            is_meta = C.TensorBase.is_meta.__get__(local)
            if storage.nbytes() and (is_simulated(storage) if is_meta else storage.data_ptr()):
                return storage
    return None


def dense_parts(tensor: Any) -> list[Any]:
    """The tensors that hold the memory of a sparse one or of a wrapper, such as a jagged one. Else itself."""
    with C.DisableTorchFunction(), C._DisableTorchDispatch():
        if is_dispatched_in_python(tensor):
            return [each for each in attributes_of(tensor).values() if is_a(each, torch.Tensor)]
        names = SPARSE_PARTS.get(tensor.layout)
        return [getattr(C.TensorBase.detach(tensor), name)() for name in names] if names else [tensor]


def blocks_of(tensors: Iterable[Any], device: torch.device) -> dict[int, Any]:
    """Their storages on one device, each once, by address."""
    storages = (storage_of(tensor) for tensor in tensors if is_a(tensor, torch.Tensor))
    return {each.data_ptr(): each for each in storages if each is not None and each.device == device}


def sparse_value_counts(tensors: Iterable[Any]) -> dict[int, int]:
    """How many values each sparse tensor in the COO layout stores, by the address that the profiler knows it by."""
    with C.DisableTorchFunction(), C._DisableTorchDispatch():
        sparse = [each for each in tensors if each.layout is torch.sparse_coo and not is_dispatched_in_python(each)]
        return {each._cdata: each._values().numel() for each in sparse}
