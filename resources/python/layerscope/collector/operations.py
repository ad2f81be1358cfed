"""Writes the calls of operators in the form of Layerscope's protocol."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .results import Call
from .tensors import Tensor

SPARSE_VALUES = ("aten::_values", "aten::values")
KEEP_SPARSE_VALUES = ("aten::t", "aten::transpose", "aten::detach", "aten::clone", "aten::_to_copy")


class SparseValues:
    """How many values each sparse tensor stores. The profiler does not say, so it is told from what is done with it."""

    def __init__(self, known: dict[int, int]) -> None:
        self.counts = dict(known)
        # The sorted shape and the count of the sparse tensor that an operator has last made.
        self._made: tuple[list[int], int] | None = None

    def follow(self, call: Call) -> None:
        sparse = [each for each in call.inputs if each.is_sparse]
        for each in sparse:
            if each.identity not in self.counts and self._made and self._made[0] == sorted(each.shape or ()):
                self.counts[each.identity], self._made = self._made[1], None
        for inner in call.inner:
            self.follow(inner)
        names, size = call.declared.arguments, call.numbers("size")
        if call.name in SPARSE_VALUES and sparse and call.inner:
            for values in call.results():
                self.counts[sparse[0].identity] = math.prod(values.shape or ())
        elif "sparse" in call.name and "values" in names and size:
            given = call.arguments[names.index("values")][0]
            self._made = (sorted(size), math.prod(given[0].shape or ())) if given else None
        elif sparse and call.name in KEEP_SPARSE_VALUES and sparse[0].identity in self.counts:
            self._made = (sorted(sparse[0].shape or ()), self.counts[sparse[0].identity])
        elif call.name == "aten::_coalesce":
            self._made = None


def real_calls(call: Call) -> Iterator[Call]:
    """What a transformed operator runs on real tensors."""
    for inner in call.inner:
        yield from real_calls(inner) if any(each.is_wrapper for each in inner.inputs) else [inner]


class Operations:
    """Builds the protocol's list of operations. Its records are arrays, in the order of core/protocol/messages.cpp."""

    def __init__(self, weights: list[Tensor], sparse: SparseValues) -> None:
        self.records: list[list[Any]] = []
        self._weight_blocks = {tensor.block for tensor in weights} - {None}
        self._value_ids: dict[int, int] = {}
        self._last_id = 0
        self._sparse = sparse

    def use_of(self, tensor: Tensor, outermost: bool = True, is_result: bool = False, fresh: bool = False) -> list[Any]:
        """Each result is a new value, even if it is written in place."""
        if outermost and (is_result or tensor.identity not in self._value_ids):
            self._last_id += 1
            self._value_ids[tensor.identity] = self._last_id
        value_id = self._value_ids[tensor.identity] if outermost else 0
        dtype, is_weight = str(tensor.dtype).removeprefix("torch."), tensor.block in self._weight_blocks
        use = [tensor.shape, dtype, value_id, tensor.distinct_bytes, is_weight, tensor.on_host, fresh]
        return [*use, None, self._sparse.counts.get(tensor.identity, -1)] if tensor.is_sparse else use

    def add(self, call: Call, layer_call: int, depth: int = 0, peak_bytes: int = 0) -> None:
        """With all that it called."""
        declared = call.declared
        if depth and (declared.view or call.name.startswith("aten::empty")) and not call.inner:
            return  # most of a trace, and it says nothing
        inputs = call.inputs
        arguments = [
            [name, [self.use_of(tensor, depth == 0) for tensor in tensors], numbers]
            for name, (tensors, numbers) in zip(declared.arguments, call.arguments)
            if tensors or numbers
        ]
        read = {tensor.block for tensor in inputs}
        outputs = [self.use_of(each, depth == 0, True, each.block not in read) for each in call.results()]
        traits = [declared.composite, declared.pointwise, declared.view, declared.in_place]
        inner = call.inner
        if call.is_transformed():
            traits, inner = [True, *traits[1:], True], list(real_calls(call))
        self.records.append([call.name, depth, layer_call, call.phase, traits, arguments, outputs, peak_bytes])
        count = len(self.records)
        for each in inner:
            self.add(each, layer_call, depth + 1)
        # One that only allocates its result does its work elsewhere, as in Triton or NumPy.
        traits[0] = traits[0] or (declared.written_in_python and len(self.records) > count)
