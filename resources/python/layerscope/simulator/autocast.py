"""CUDA's autocast for the simulated GPU. The lists are those of PyTorch's ATen/autocast_mode.h."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from ..collector.hooks import C
from .values import mapped, tensors_in

# The meta device has no autocast key, so this one, which is otherwise unused, is switched on with CUDA's.
KEY = "AutocastIPU"
IN_LOWER_PRECISION = """
    _convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d.input conv_transpose3d.input
    convolution prelu addmm addmv addr matmul einsum mm mv linalg_vecdot linear addbmm baddbmm bmm chain_matmul
    linalg_multi_dot lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell scaled_dot_product_attention
    lstm.input gru.input rnn_tanh.input rnn_relu.input lstm.data gru.data rnn_tanh.data rnn_relu.data"""
IN_FLOAT32 = """
    acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow.Tensor_Scalar pow.Tensor_Tensor
    pow.Scalar softplus layer_norm native_layer_norm rms_norm group_norm cosine_similarity poisson_nll_loss
    cosine_embedding_loss nll_loss nll_loss2d hinge_embedding_loss kl_div l1_loss smooth_l1_loss huber_loss mse_loss
    margin_ranking_loss multilabel_margin_loss soft_margin_loss triplet_margin_loss multi_margin_loss
    binary_cross_entropy_with_logits dist pdist cdist renorm logsumexp upsample_nearest1d upsample_nearest2d
    upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d
    upsample_bilinear2d _upsample_bilinear2d_aa upsample_trilinear3d upsample_bicubic2d _upsample_bicubic2d_aa
    norm.Scalar norm.ScalarOpt_dim"""
WITH_RESULT_IN_FLOAT32 = """
    prod prod.dim_int softmax.int log_softmax.int cumprod cumsum linalg_vector_norm linalg_matrix_norm sum
    sum.dim_IntList"""
IN_WIDEST_TYPE = "addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot scatter_add"

# Each weight with its cast, by the weight's id, until the outermost autocast ends.
_cast_weights: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}


def is_eligible(tensor: torch.Tensor) -> bool:
    return tensor.is_meta and tensor.is_floating_point() and tensor.dtype is not torch.float64


def cast(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    if not is_eligible(tensor) or tensor.dtype is dtype:
        return tensor
    is_weight = tensor.dtype is torch.float32 and tensor.requires_grad and tensor.is_leaf and not tensor._is_view()
    if not is_weight or not C.is_autocast_cache_enabled() or torch.is_inference_mode_enabled():
        return tensor.to(dtype)
    if id(tensor) not in _cast_weights:
        with torch.enable_grad():
            _cast_weights[id(tensor)] = tensor, tensor.to(dtype)
    return _cast_weights[id(tensor)][1]


def all_cast(arguments: Any, keywords: Any, dtype: torch.dtype) -> Any:
    return mapped((arguments, keywords), torch.Tensor, lambda each: cast(each, dtype))


def in_lower_precision(_operator: Any, arguments: Any, keywords: Any) -> Any:
    return all_cast(arguments, keywords, torch.get_autocast_dtype("cuda"))


def in_float32(_operator: Any, arguments: Any, keywords: Any) -> Any:
    return all_cast(arguments, keywords, torch.float32)


def with_result_in_float32(operator: Any, arguments: Any, keywords: Any) -> Any:
    given = dict(zip([each.name for each in operator._schema.arguments], arguments), **keywords)
    is_open = given.get("dtype") is None and is_eligible(arguments[0])
    return arguments, {**keywords, "dtype": torch.float32} if is_open else keywords


def in_widest_type(operator: Any, arguments: Any, keywords: Any) -> Any:
    is_wide = any(is_eligible(each) and each.dtype is torch.float32 for each in tensors_in(arguments))
    return (in_float32 if is_wide else in_lower_precision)(operator, arguments, keywords)


def kernel(key: Any, policy: Callable[..., Any], operator: Any, *arguments: Any, **keywords: Any) -> Any:
    with C._ExcludeDispatchKeyGuard(C.DispatchKeySet(key)), C.DisableTorchFunction():
        arguments, keywords = policy(operator, arguments, keywords)
        return operator(*arguments, **keywords)


def register(library: Any, fallbacks: Any) -> None:
    key = C._dispatch_key_parse(KEY)
    fallbacks.fallback(torch.library.fallthrough_kernel, KEY)
    lists = {
        in_lower_precision: IN_LOWER_PRECISION,
        in_float32: IN_FLOAT32,
        with_result_in_float32: WITH_RESULT_IN_FLOAT32,
        in_widest_type: IN_WIDEST_TYPE,
    }
    for policy, names in lists.items():
        for name, _, overload in (each.partition(".") for each in names.split()):
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            if C._dispatch_has_kernel_for_dispatch_key(operator.name(), "AutocastCUDA") or overload in (
                "input",
                "data",
            ):
                library.impl(operator, functools.partial(kernel, key, policy, operator), KEY)
    set_enabled, clear_cache = torch.set_autocast_enabled, torch.clear_autocast_cache

    def set_autocast_enabled(*arguments: Any) -> None:
        set_enabled(*arguments)
        is_on = torch.is_autocast_enabled("cuda")
        C._dispatch_tls_set_dispatch_key_included(key, is_on)
        C._dispatch_tls_set_dispatch_key_excluded(key, not is_on)

    def clear_autocast_cache() -> None:
        clear_cache()
        _cast_weights.clear()

    vars(torch).update(set_autocast_enabled=set_autocast_enabled, clear_autocast_cache=clear_autocast_cache)
