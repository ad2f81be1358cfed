"""What the comparer needs to know of an operator, and the three kinds that it runs in a way of its own."""

from __future__ import annotations

import dataclasses
import functools
import zlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .measures import is_real

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

SIXTEEN_BITS = (torch.float16, torch.bfloat16)
PRODUCTS = (
    "linear mm addmm bmm baddbmm matmul mv addmv convolution _convolution conv1d conv2d conv3d conv_transpose1d "
    "conv_transpose2d conv_transpose3d"
)
# The arguments that turn an operator's dropout on.
DROPOUT_SWITCHES = {"train": False, "training": False, "dropout_p": 0.0}


@dataclasses.dataclass(frozen=True)
class Traits:
    name: str
    arguments: tuple[str, ...]
    # The places of the arguments that it writes to.
    written: tuple[int, ...]
    # It computes nothing.
    is_view: bool
    is_product: bool
    is_random: bool
    # Its result holds whatever was in that memory.
    is_blank: bool


@functools.cache
def traits_of(operator: Any) -> Traits:
    schema = operator._schema
    short = schema.name.partition("::")[2]
    written = tuple(place for place, it in enumerate(schema.arguments) if it.alias_info and it.alias_info.is_write)
    return Traits(
        schema.name,
        tuple(each.name for each in schema.arguments),
        written,
        is_view=not written and short != "to" and any(each.alias_info for each in schema.returns),
        is_product=short in PRODUCTS.split(),
        is_random=torch.Tag.nondeterministic_seeded in operator.tags,
        is_blank="empty" in short or short.startswith("resize"),
    )


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """For the arguments and results of operators, which nest only in plain lists, tuples and dicts."""
    if isinstance(value, (list, tuple)):
        items = [mapped(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return {key: mapped(item, change) for key, item in value.items()} if isinstance(value, dict) else change(value)


def reals_in(value: Any) -> list[Tensor]:
    if isinstance(value, (list, tuple, dict)):
        return [each for item in (value.values() if isinstance(value, dict) else value) for each in reals_in(item)]
    return [value] if is_real(value) else []


def written_by(traits: Traits, arguments: Arguments) -> list[Any]:
    given, named = arguments
    return [given[place] if place < len(given) else named.get(traits.arguments[place]) for place in traits.written]


def widened(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.float() if value.dtype in SIXTEEN_BITS else value
    return torch.float32 if isinstance(value, torch.dtype) and value in SIXTEEN_BITS else value


def on_host(value: Any) -> Any:
    if isinstance(value, torch.device):
        return torch.device("cpu")
    return value.cpu() if isinstance(value, Tensor) else value


def run_widened(operator: Any, arguments: Arguments) -> Any:
    """Multiplies 16 bits in float32 and rounds the result, as tensor cores do. A CPU is many times quicker so."""
    tensors = reals_in(arguments)
    if len({each.dtype for each in tensors}) != 1 or tensors[0].dtype not in SIXTEEN_BITS or not tensors[0].is_cpu:
        return operator(*arguments[0], **arguments[1])
    given, named = mapped(arguments, widened)
    return operator(*given, **named).to(tensors[0].dtype)


def without_dropout(traits: Traits, arguments: Arguments) -> Arguments | None:
    """None for a random operator of another kind."""
    switches = [place for place, name in enumerate(traits.arguments) if name in DROPOUT_SWITCHES]
    if not switches:
        return None
    given, named = list(arguments[0]), dict(arguments[1])
    for place in switches:
        name = traits.arguments[place]
        if place < len(given):
            given[place] = DROPOUT_SWITCHES[name]
        elif name in named:
            named[name] = DROPOUT_SWITCHES[name]
    return tuple(given), named


def run_seeded(operator: Any, arguments: Arguments, seed: str) -> Any:
    """Draws on the CPU in float32, so that every device and precision gets the same numbers for the same seed."""
    given, named = mapped(arguments, lambda each: widened(on_host(each)))
    torch.default_generator.manual_seed(zlib.crc32(seed.encode(errors="replace")))
    drawn = operator(*given, **{key: None if key == "generator" else each for key, each in named.items()})
    if written := written_by(traits_of(operator), arguments):
        return written[0].copy_(drawn)
    first = next((each for each in arguments[0] if isinstance(each, Tensor)), None)
    device = arguments[1].get("device") or (drawn.device if first is None else first.device)
    dtype = arguments[1].get("dtype") or (first.dtype if first is not None and is_real(drawn) else drawn.dtype)
    return drawn.to(device, dtype)


def packed_in_int8(weight: Tensor, bias: Tensor | None) -> Any:
    """As quantize_dynamic does with per_channel_dynamic_qconfig."""
    scales = (weight.abs().amax(1) / 127.5).clamp_min(torch.finfo(torch.float32).eps)
    zeros = torch.zeros(len(scales), dtype=torch.int64)
    quantized = torch.quantize_per_channel(weight, scales.double(), zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(quantized, bias)


def run_in_int8(features: Tensor, packed: Any) -> Tensor:
    rows: Tensor = torch.ops.quantized.linear_dynamic(features.reshape(-1, features.shape[-1]), packed, True)
    return rows.reshape(*features.shape[:-1], -1)
