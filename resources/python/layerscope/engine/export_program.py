"""A .pt2 as a Program."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import stored
from .export_graph import Graph, Scopes, nodes_in
from .layers import Layers
from .placement import TRAINING_FLAGS, Placement, training_mode
from .program import Inputs


class ExportProgram:
    def __init__(self, request: dict[str, Any], placement: Placement) -> None:
        self.export = export = request["export"]
        arguments = [each for node in nodes_in(export["graph"]) for each in node["arguments"]]
        self.mode = training_mode([value for name, value in arguments if name in TRAINING_FLAGS])
        placement.switches_to_training = placement.for_training and self.mode == "switched"
        self._graph = Graph(export["graph"], placement)
        # With the weights in their places, and None for the user's inputs.
        self._graph_inputs: list[Any] = [None] * len(export["graph"]["inputs"])
        files = stored.Files()
        loaded: dict[str, Tensor] = {}  # tied weights are read once
        for weight in export["weights"]:
            if weight["identity"] not in loaded:
                loaded[weight["identity"]] = placement.place(read_weight(weight["place"], files))
            self._graph_inputs[weight["input"]] = loaded[weight["identity"]]

    def arguments(self, inputs: Inputs) -> list[Any]:
        values = list(self._graph_inputs)
        for name, place in self.export["user_inputs"]:
            values[place] = inputs.get(name)
        return values

    def run(self, arguments: list[Any], layers: Layers | None) -> tuple[Any, ...]:
        scopes = Scopes(layers) if layers else None
        outputs = self._graph.run(arguments, scopes)
        if scopes:
            scopes.move_to([])
        return tuple(outputs[place] for place in self.export["user_outputs"])

    def weights(self) -> list[Tensor]:
        return [self._graph_inputs[weight["input"]] for weight in self.export["weights"]]

    def named_weights(self) -> list[tuple[str, Tensor]]:
        return [(weight["place"]["name"], self._graph_inputs[weight["input"]]) for weight in self.export["weights"]]

    def parameters(self) -> list[tuple[str, Tensor]]:
        weights = [weight for weight in self.export["weights"] if weight["is_parameter"]]
        return [(weight["place"]["name"], self._graph_inputs[weight["input"]]) for weight in weights]


def read_weight(place: dict[str, Any], files: stored.Files) -> Tensor:
    if place["storage"]:
        return files.tensor(place)
    empty = torch.empty(place["shape"], dtype=getattr(torch, place["dtype"]))
    return stored.fill_with_made_up_values(empty, place["name"])
