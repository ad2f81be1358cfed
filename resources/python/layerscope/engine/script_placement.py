"""Moves a TorchScript module and the constants of its graph, as core/engine/torchscript/script_placement.cpp does."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..collector.hooks import C
from . import recurrent, stored
from .placement import RECURRENT, TRAINING_FLAGS, Placement, training_mode
from .script_graph import line_of, nodes_in

# By the numbers that TorchScript has for them.
DTYPES = {5: torch.float16, 6: torch.float32, 7: torch.float64, 15: torch.bfloat16}
NOT_CONSTANT = object()


class Mover:
    """Keeps tied tensors tied. With `makes_up`, their values were not sent."""

    def __init__(self, placement: Placement, makes_up: bool) -> None:
        self._placement = placement
        self._makes_up = makes_up
        # With each original, so that no other tensor can reuse its address.
        self._moved: dict[Any, tuple[Tensor, Tensor]] = {}

    def move(self, value: Any, name: str) -> Any:
        if isinstance(value, (list, tuple)) and not hasattr(value, "_fields"):
            return type(value)(self.move(item, name) for item in value)
        if isinstance(value, dict):
            return {key: self.move(item, name) for key, item in value.items()}
        if not isinstance(value, Tensor) or value.layout != torch.strided or value.is_quantized:
            return value
        key = (value.data_ptr(), value.shape, value.stride(), value.dtype)
        if key not in self._moved:
            if self._makes_up and value.numel() > 1:
                stored.fill_with_made_up_values(value, name)
            self._moved[key] = (value, self._placement.place(value))
        return self._moved[key][1]


def constant_of(value: Any) -> Any:
    node = value.node()
    if node.kind() == "aten::device" and node.inputsSize() == 1 and isinstance(name := node.input().toIValue(), str):
        return torch.device(name)
    return (
        value.toIValue() if node.kind() == "prim::Constant" and value.type().kind() != "FunctionType" else NOT_CONSTANT
    )


def arguments_of(node: Any) -> Iterator[tuple[int, Any, Any]]:
    """The place, the declaration and the value of each."""
    if node.kind().startswith("aten::") and node.schema() != "(no schema)":
        declared = C.parse_schema(node.schema()).arguments
        yield from zip(range(len(declared)), declared, node.inputs())


def mode_of(graph: Any) -> str:
    """Scripted code reads its module's `training` attribute. A trace has the flag baked in."""
    if any(node.s("name") == "training" for node in graph.findAllNodes("prim::GetAttr")):
        return "faithful"
    flags = (value for node in nodes_in(graph) for _, it, value in arguments_of(node) if it.name in TRAINING_FLAGS)
    return training_mode([constant_of(value) for value in flags])


def is_tensor(value: Any) -> bool:
    return bool(value.type().kind() == "TensorType")


def computes_a_size(node: Any, sizes: set[int]) -> bool:
    """A trace does its arithmetic on sizes with scalar tensors, which must stay exact and stay on the host."""
    tensors = [value for value in node.inputs() if is_tensor(value)]
    others = [constant_of(value) for value in tensors if value.unique() not in sizes]
    are_scalars = all(isinstance(each, Tensor) and each.dim() == 0 for each in others)
    return bool(node.kind() == "prim::NumToTensor" or (len(others) < len(tensors) and are_scalars))


def is_own_move_to_host(node: Any) -> bool:
    if node.kind() != "aten::to" or "prim_Device" not in node.schema():
        return False
    return bool(constant_of(node.inputsAt(1)) == torch.device("cpu") and constant_of(node.inputsAt(2)) is None)


def place_node(graph: Any, node: Any, placement: Placement) -> None:
    if node.kind() == "aten::_pack_padded_sequence":  # lengths must be on the host
        lengths = graph.insertNode(graph.create("aten::cpu", [node.inputsAt(1)]))
        node.replaceInput(1, lengths.output())
    if is_own_move_to_host(node) or not any(map(is_tensor, node.outputs())):
        return
    for place, declared, value in list(arguments_of(node)):
        constant = constant_of(value)
        if declared.name == "dtype" and isinstance(constant, int):
            constant = DTYPES.get(constant, NOT_CONSTANT)
        line = line_of(node) if placement.for_values and declared.name == "dtype" else None
        code = linecache.getline(*line) if line and line[0].endswith(".py") and os.path.isfile(line[0]) else ""
        adapted = placement.adapt(constant, node.kind(), declared, code)
        if adapted is not constant and adapted != constant:
            number = next((key for key, dtype in DTYPES.items() if dtype is adapted), adapted)
            node.replaceInput(place, graph.insertConstant(number))


def place_graph(graph: Any, placement: Placement, mover: Mover) -> list[Tensor]:
    """Returns its constant tensors."""
    constants = []
    sizes: set[int] = set()
    for node in list(nodes_in(graph)):
        if node.kind() != "prim::Constant":
            if computes_a_size(node, sizes):
                sizes.update(value.unique() for value in node.outputs())
            else:
                with graph.insert_point_guard(node):
                    place_node(graph, node, placement)
        elif is_tensor(node.output()) and node.t("value").dim() > 0:  # a scalar on the host mixes with any device
            node.t_("value", mover.move(node.t("value"), ""))
            node.output().setType(C.TensorType.get())
            constants.append(node.t("value"))
    return constants


def attribute_of(value: Any, module: Any) -> Any:
    """What a value is, if it comes from the module by attributes and lists alone."""
    node = value.node()
    if node.kind() == "prim::Param":
        return module if value.offset() == 0 else None
    if node.kind() == "prim::ListConstruct":
        return [attribute_of(item, module) for item in node.inputs()]
    owner = attribute_of(node.input(), module) if node.kind() == "prim::GetAttr" else None
    return None if owner is None else getattr(owner, "_c", owner).getattr(node.s("name"))


def flatten_recurrent_weights(graph: Any, module: Any) -> None:
    for node in (node for name in RECURRENT for node in graph.findAllNodes(name)):
        given = {declared.name: value for _, declared, value in arguments_of(node)}
        weights = attribute_of(given["params"], module)
        shape = [constant_of(given[name]) for name in ("has_biases", "num_layers", "bidirectional")]
        if weights and all(isinstance(each, Tensor) for each in weights) and NOT_CONSTANT not in shape:
            recurrent.flatten(node.kind(), weights, *shape)
