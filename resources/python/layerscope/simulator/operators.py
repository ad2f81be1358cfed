"""What the simulator needs to know of each of PyTorch's operators."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

from ..collector.hooks import C

PRODUCTS = re.compile(r"_?(add|b|badd|addb|scaled_|int_|grouped_)?(mm|mv)_?|_addmm_activation|dot")
COSTLY = re.compile(r".*(convolution|attention|_rnn|lstm|gru_).*|_trilinear|_cdist_forward|embedding")
# They leave what is known of their tensors as it was. So a GradScaler finds no overflow.
KEEP_VALUES = ("_foreach_", "_fused_", "_amp_")
# They sum over the batch, so a result of theirs that has the shape of a weight is that weight's gradient.
SUM_OVER_BATCH = re.compile(
    r"b?mm|_grouped_mm|sum|index_put|index_add|embedding.*|(convolution|.*_norm|slice)_backward"
)


class Operator:
    def __init__(self, operator: Any) -> None:
        schema, tags = operator._schema, operator.tags
        self.name: str = schema.name
        short = self.name.partition("::")[2]
        self.arguments = [(each.name, each.default_value) for each in schema.arguments]
        aliases = [each.alias_info for each in schema.returns if each.alias_info]
        self.is_view = any(not each.is_write for each in aliases) or torch.Tag.inplace_view in tags
        self.is_view |= short in ("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes")
        self.is_in_place: bool = schema.is_mutable and not self.is_view
        first = schema.arguments[0].alias_info if schema.arguments else None
        # It changes no shape and returns nothing new, so there is nothing to run.
        self.only_writes = self.is_in_place and bool(first and first.is_write) and len(aliases) == len(schema.returns)
        self.only_writes &= "resize" not in short
        self.returns = len(schema.returns)
        has_kernel = functools.partial(C._dispatch_has_kernel_for_dispatch_key, operator.name())
        self.is_composite = C._dispatch_has_kernel(operator.name()) and has_kernel("CompositeImplicitAutograd")
        self.is_composite = self.is_composite and not has_kernel("CPU")
        self.is_product = bool(PRODUCTS.fullmatch(short))
        self.is_costly = self.is_product or bool(COSTLY.fullmatch(short))
        self.keeps_values = short.startswith(KEEP_VALUES)
        self.sums_over_batch = bool(SUM_OVER_BATCH.fullmatch(short))
        self.reads_values = torch.Tag.data_dependent_output in tags
        self.only_checks = short.startswith(("_assert", "_linalg_check"))
        self.traits = [False, torch.Tag.pointwise in tags, self.is_view, self.is_in_place]


@functools.cache
def facts_of(operator: Any) -> Operator:
    return Operator(operator)
