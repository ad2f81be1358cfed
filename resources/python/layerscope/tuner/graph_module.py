"""Makes of a .pt2's graph the module that torch.export.load(file).module() gives, and runs none of its pickles."""

from __future__ import annotations

import operator
import re
from typing import Any

import torch
from torch import fx, nn

from ..engine import export_graph, operators
from ..engine.export_graph import ARITHMETIC, constant_of, names_in
from ..engine.export_program import ExportProgram
from ..engine.placement import Placement
from ..helper.channel import Problem

# torch.fx writes the names of weights into Python source.
PLAIN_NAME = re.compile(r"[\w-]+(\.[\w-]+)*")


def attach(root: nn.Module, name: str, value: torch.Tensor) -> None:
    if not PLAIN_NAME.fullmatch(name):
        raise Problem(f"Its weight {name!r} has a name that torch.fx cannot hold, so no code can be tried on it.")
    *path, last = name.split(".")
    for part in path:
        if part not in root._modules:
            root.add_module(part, nn.Module())
        root = root.get_submodule(part)
    if isinstance(value, nn.Parameter):
        root.register_parameter(last, value)
    else:
        root.register_buffer(last, value)


class Builder:
    def __init__(self, placement: Placement) -> None:
        self.graph = fx.Graph()
        self._placement = placement
        self._nodes: dict[str, fx.Node] = {}

    def read(self, value: Any) -> Any:
        if not any(names_in(value)):
            return constant_of(value)
        return self._nodes[value["name"]] if isinstance(value, dict) else [self.read(item) for item in value]

    def store(self, targets: Any, node: fx.Node) -> None:
        if isinstance(targets, dict) and "name" in targets:
            self._nodes[targets["name"]] = node
        for place, target in enumerate(targets) if isinstance(targets, list) else ():
            if any(names_in(target)):
                self.store(target, self.graph.call_function(operator.getitem, (node, place)))

    def add(self, node: dict[str, Any]) -> None:
        target, results = node["target"], node["results"]
        results = results[0] if len(results) == 1 else results
        values = [value for _, value in node["arguments"]]
        if target in ARITHMETIC:
            made = self.graph.call_function(ARITHMETIC[target], tuple(self.read(values)))
        elif target.startswith("torch.ops.higher_order."):
            step = export_graph.Graph({"inputs": [], "outputs": [], "nodes": [node]}, self._placement).steps[0]
            names, results = list(dict.fromkeys(names_in(values))), step.results

            def inner_graph(*given: Any) -> Any:
                return step.run(dict(zip(names, given)), None)

            made = self.graph.call_function(inner_graph, tuple(self._nodes[name] for name in names))
        else:
            made = self._call(operators.find(target), dict(node["arguments"]))
        made.meta["nn_module_stack"] = {key: (path, "") for key, path in node["scopes"]}
        self.store(results, made)

    def _call(self, overload: Any, given: dict[str, Any]) -> fx.Node:
        arguments, keywords, is_in_order = [], {}, True
        for argument in overload._schema.arguments:
            is_in_order &= argument.name in given and not argument.kwarg_only
            if argument.name in given:
                value = self.read(given[argument.name])
                if isinstance(value, torch.device):
                    value = self._placement.adapt(value, overload._schema.name, argument)
                if is_in_order:
                    arguments.append(value)
                else:
                    keywords[argument.name] = value
        return self.graph.call_function(overload, tuple(arguments), keywords)


def graph_module(program: ExportProgram, placement: Placement) -> fx.GraphModule:
    """It takes the user's inputs in their order, and returns a tuple."""
    export, builder, root = program.export, Builder(placement), nn.Module()
    inputs = export["graph"]["inputs"]
    for number, (_, place) in enumerate(export["user_inputs"]):
        builder.store(inputs[place], builder.graph.placeholder(f"input_{number}"))
    tied: dict[str, torch.Tensor] = {}
    for weight, (name, tensor) in zip(export["weights"], program.named_weights()):
        value = nn.Parameter(tensor, requires_grad=False) if weight["is_parameter"] else tensor
        attach(root, name, tied.setdefault(weight["identity"], value))
        builder.store(inputs[weight["input"]], builder.graph.get_attr(name))
    for node in export["graph"]["nodes"]:
        if "._assert_tensor_metadata." not in node["target"]:
            builder.add(node)
    builder.graph.output(tuple(builder.read(export["graph"]["outputs"][place]) for place in export["user_outputs"]))
    return fx.GraphModule(root, builder.graph)
