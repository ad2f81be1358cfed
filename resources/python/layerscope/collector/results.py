"""Works out each operator's results. The profiler records only what operators are given, and what they allocate.

A result is a block that the operator allocated and did not free, a view of an input, or an input that it wrote to. Its
shape is the one that it has when the next operator is given it. PyTorch's execution trace would name the results, but
it crashes the process on sparse and nested tensors.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch

from . import declarations
from .declarations import Declaration
from .events import COMPILED_REGION, MARK, Span
from .profilers import NAMES_OVERLOADS
from .tensors import Block, Tensor, Tensors

# In the order of C++'s ScalarType, as far as it is the same in every version.
DTYPE_NAMES = "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool"
DTYPES = {**{place: getattr(torch, name) for place, name in enumerate(DTYPE_NAMES.split())}, 15: torch.bfloat16}
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::_addmm_activation", "aten::_int_mm")
# Its schema does not say that it returns a view.
UNDECLARED_VIEW = "aten::_unsafe_view"
INDEXING = ("aten::index", "aten::_unsafe_index", "aten::index_put", "aten::index_put_", "aten::_index_put_impl_")
RETURNS_ITS_INPUT = ("aten::lift_fresh", "aten::resolve_conj", "aten::resolve_neg")

# The tensors and the numbers of one argument.
Argument = tuple[Sequence[Tensor], Sequence[float]]
NO_ARGUMENT: Argument = ((), ())


@dataclasses.dataclass
class Call:
    """Of an operator, a compiled region or a mark."""

    name: str
    declared: Declaration
    arguments: list[Argument]
    phase: str
    inner: list[Call] = dataclasses.field(default_factory=list)
    # With those that it may only have saved for the backward pass. The likeliest come first.
    candidates: list[Tensor] = dataclasses.field(default_factory=list)

    @property
    def inputs(self) -> list[Tensor]:
        return [tensor for tensors, _ in self.arguments for tensor in tensors]

    def numbers(self, name: str) -> list[int] | None:
        names = self.declared.arguments
        return [int(each) for each in self.arguments[names.index(name)][1]] if name in names else None

    def results(self) -> list[Tensor]:
        """Only right once the whole step has been followed. A result of which nothing is known is left out."""
        found, count = self.candidates, self.declared.results
        if len(found) > count and not self.declared.returns_list:
            used = [each for each in found if each.seen_in == self.phase][:count]
            others = [each for each in found if each not in used]
            if self.declared.composite and count > 1:  # it makes its results last, and the first is the one most used
                found = used + others[len(others) + len(used) - count :]
            else:
                found = [each for each in found if each in used + others[: count - len(used)]]
        found = [each for each in found if each.shape is not None]
        if self.name.endswith("backward"):  # gradients are returned in the order of the inputs, however they were made
            shapes = [each.shape for each in self.inputs]
            found.sort(key=lambda each: [*shapes, each.shape].index(each.shape))
        return found

    def is_transformed(self) -> bool:
        """Whether its work is that of what it calls, as under vmap or with a nested tensor or a DTensor."""
        if self.declared.takes_tensor_first and not self.arguments[0][0]:
            return bool(self.inner)
        return any(each.is_wrapper for each in self.inputs) and any(each.name == self.name for each in self.inner)


class Results:
    """Follows the outermost spans of a step, in the order of time."""

    def __init__(self, flat_events: list[Any]) -> None:
        self._tensors = Tensors()
        # Only the profiler's flat list has the arguments that are lists of numbers.
        self._flat = {(event.correlation_id(), event.name()): event for event in flat_events if "::" in event.name()}
        self._allocated: list[Block] = []

    def follow(self, span: Span, phase: str | None) -> Call | None:
        self._tensors.phase = phase or ""
        self._allocated.clear()
        calls = self._follow(span, None)
        return calls[0] if calls else None

    def _follow(self, span: Span, caller: Call | None) -> list[Call]:
        if span.is_allocation:
            self._allocated += filter(None, [self._tensors.allocate(span.source.extra_fields)])
            return []
        name = span.operator or (span.name if span.name.startswith(MARK) and not caller else None)
        if not name or (caller and name == COMPILED_REGION):
            return [call for child in span.children for call in self._follow(child, caller)]
        call = self._call_of(name, span)
        first = len(self._allocated)
        call.inner = [each for child in span.children for each in self._follow(child, call)]
        if name in INDEXING and "indices" in call.declared.arguments:
            call.arguments[call.declared.arguments.index("indices")] = (indices_of(call, self._allocated[first:]), ())
        if call.declared.results or call.declared.returns_list:
            call.candidates = self._candidates(call, [each for each in self._allocated[first:] if not each.is_freed])
        return [call]

    def _call_of(self, name: str, span: Span) -> Call:
        recorded = span.source.extra_fields.inputs
        if name == COMPILED_REGION or name.startswith(MARK):
            tensors = [self._tensors.see(each) for each in recorded if hasattr(each, "sizes")]
            return Call(name, Declaration([]), [(tensors, ())], self._tensors.phase)
        if any(each is None for each in recorded) and (flat := self._flat.get((span.source.correlation_id, name))):
            lists = flat.concrete_inputs() or recorded
            recorded = [tuple(listed) if isinstance(listed, list) else each for each, listed in zip(recorded, lists)]
        # TorchScript and torch.func leave what they have on their stack in front of an operator's arguments.
        if NAMES_OVERLOADS:
            declared = declarations.declaration_of(name, span.source.overload_name)
        else:
            allocates = any(each.is_allocation for each in span.descendants())
            declared = declarations.declaration_of(name, None, tuple(map(kind_of, recorded)), allocates)
        arguments = [self._read(each) for each in recorded[max(0, len(recorded) - len(declared.arguments)) :]]
        arguments += [NO_ARGUMENT] * (len(declared.arguments) - len(arguments))
        return Call(name, declared, arguments, self._tensors.phase)

    def _read(self, recorded: Any) -> Argument:
        kind = kind_of(recorded)
        if kind == declarations.NOTHING:
            return NO_ARGUMENT
        values = recorded if kind in (declarations.TENSORS, declarations.NUMBERS) else [recorded]
        if kind in (declarations.TENSOR, declarations.TENSORS):
            return [self._tensors.see(each) for each in values], ()
        return (), [float(each) for each in values if isinstance(each, (int, float)) and math.isfinite(each)]

    def _candidates(self, call: Call, kept: list[Block]) -> list[Tensor]:
        """`kept` has the blocks that it allocated and did not free."""
        declared, inputs = call.declared, call.inputs
        if declared.written:
            return [self._tensors.expect_again(each) for at in declared.written for each in call.arguments[at][0]]
        if any(each.is_wrapper for each in inputs) and call.is_transformed():
            return [self._wrapper_from(call) for _ in range(declared.results)]
        inner = [[it for it in each.candidates if not (it.block and it.block.is_freed)] for each in call.inner]
        inner = [each for each in inner if each]
        is_list_of_views = declared.composite and declared.returns_list and inner and len(inner[-1]) > 1
        if kept and not declared.view and not is_list_of_views:
            last = [each.block for each in inner[-1]] if inner and declared.composite and declared.results == 1 else []
            ordered = dict.fromkeys([each for each in last if each in kept] + kept)
            return [self._result_on(block, call) for block in ordered if block]
        if declared.view or declared.composite or "unsafe" in call.name:
            if inner:
                unused = [each for each in itertools.chain(*inner) if not each.identity]
                return unused if declared.returns_list and unused else inner[-1]
            if declared.composite or call.name in RETURNS_ITS_INPUT:
                return inputs if declared.returns_list else inputs[:1]
            if inputs and (declared.view or call.name == UNDECLARED_VIEW):
                return [self._view_from(call)]
        return [self._tensors.expect_view(likely_result(call, None), True) for _ in range(declared.results)]

    def _wrapper_from(self, call: Call) -> Tensor:
        result = likely_result(call, None)
        result.is_wrapper = True
        return self._tensors.expect_view(result, True)

    def _view_from(self, call: Call) -> Tensor:
        base, size = call.inputs[0], call.numbers("size")
        view = Tensor(base.block, base.shape, base.dtype, base.on_host)
        view.strides = base.strides if size is None else call.numbers("stride")
        if size is not None:
            rest = math.prod(base.shape or ()) // max(1, -math.prod(size))
            view.shape = [rest if each == -1 else each for each in size]
        return self._tensors.expect_view(view, size is None)

    @staticmethod
    def _result_on(block: Block, call: Call) -> Tensor:
        result = likely_result(call, block)
        block.views.clear()  # those were the operator's own
        block.vague = None
        block.awaited.append(result)
        return result


def kind_of(recorded: Any) -> int:
    if recorded is None:
        return declarations.NOTHING
    if isinstance(recorded, (list, tuple)):
        return declarations.TENSORS if isinstance(recorded, list) else declarations.NUMBERS
    return declarations.TENSOR if hasattr(recorded, "sizes") else declarations.NUMBER


def indices_of(call: Call, allocated: list[Block]) -> list[Tensor]:
    """The profiler skips a list that may hold None. But the operator passes each index on to another."""
    found: dict[Block | None, Tensor] = {}
    for each in (tensor for inner in call.inner for tensor in inner.inputs):
        if not each.dtype.is_floating_point and each.block not in allocated:
            found.setdefault(each.block, each)
    given = {each.block for each in call.inputs}
    return [each for block, each in found.items() if block not in given]


def likely_result(call: Call, block: Block | None) -> Tensor:
    """What is known of a result if no operator is ever given it."""
    inputs = call.inputs
    on_host = block.on_host if block else all(each.on_host for each in inputs)
    made = [each for inner in call.inner for each in inner.candidates if each.block is block and each.shape is not None]
    if like := (made[-1] if made else block and block.latest):
        return Tensor(block, like.shape, like.dtype, on_host)
    widest = max(inputs, key=lambda each: each.distinct_bytes) if inputs else None
    dtype = DTYPES.get((call.numbers("dtype") or [-1])[0], widest.dtype if widest else torch.float32)
    shape = call.numbers("size")
    shapes = [list(each.shape or ()) for each in inputs]
    if call.name in PRODUCTS and len(shapes) > 1:
        shape = shapes[-2][:-1] + shapes[-1][-1:]
    elif call.declared.pointwise:
        columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
        shape = [0 if 0 in sizes else max(sizes) for sizes in columns][::-1]
    elif shape is None and widest and block and block.bytes == widest.distinct_bytes:
        shape = list(widest.shape or ())
    return Tensor(block, shape, dtype, on_host)
