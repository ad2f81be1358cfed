"""A TorchScript file as a Program."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..collector.hooks import C
from ..helper.channel import Problem
from ..helper.paths import path_for
from . import script_file, script_placement
from .layers import Layers, plain_layers
from .placement import Placement
from .program import Inputs, tensors_in
from .script_graph import Inliner, Markers, mark_lines, without_markers


def value_for(name: str, kind: Any, inputs: Inputs) -> Any:
    """One argument, from the leaves at or under its name."""
    if name in inputs:
        return inputs[name]
    rests = [key[len(name) + 1 :] for key in inputs if key.startswith(name + ".")]
    keys = list(dict.fromkeys(rest.partition(".")[0] for rest in rests))
    inner = kind.containedTypes()
    if kind.kind() == "OptionalType":
        return value_for(name, kind.getElementType(), inputs) if keys else None
    if kind.kind() == "ListType":
        return [value_for(f"{name}.{place}", inner[0], inputs) for place in range(len(keys))]
    if kind.kind() == "TupleType":  # a named one is given by its names, in their order
        names = keys if len(keys) == len(inner) and "0" not in keys else range(len(inner))
        return tuple(value_for(f"{name}.{key}", each, inputs) for key, each in zip(names, inner))
    if kind.kind() == "DictType":  # where the values cannot nest, a dot is part of the key
        key_of = int if inner[0].kind() == "IntType" else str
        keys = keys if inner[1].containedTypes() else rests
        return {key_of(key): value_for(f"{name}.{key}", inner[1], inputs) for key in keys}
    example = "SHAPE" if kind.kind() == "TensorType" else f"{kind}:VALUE"
    raise Problem(f"The input '{name}' ({kind}) is missing. Give it as {name}={example}.")


class ScriptProgram:
    def __init__(self, request: dict[str, Any], placement: Placement) -> None:
        self.module = script_file.load(request)
        self._paths = request["paths"]
        if not self.module._c._has_method("forward"):
            raise Problem("It has no forward method, so there is nothing to run.")
        self.module.train(placement.for_training)
        self._schema = self.module._c._get_method("forward").schema
        modules = [(path_for(path, self._paths), module) for path, module in self.module.named_modules()]
        self._plain_layers = plain_layers(modules)
        paths = {hash(module._c): path for path, module in reversed(modules)}
        graph = Inliner(paths).graph_of(self.module._c)
        self.mode = script_placement.mode_of(graph)
        placement.switches_to_training = placement.for_training and self.mode == "switched"

        mover = script_placement.Mover(placement, request["shapes_only"])
        for path, value in self._attributes():
            if tensors_in(value):
                owner, _, name = path.rpartition(".")
                module = self.module
                for part in filter(None, owner.split(".")):
                    module = module._modules[part]
                module._c.setattr(name, mover.move(value, name))
        self._constants = script_placement.place_graph(graph, placement, mover)
        script_placement.flatten_recurrent_weights(graph, self.module._c)
        if placement.for_values:
            mark_lines(graph)
        self._marked = C._create_function_from_graph("marked", graph)
        self._plain = C._create_function_from_graph("plain", without_markers(graph))

    def _attributes(self) -> list[tuple[str, Any]]:
        return list(C._jit_debug_module_iterators(self.module._c)["named_attributes_r"])

    def arguments(self, inputs: Inputs) -> list[Any]:
        values = [self.module._c]
        for argument in self._schema.arguments[1:]:
            is_given = any(name.partition(".")[0] == argument.name for name in inputs)
            by_default = argument.has_default_value() and not is_given
            values.append(argument.default_value if by_default else value_for(argument.name, argument.type, inputs))
        return values

    def run(self, arguments: list[Any], layers: Layers | None) -> Any:
        Markers.own.listener = layers
        if layers:
            layers.plain = self._plain_layers
        # As in the worker, which fuses nothing.
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            return (self._marked if layers else self._plain)(*arguments)

    def weights(self) -> list[Tensor]:
        return tensors_in([value for _, value in self._attributes()]) + self._constants

    def named_weights(self) -> list[tuple[str, Tensor]]:
        return self.parameters() + [(path_for(name, self._paths), it) for name, it in self.module.named_buffers()]

    def parameters(self) -> list[tuple[str, Tensor]]:
        named = self.module.named_parameters(remove_duplicate=False)
        return [(path_for(name, self._paths), tensor) for name, tensor in named]
