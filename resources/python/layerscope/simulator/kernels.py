"""Where CUDA's kernels differ from the meta device's. core/engine/meta has the same rules for the worker."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from ..collector.hooks import C

if TYPE_CHECKING:
    from .card import Card

aten: Any = torch.ops.aten
# They call other operators on the meta device, but are one kernel on a GPU.
RECURRENT = (aten.lstm, aten.gru, aten.rnn_tanh, aten.rnn_relu)
FUSED = (*(each.input for each in RECURRENT), *(each.data for each in RECURRENT), aten.rms_norm.default)
# Below compute capability 8.0, no fused attention takes bfloat16.
fuses_bfloat16 = True


def dropout(tensor: torch.Tensor, probability: float, train: bool) -> torch.Tensor:
    """A GPU keeps a mask of one byte an element."""
    is_dropped = train and probability > 0 and tensor.numel() > 0
    return torch.native_dropout(tensor, probability, True)[0] if is_dropped else tensor


def fuses(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, is_masked: bool) -> bool:
    """Whether flash attention, or else the memory-efficient kernel, takes this call."""
    if any(each.dim() != 4 or each.stride(3) != 1 for each in (query, key, value)) or query.element_size() > 4:
        return False
    if query.shape[0] != key.shape[0] or (query.dtype is torch.bfloat16 and not fuses_bfloat16):
        return False
    alignment, features = 16 // query.element_size(), (query.shape[3], value.shape[3])
    flash = query.element_size() == 2 and not is_masked and features[0] == features[1] <= 256
    efficient = query.shape[1] == key.shape[1] and not any(each % alignment for each in features)
    return (flash and C._get_flash_sdp_enabled()) or (efficient and C._get_mem_efficient_sdp_enabled())


def attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **keywords: Any,
) -> Any:
    bias = query.new_empty(attn_mask.shape) if attn_mask is not None and attn_mask.dtype is torch.bool else attn_mask
    if not fuses(query, key, value, bias is not None):
        return aten._scaled_dot_product_attention_math(query, key, value, bias, dropout_p, is_causal, **keywords)[0]
    if bias is not None:
        bias = bias.expand(*query.shape[:3], key.shape[2])
    # Both fused kernels save the same tensors for the backward pass, so one stands for both.
    saves = torch.is_grad_enabled() and any(each.requires_grad for each in (query, key, value))
    fused = aten._scaled_dot_product_efficient_attention
    return fused(query, key, value, bias, saves, dropout_p, is_causal, scale=keywords.get("scale"))[0]


OVERRIDES: dict[Any, Callable[..., Any]] = {
    aten.dropout.default: dropout,
    aten.scaled_dot_product_attention.default: attention,
}


def composite(card: Card, operator: Any, arguments: Any, keywords: Any) -> Any:
    """Runs an operator that only calls others."""
    with C.DisableTorchFunction():
        if operator in OVERRIDES:
            return OVERRIDES[operator](*arguments, **keywords)
        take_apart = functools.partial(operator._op_dk, C.DispatchKey.CompositeImplicitAutograd)
        if operator not in FUSED:
            return take_apart(*arguments, **keywords)
        with card.as_one(operator, arguments, keywords) as results:
            results.append(take_apart(*arguments, **keywords))
        return results[0]


def register(card: Card, library: Any) -> None:
    def kernel_for(operator: Any) -> Callable[..., Any]:
        return lambda *arguments, **keywords: composite(card, operator, arguments, keywords)

    for operator in (*OVERRIDES, *FUSED):
        library.impl(operator, kernel_for(operator), "AutogradMeta")


def token_major(heads: torch.Tensor, features: int) -> torch.Tensor:
    """Fused attention lays its results out as batch × tokens × heads × features."""
    return heads.new_empty((heads.shape[0], heads.shape[2], heads.shape[1], features)).transpose(1, 2)


def fused_attention(query: Any, _key: Any, value: Any, _bias: Any, saves: bool, *_others: Any, **_named: Any) -> Any:
    sums = query.new_empty((*query.shape[:2], query.shape[2] if saves else 0), dtype=torch.float32)
    return token_major(query, value.shape[3]), sums, *(query.new_empty((), dtype=torch.int64) for _ in range(2))


def fused_attention_backward(_gradient: Any, *arguments: Any, **_named: Any) -> Any:
    bias, wanted = arguments[3], arguments[9]
    return *(token_major(each, each.shape[3]) for each in arguments[:3]), torch.empty_like(bias) if wanted[3] else None


def grouped_product(left: Any, right: Any, offs: Any = None, *_others: Any, **_named: Any) -> Any:
    """A side with two dimensions is cut into groups at the offsets. PyTorch's own rule wants a real card."""
    groups = [] if left.dim() != right.dim() else [offs.shape[0] if left.dim() == 2 else left.shape[0]]
    return left.new_empty((*groups, left.shape[-2], right.shape[-1]))


SHAPE_RULES: dict[str, Callable[..., Any]] = {
    "aten::_scaled_dot_product_efficient_attention": fused_attention,
    "aten::_scaled_dot_product_efficient_attention_backward": fused_attention_backward,
    "aten::_grouped_mm": grouped_product,
    "aten::histc": lambda tensor, bins=100, *_others: tensor.new_empty((bins,)),
}


def results_of(operator: Any, arguments: Any, keywords: Any) -> Any:
    return SHAPE_RULES.get(operator._schema.name, operator)(*arguments, **keywords)


def needs_values(operator: Any, error: Exception) -> bool:
    """Whether that is why an operator has failed on shapes alone."""
    has_no_rule = isinstance(error, NotImplementedError) or "Meta" in str(error) or "meta" in str(error)
    return has_no_rule or torch.Tag.dynamic_output_shape in operator.tags


def copied(*tensors: torch.Tensor) -> list[int]:
    return [each.numel() * each.element_size() for each in tensors if not each.is_contiguous()]


def copied_for_convolution(*tensors: torch.Tensor) -> list[int]:
    return copied(*(each for each in tensors if each.dim() != 4 or each.stride(1) != 1))


# The bytes that a kernel allocates before its results and after them, and frees when it ends.
SCRATCH: dict[str, Callable[[Any], tuple[list[int], list[int]]]] = {
    "aten::native_layer_norm": lambda given: (copied(given[0]), []),
    "aten::native_layer_norm_backward": lambda given: (copied(*given[:2]), []),
    "aten::_softmax": lambda given: (copied(given[0]), []),
    "aten::_log_softmax": lambda given: (copied(given[0]), []),
    "aten::convolution": lambda given: (copied_for_convolution(given[0]), []),
    "aten::convolution_backward": lambda given: (copied_for_convolution(*given[:2]), []),
    "aten::_scaled_dot_product_efficient_attention_backward": lambda given: (
        copied(given[0].transpose(1, 2)),
        [4 * given[1].numel()],
    ),
}


def scratch_of(name: str, arguments: Any) -> tuple[list[int], list[int]]:
    return SCRATCH[name](arguments) if name in SCRATCH else ([], [])
