"""Runs the graph of a .pt2, which Layerscope has read and sent as plain values. torch.export.load is never called."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..helper.channel import Problem
from . import operators, recurrent
from .higher_order import HIGHER_ORDER, Call
from .layers import Layers
from .placement import RECURRENT, Placement

Frame = dict[str, Any]

# The export format numbers these from 1.
MEMORY_FORMATS = (torch.contiguous_format, torch.channels_last, torch.channels_last_3d, torch.preserve_format)
LAYOUTS = ("sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "_mkldnn", "strided")
OPERATORS = "add sub mul truediv floordiv mod pow eq ne lt le gt ge and_ or_ xor lshift rshift neg pos"
# All the Python that a graph may call: arithmetic on sizes.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{f"_operator.{name}": getattr(operator, name) for name in OPERATORS.split()},
    **{f"math.{name}": getattr(math, name) for name in ("trunc", "floor", "ceil")},
    **{f"torch.sym_{name}": getattr(torch, f"sym_{name}") for name in ("max", "min", "ite", "not", "float", "int")},
    "torch.sym_sqrt": math.sqrt,
    "torch._sym_sqrt": math.sqrt,
}


def constant_of(value: Any) -> Any:
    if isinstance(value, list):
        return [constant_of(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, body),) = value.items()
    readers: dict[str, Callable[[], Any]] = {
        "float": lambda: float(body),
        "complex": lambda: complex(*map(float, body)),
        "dtype": lambda: getattr(torch, body),
        "memory_format": lambda: MEMORY_FORMATS[body - 1],
        "layout": lambda: getattr(torch, LAYOUTS[body - 1]),
        "device": lambda: torch.device("cpu" if body == "cpu" else "meta"),  # Placement replaces it
    }
    if kind not in readers:
        raise Problem(f"Its graph has a kind of argument that this version cannot run ({body}).")
    return readers[kind]()


def names_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from names_in(item)
    elif isinstance(value, dict) and "name" in value:
        yield value["name"]


def reader_of(value: Any) -> Callable[[Frame], Any]:
    if not any(names_in(value)):
        constant = constant_of(value)
        return lambda _: constant
    if isinstance(value, dict):
        return operator.itemgetter(value["name"])
    readers = [reader_of(item) for item in value]
    return lambda frame: [read(frame) for read in readers]


def store(targets: Any, value: Any, frame: Frame) -> None:
    if isinstance(targets, dict) and "name" in targets:
        frame[targets["name"]] = value
    elif isinstance(targets, list) and targets:
        if len(targets) != len(value):
            raise RuntimeError(f"The graph was exported for {len(targets)} results here, but there are {len(value)}.")
        for target, item in zip(targets, value):
            store(target, item, frame)


def nodes_in(graph: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for node in graph["nodes"]:
        yield node
        for inner in node["graphs"]:
            yield from nodes_in(inner)


def view_or_copy(self: torch.Tensor, size: list[int]) -> torch.Tensor:
    """An export holds a view wherever the layout on its own device allowed one."""
    if self.is_contiguous():
        return self.view(size)
    return self.reshape(size)


class Scopes:
    """Enters and leaves layers as the graph moves from node to node."""

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        self._open: list[str] = []

    def move_to(self, scopes: list[list[str]]) -> None:
        """Each is a key, which differs between two calls of one layer, and a path."""
        inner = scopes[1:] if scopes and not scopes[0][1] else scopes
        while self._open != [key for key, _ in inner[: len(self._open)]]:
            self._open.pop()
            self.layers.leave()
        for key, path in inner[len(self._open) :]:
            self._open.append(key)
            self.layers.enter(path)


@dataclasses.dataclass
class Step:
    run: Callable[[Frame, Scopes | None], Any]
    results: Any
    # Empty for a node that moves to no other layer.
    scopes: list[list[str]]
    # The values that nothing reads after it.
    spent: list[str] = dataclasses.field(default_factory=list)
    line: tuple[str, int] | None = None


class Graph:
    def __init__(self, graph: dict[str, Any], placement: Placement) -> None:
        self._placement = placement
        self._inputs = graph["inputs"]
        self._outputs = reader_of(graph["outputs"])
        # This assertion would demand the device and dtype that the model was exported with.
        nodes = [node for node in graph["nodes"] if "._assert_tensor_metadata." not in node["target"]]
        self.steps = [self._compile(node) for node in nodes]
        needed = set(names_in(graph["outputs"]))
        for node, step in reversed(list(zip(nodes, self.steps))):
            touched = set(names_in([node["results"], *(value for _, value in node["arguments"])]))
            step.spent = list(touched - needed)
            step.line = (source["file"], source["line"]) if (source := node["source"])["file"] else None
            needed |= touched

    def run(self, inputs: list[Any], scopes: Scopes | None) -> list[Any]:
        frame: Frame = {}
        store(self._inputs, inputs, frame)
        for step in self.steps:
            if scopes and step.scopes:
                scopes.move_to(step.scopes)
                scopes.layers.line = step.line
            store(step.results, step.run(frame, scopes), frame)
            for name in step.spent:
                del frame[name]
        outputs: list[Any] = self._outputs(frame)
        return outputs

    def _compile(self, node: dict[str, Any]) -> Step:
        target, results = node["target"], node["results"]
        one_or_all = results[0] if len(results) == 1 else results
        if target not in ARITHMETIC and not target.startswith("torch.ops.higher_order."):
            return Step(self._call_of(node), one_or_all, [] if ".aten.sym_" in target else node["scopes"])
        read = reader_of([value for _, value in node["arguments"]])
        if target in ARITHMETIC:
            function = ARITHMETIC[target]
            return Step(lambda frame, _: function(*read(frame)), one_or_all, [])
        name = target.rpartition(".")[2]
        if name not in HIGHER_ORDER:
            raise Problem(f"It uses the higher-order operator {name}, which this version cannot run.")
        graphs = [Graph(inner, self._placement).run for inner in node["graphs"]]
        return Step(
            lambda frame, scopes: HIGHER_ORDER[name](Call(graphs, self._placement.device, read(frame), scopes)),
            one_or_all if results and isinstance(one_or_all, list) else results,
            [] if name.startswith("wrap_with") else node["scopes"],
        )

    def _call_of(self, node: dict[str, Any]) -> Callable[[Frame, Scopes | None], Any]:
        overload = operators.find(node["target"])
        name, given = overload._schema.name, dict(node["arguments"])
        constants, readers = {}, []
        for argument in overload._schema.arguments:
            value = given.get(argument.name)
            if any(names_in(value)):
                readers.append((argument.name, reader_of(value)))
            elif argument.name in given or (argument.name == "dtype" and argument.default_value is None):
                constants[argument.name] = self._placement.adapt(
                    constant_of(value), name, argument, node["source"]["code"]
                )
        function = view_or_copy if overload is torch.ops.aten.view.default else overload._op
        if name in RECURRENT:
            function = flattening(name, function)
        return lambda frame, _: function(**constants, **{key: read(frame) for key, read in readers})


def flattening(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    is_flat = False

    def call(**arguments: Any) -> Any:
        nonlocal is_flat
        if not is_flat:
            is_flat = True
            recurrent.flatten(
                name, *(arguments[key] for key in ("params", "has_biases", "num_layers", "bidirectional"))
            )
        return function(**arguments)

    return call
