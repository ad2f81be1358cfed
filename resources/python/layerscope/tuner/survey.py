"""Finds out what a model and a device offer to work with."""

from __future__ import annotations

import collections
import functools
import importlib.util
import os
import shutil
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from ..comparer import measures
from ..engine import devices
from ..engine.program import tensors_in
from ..helper.inputs import answers_in
from .subject import Arguments, Subject


class Operators(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call, unused-ignore]
        self.calls: collections.Counter[str] = collections.Counter()
        self.makers: dict[int, str] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.calls[func._schema.name] += 1
        if measures.is_real(result) and not any(each.alias_info for each in func._schema.returns):
            self.makers[measures.memory_of(result)] = func._schema.name
        return result


def product_milliseconds(device: torch.device, dtype: torch.dtype) -> float | None:
    """Of one matrix product; None if the device has none of that type."""
    size = 256 if device.type == "cpu" else 4096 if device.type in ("cuda", "xpu") else 64
    try:
        matrix = torch.ones(size, size, dtype=dtype).to(device)
        return min(devices.milliseconds_of(device, functools.partial(torch.mm, matrix, matrix)) for _ in range(4))
    except RuntimeError:
        return None


def why_no_compiler(device: torch.device) -> str:
    if device.type == "cpu":
        return "" if shutil.which(os.environ.get("CXX", "g++")) else "It needs a C++ compiler, and there is no g++."
    if device.type not in ("cuda", "xpu", "mps"):
        return "It has no backend for this device."
    return (
        "" if device.type == "mps" or importlib.util.find_spec("triton") else "It needs Triton, which is not installed."
    )


def survey(subject: Subject, arguments: Arguments, device: torch.device) -> tuple[dict[str, Any], list[str]]:
    """As the protocol's TuneFacts, and the operator that makes each output."""
    with torch.inference_mode(), Operators() as seen, torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        outputs: list[Tensor] = tensors_in(answers_in(subject.model(*arguments[0], **arguments[1])))
    makers = [seen.makers.get(measures.memory_of(each), "") if measures.is_real(each) else "" for each in outputs]
    names = getattr(subject.program, "live_names", {})
    facts = {
        "operators": dict(seen.calls),
        "linear_layers": sum(type(each) is nn.Linear for each in subject.model.modules()),
        "chooses_attention": hasattr(subject.model, "set_attn_implementation"),
        "has_int8": any(each != "none" for each in torch.backends.quantized.supported_engines),
        "why_no_compiler": why_no_compiler(device),
        "live_names": {path: name for path, name in names.items() if name != path},
        **{
            f"{name}_ms": product_milliseconds(device, getattr(torch, name))
            for name in ("float32", "float16", "bfloat16")
        },
    }
    return facts, makers
