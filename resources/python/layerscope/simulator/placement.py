"""Makes "cuda" mean the simulated GPU: a function mode that changes the devices that the script names and is told."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from ..collector import tracer
from ..collector.hooks import C
from .card import META, Card
from .values import mapped, tensors_in

Tensor: Any = torch.Tensor
CUDA = torch.device("cuda", 0)
HOST = torch.device("cpu")


def type_named(device: Any) -> str | None:
    """None for what is no device. A number is that of a GPU."""
    if type(device) is int:
        return "cuda"
    if isinstance(device, str):
        return device.partition(":")[0]
    return device.type if isinstance(device, torch.device) else None


def is_called_by_user() -> bool:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(tracer.PACKAGE):
        frame = frame.f_back
    return tracer.is_users_file(frame.f_code.co_filename)


def watched_number(kind: Any, compared: Callable[[], None]) -> Any:
    """A class of number that tells when the user's code compares it, which is how a branch on .item() shows."""

    def comparison(name: str) -> Callable[..., Any]:
        def compare(self: Any, *others: Any) -> Any:
            if is_called_by_user():
                compared()
            return getattr(kind, name)(self, *others)

        return compare

    methods = {name: comparison(name) for name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__bool__")}
    plain = {"__hash__": kind.__hash__, "__reduce_ex__": lambda self, _protocol: (kind, (self + 0,))}
    return type(kind.__name__, (kind,), {**methods, **plain})


class Placement(TorchFunctionMode):
    def __init__(self, card: Card) -> None:
        super().__init__()  # type: ignore[no-untyped-call, unused-ignore]
        self._card = card
        self._watched = {kind: watched_number(kind, card.note_made_up) for kind in (float, int)}
        self._special: dict[Any, Callable[..., Any]] = {
            Tensor.device.__get__: self._answer(lambda _: CUDA),
            Tensor.is_cuda.__get__: self._answer(lambda _: True),
            Tensor.is_meta.__get__: self._answer(lambda _: False),
            Tensor.get_device: self._answer(lambda _: 0),
            Tensor.data_ptr: self._answer(self._address_of),
            Tensor.pin_memory: lambda _function, tensor, *_others, **_named: tensor,
            Tensor.is_pinned: lambda *_arguments, **_named: False,
            Tensor.record_stream: lambda *_arguments: None,
            Tensor.cuda: self._cuda,
            Tensor.to: self._to,
            Tensor.type: self._type,
            Tensor.data.__set__: self._set_data,
            torch._has_compatible_shallow_copy_type: self._can_replace_data,
            torch.device: self._with_numbered_gpu,
            C._nn._parse_to: self._with_numbered_gpu,
            **dict.fromkeys((torch.tensor, torch.as_tensor, torch.asarray), self._from_data),
            Tensor.new_tensor: self._new_tensor,
            **dict.fromkeys((Tensor.__getitem__, Tensor.__setitem__), self._indexed),
            **dict.fromkeys((Tensor.__repr__, Tensor.__format__), self._printed),
            **dict.fromkeys((Tensor.item, Tensor.tolist, Tensor.cpu, Tensor.__int__, Tensor.__float__), self._read),
            **dict.fromkeys((Tensor.__bool__, Tensor.__index__, Tensor.equal, torch.equal), self._decided),
        }

    def __torch_function__(self, function: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if special := self._special.get(function):
            return special(function, *arguments, **(keywords or {}))
        keywords = keywords or {}
        keywords.pop("pin_memory", None)
        device = keywords.get("device")
        if device is None and _device.CURRENT_DEVICE is not None and function in _device._device_constructors():
            device = _device.CURRENT_DEVICE
        if device is None:
            return function(*arguments, **keywords)
        return self._on(device, lambda chosen: function(*arguments, **{**keywords, "device": chosen}))

    def _on(self, device: Any, make: Callable[[Any], Any]) -> Any:
        kind, state = type_named(device), self._card.state
        if kind == "cuda":
            self._card.be_there()
        if kind != "meta":
            return make(META if kind == "cuda" else device)
        state.wants_meta = True
        try:
            return make(device)
        finally:
            state.wants_meta = False

    def _answer(self, on_card: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
        return lambda function, tensor: on_card(tensor) if self._card.has(tensor) else function(tensor)

    @staticmethod
    def _address_of(tensor: Any) -> int:
        """Libraries find tied weights by it."""
        return int((tensor.untyped_storage()._cdata << 12) + tensor.storage_offset() * tensor.element_size())

    @staticmethod
    def _with_numbered_gpu(function: Any, *arguments: Any, **keywords: Any) -> Any:
        if type(keywords.get("device")) is int:
            keywords["device"] = CUDA
        is_number = bool(arguments) and type(arguments[0]) is int
        return function(*((f"cuda:{arguments[0]}", *arguments[1:]) if is_number else arguments), **keywords)

    def _cuda(self, _function: Any, tensor: Any, *_arguments: Any, **keywords: Any) -> Any:
        return self._to(Tensor.to, tensor, CUDA, memory_format=keywords.get("memory_format", torch.preserve_format))

    def _to(self, function: Any, tensor: Any, *arguments: Any, **keywords: Any) -> Any:
        if arguments and type_named(arguments[0]):
            device, arguments = arguments[0], arguments[1:]
        elif (device := keywords.pop("device", None)) is None:
            return function(tensor, *arguments, **keywords)
        if type_named(device) == "cuda" and tensor.layout is not torch.strided:
            raise RuntimeError("Layerscope cannot forecast sparse tensors on the GPU.")
        if type_named(device) == "meta" and self._card.has(tensor):
            keywords["copy"] = True
        return self._on(device, lambda chosen: function(tensor, chosen, *arguments, **keywords))

    def _type(self, function: Any, tensor: Any, dtype: Any = None, *arguments: Any, **keywords: Any) -> Any:
        if dtype is None:
            return function(tensor).replace(".meta.", ".cuda.") if self._card.has(tensor) else function(tensor)
        if isinstance(dtype, torch.dtype):
            return function(tensor, dtype, *arguments, **keywords)
        name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
        if ".cuda." not in name:
            return function(tensor, dtype, *arguments, **keywords)
        return self._to(Tensor.to, tensor, CUDA, getattr(torch, name.rpartition(".")[2]).dtype)

    def _can_replace_data(self, function: Any, tensor: Any, other: Any) -> Any:
        """Otherwise Module.to() makes new parameters, which unties tied weights and leaves an optimizer behind."""
        is_move = self._card.has(tensor) != self._card.has(other) and tensor.is_meta != other.is_meta
        return is_move or function(tensor, other)

    @staticmethod
    def _set_data(function: Any, tensor: Any, other: Any) -> None:
        if tensor.is_meta == other.is_meta:
            return function(tensor, other)  # type: ignore[no-any-return]
        gradient = tensor.grad
        C._swap_tensor_impl(tensor, other.detach().requires_grad_(tensor.requires_grad))
        if gradient is not None:
            tensor.grad = gradient.to(tensor)
        return None

    def _from_data(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        """PyTorch fills these on the host, out of any mode's sight."""
        data = arguments[0] if arguments else keywords.pop("data" if "data" in keywords else "obj")
        device = keywords.get("device")
        if device is None:
            device = CUDA if self._card.has(data) else _device.CURRENT_DEVICE
        if type(data) in (list, tuple):
            data = mapped(data, Tensor, lambda each: each.cpu() if self._card.has(each) else each)
        keywords.pop("pin_memory", None)
        if type_named(device) != "cuda":
            return function(data, *arguments[1:], **keywords)
        self._card.be_there()
        requires_grad = keywords.pop("requires_grad", False)
        if isinstance(data, Tensor):
            dtype = keywords.get("dtype") or data.dtype
            made = data.detach().to(META, dtype, copy=True) if function is torch.tensor else data.to(META, dtype)
        else:
            made = function(data, *arguments[1:], **{**keywords, "device": HOST}).to(META)
        return made.requires_grad_() if requires_grad else made

    def _new_tensor(self, function: Any, tensor: Any, *arguments: Any, **keywords: Any) -> Any:
        if not self._card.has(tensor) and type_named(keywords.get("device")) != "cuda":
            return function(tensor, *arguments, **keywords)
        return self._from_data(torch.tensor, *arguments, **{"dtype": tensor.dtype, "device": CUDA, **keywords})

    def _indexed(self, function: Any, tensor: Any, index: Any, *value: Any) -> Any:
        """PyTorch would turn a list of indices into a meta tensor, and so lose them."""

        def on_host(each: Any) -> Any:
            is_list = type(each) is list and each and isinstance(each[0], int) and not tensors_in(each)
            return torch.tensor(each, device=HOST) if is_list or type(each).__name__ == "ndarray" else each

        if tensor.is_meta:
            index = tuple(map(on_host, index)) if type(index) is tuple else on_host(index)
        return function(tensor, index, *value)

    def _printed(self, function: Any, tensor: Any, *arguments: Any, **keywords: Any) -> Any:
        return function(tensor.detach().cpu() if self._card.has(tensor) else tensor, *arguments, **keywords)

    def _read(self, function: Any, tensor: Any, *arguments: Any, **keywords: Any) -> Any:
        """What a model reads in its forward pass decides something. What a loop reads is mostly only logged."""
        if not self._card.has(tensor):
            return function(tensor, *arguments, **keywords)
        result = function(tensor.cpu() if function is Tensor.tolist else tensor, *arguments, **keywords)
        if self._card.state.read_real:
            return result
        if self._card.log.is_in_model:
            self._card.note_made_up()
        is_watched = function is Tensor.item and type(result) in self._watched and is_called_by_user()
        return self._watched[type(result)](result) if is_watched else result

    def _decided(self, function: Any, *arguments: Any) -> Any:
        self._card.state.read_real = True
        result = function(*arguments)
        if not self._card.state.read_real and (self._card.log.is_in_model or is_called_by_user()):
            self._card.note_made_up()
        return result
