"""Reads PyTorch's execution trace, and writes its operators in the form of Layerscope's protocol."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import math
import re
from collections.abc import Iterator
from typing import IO, Any

import torch

from .events import COMPILED_REGION, MARK, Span
from .hooks import C

BACKWARD_SCOPE = 1
SPARSE_VALUES = ("aten::_values", "aten::values")
NODE_START = re.compile(r'\{\s*"id": \d+, "name": ')
TENSOR_TYPE = re.compile(r"Tensor\(((?:[^()]|\([^()]*\))*)\)")
# The names that C++ has for types, where they are not PyTorch's in lower case.
DTYPES = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "long": "int64",
    "long int": "int64",
    "long long": "int64",
    "int": "int32",
    "short": "int16",
    "short int": "int16",
    "signed char": "int8",
    "unsigned char": "uint8",
    "complex<half>": "complex32",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


@dataclasses.dataclass
class Node:
    schema: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]


@dataclasses.dataclass
class Tensor:
    identity: int
    storage: int
    shape: list[int]
    dtype: str
    distinct_bytes: int
    on_host: bool
    # As a sparse tensor, or the wrapper that torch.func puts around a dense one.
    lacks_storage: bool = False

    @property
    def is_sparse(self) -> bool:
        """The trace does not say how many values it stores."""
        return self.lacks_storage and len(self.shape) > 1 and 0 not in self.shape


@dataclasses.dataclass
class Declaration:
    arguments: list[str]
    composite: bool = False
    pointwise: bool = False
    view: bool = False
    in_place: bool = False
    written_in_python: bool = False


def read_spans(file: IO[bytes]) -> list[Span]:
    """Those of the thread with our marks, and of the backward pass. The trace has every other thread too."""
    file.seek(0)
    text = file.read().decode(errors="replace")
    decoder = json.JSONDecoder(strict=False)
    spans: dict[int, Span] = {}
    places: dict[int, tuple[int, int]] = {}
    # Node by node, because PyTorch does not escape every text, and one bad node must not cost the others.
    for start in NODE_START.finditer(text):
        with contextlib.suppress(json.JSONDecodeError):
            node = decoder.raw_decode(text, start.start())[0]
            attributes = {each["name"]: each["value"] for each in node["attrs"]}
            sequence = attributes["seq_id"] if attributes.get("scope") == BACKWARD_SCOPE else None
            source = Node(attributes.get("op_schema", ""), node["inputs"], node["outputs"])
            spans[node["id"]] = Span(node["name"], node["id"], source, [], sequence)
            places[node["id"]] = (node["ctrl_deps"], attributes.get("tid", 0))
    threads = {places[key][1] for key, span in spans.items() if span.name.startswith(MARK) or span.sequence is not None}
    roots: list[Span] = []
    for key in sorted(spans):
        parent, thread = places[key]
        if thread in threads:
            siblings = spans[parent].children if parent < key and places.get(parent, (0, 0))[1] == thread else roots
            siblings.append(spans[key])
    return roots


@functools.cache
def declaration_of(text: str) -> Declaration:
    schema = C.parse_schema(text)
    declared = Declaration([argument.name for argument in schema.arguments])
    namespace, _, name = schema.name.partition("::")
    with contextlib.suppress(AttributeError, RuntimeError):  # an operator of TorchScript alone
        operator = getattr(getattr(getattr(torch.ops, namespace), name), schema.overload_name or "default")
        has_kernel = functools.partial(C._dispatch_has_kernel_for_dispatch_key, operator.name())
        aliases = any(result.alias_info and not result.alias_info.is_write for result in schema.returns)
        declared.view = aliases or torch.Tag.inplace_view in operator.tags
        declared.pointwise = torch.Tag.pointwise in operator.tags
        declared.in_place = schema.is_mutable and not declared.view
        declared.composite = namespace == "aten" and has_kernel("CompositeImplicitAutograd") and not has_kernel("CPU")
        declared.written_in_python = namespace != "aten" and (
            schema.name in torch._library.custom_ops.OPDEFS or ".py" in C._dispatch_dump(operator.name())
        )
    return declared


def is_tensor(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 6 and isinstance(value[0], int) and isinstance(value[5], str)


def values_in(values: dict[str, Any]) -> Iterator[tuple[list[Tensor], list[float]]]:
    """The tensors and the numbers of each input or output."""
    all_strides = values.get("strides") or [None] * len(values["values"])
    for value, shape, kind, strides in zip(values["values"], values["shapes"], values["types"], all_strides):
        if is_tensor(value) or not isinstance(value, list):
            value, shape, strides = [value], [shape], [strides]
        dtypes = iter(TENSOR_TYPE.findall(kind))
        tensors = []
        for item, sizes, steps in zip(value, shape, strides or [None] * len(value)):
            dtype = next(dtypes, "").replace("c10::", "").lower() if is_tensor(item) else ""
            if dtype and not dtype.startswith("nullptr"):
                distinct = [min(size, 1) if step == 0 else size for size, step in zip(sizes, steps or sizes)]
                used = math.prod(distinct) * item[4]
                lacks_storage = item[4] == 0 and item[5] == ""
                tensors.append(
                    Tensor(item[0], item[1], sizes, DTYPES.get(dtype, dtype), used, item[5] == "cpu", lacks_storage)
                )
        yield tensors, [float(item) for item in value if isinstance(item, (int, float)) and math.isfinite(item)]


def tensors_in(values: dict[str, Any]) -> list[Tensor]:
    return [tensor for tensors, _ in values_in(values) for tensor in tensors]


def has_tensor_without_storage(node: Node) -> bool:
    return any(tensor.lacks_storage for tensor in tensors_in(node.inputs) + tensors_in(node.outputs))


def reads_sparse_values(span: Span) -> bool:
    return span.name in SPARSE_VALUES or any(reads_sparse_values(child) for child in span.children)


def repeats_a_call(span: Span) -> bool:
    return any(
        (child.name == span.name and child.source.inputs == span.source.inputs) or repeats_a_call(child)
        for child in span.children
    )


def is_transformed(span: Span, tensors: list[Tensor]) -> bool:
    """Under vmap or grad, tensors are wrappers, and an operator calls itself on the same ones to unwrap them."""
    return any(each.lacks_storage for each in tensors) and repeats_a_call(span) and not reads_sparse_values(span)


def unwrapped_calls(span: Span) -> Iterator[Span]:
    """What a transformed operator runs on real tensors."""
    for child in span.children:
        yield from unwrapped_calls(child) if has_tensor_without_storage(child.source) else [child]


class Operations:
    """Builds the protocol's list of operations. Its records are arrays, in the order of core/protocol/messages.cpp."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.records: list[list[Any]] = []
        self._weight_storages = {tensor.storage for tensor in weights} - {0}
        self._value_ids: dict[int, int] = {}
        self._last_id = 0
        self._sparse_values: dict[int, int] = {}

    def use_of(self, tensor: Tensor, outermost: bool = True, is_result: bool = False, fresh: bool = False) -> list[Any]:
        """Each result is a new value, even if it is written in place."""
        if outermost and (is_result or tensor.identity not in self._value_ids):
            self._last_id += 1
            self._value_ids[tensor.identity] = self._last_id
        value_id = self._value_ids[tensor.identity] if outermost else 0
        is_weight = tensor.storage in self._weight_storages
        use = [tensor.shape, tensor.dtype, value_id, tensor.distinct_bytes, is_weight, tensor.on_host, fresh]
        return [*use, None, self._sparse_values.get(tensor.identity, -1)] if tensor.is_sparse else use

    def _note_sparse_values(self, span: Span) -> None:
        """A kernel asks a sparse tensor for its values, and their shape tells how many it has."""
        if span.name in SPARSE_VALUES:
            for whole, values in zip(tensors_in(span.source.inputs), tensors_in(span.source.outputs)):
                self._sparse_values[whole.identity] = math.prod(values.shape)
        for child in span.children:
            self._note_sparse_values(child)

    def add(self, span: Span, call: int, phase: str, depth: int = 0, peak_bytes: int = 0) -> None:
        """With all that it called."""
        node: Node = span.source
        name = span.operator if depth == 0 or span.operator != COMPILED_REGION else None
        if not name or (name != COMPILED_REGION and not node.schema):
            for child in span.children if depth else ():
                self.add(child, call, phase, depth)
            return
        declared = Declaration([]) if name == COMPILED_REGION else declaration_of(node.schema)
        if depth and (declared.view or name.startswith("aten::empty")) and not span.children:
            return  # most of a trace, and it says nothing
        inputs = list(values_in(node.inputs))
        operands, results = [tensor for tensors, _ in inputs for tensor in tensors], tensors_in(node.outputs)
        if any(tensor.is_sparse for tensor in operands):
            self._note_sparse_values(span)
        arguments = [
            [argument, [self.use_of(tensor, depth == 0) for tensor in tensors], numbers]
            for argument, (tensors, numbers) in zip(declared.arguments, inputs[-len(declared.arguments) :])
            if tensors or numbers
        ]
        read = {tensor.storage for tensor in operands}
        outputs = [self.use_of(each, depth == 0, True, each.storage not in read) for each in results]
        traits = [declared.composite, declared.pointwise, declared.view, declared.in_place]
        children = span.children
        if is_transformed(span, operands + results):
            traits, children = [True, *traits[1:], True], list(unwrapped_calls(span))
        self.records.append([name, depth, call, phase, traits, arguments, outputs, peak_bytes])
        count = len(self.records)
        for child in children:
            self.add(child, call, phase, depth + 1)
        # One that only allocates its result does its work elsewhere, as in Triton or NumPy.
        traits[0] = traits[0] or (declared.written_in_python and len(self.records) > count)
