"""Inlines a TorchScript module into one graph, with a marker on each side of every call of a layer."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from typing import Any

import torch

from ..collector.events import SCRIPT_MARKER
from ..collector.hooks import C
from .layers import Layers

LEAVE = -1


class Markers:
    """A marker's argument is LEAVE, or an index in `places`, which has the paths of layers and lines of source."""

    places: list[str | tuple[str, int] | None] = []
    # Its `listener` is the Layers of the pass that this thread runs, or None.
    own = threading.local()

    @staticmethod
    def reached(index: int) -> None:
        listener: Layers | None = getattr(Markers.own, "listener", None)
        if listener and index == LEAVE:
            listener.leave()
        elif listener and isinstance(place := Markers.places[index], str):
            listener.enter(place)
        elif listener:
            listener.line = place  # type: ignore[assignment]


_library = torch.library.Library("layerscope", "FRAGMENT")
_library.define("mark(int index) -> ()", alias_analysis="CONSERVATIVE")
_library.impl("mark", Markers.reached, "CompositeExplicitAutograd")


def nodes_in(block: Any) -> Iterator[Any]:
    for node in list(block.nodes()):
        yield node
        for inner in node.blocks():
            yield from nodes_in(inner)


class Inliner:
    """`paths` has the path of each module, by the hash of its C++ object."""

    def __init__(self, paths: dict[int, str]) -> None:
        self._paths = paths

    def graph_of(self, module: Any) -> Any:
        graph = self._expand(module, "forward", [module])
        C._jit_pass_inline(graph)  # functions, and the methods of what is no module
        return graph

    def _expand(self, module: Any, method: str, arguments: list[Any]) -> Any:
        """`arguments` has the module that each argument is known to be, or None."""
        graph = module._get_method(method).graph.copy()
        C._jit_pass_inline_fork_wait(graph)  # forked work would run on a thread that is not recorded
        modules = {value.unique(): known for value, known in zip(graph.inputs(), arguments)}
        for node in list(nodes_in(graph)):
            if node.kind() not in ("prim::GetAttr", "prim::CallMethod"):
                continue
            inputs = list(node.inputs())
            owner = modules.get(inputs[0].unique())
            if owner is None:
                continue
            if node.kind() == "prim::GetAttr":
                child = owner.getattr(node.s("name"))
                child = getattr(child, "_c", child)
                modules[node.output().unique()] = child if isinstance(child, C.ScriptModule) else None
                continue
            callee = self._expand(owner, node.s("name"), [modules.get(value.unique()) for value in inputs])
            Markers.places.append(self._paths.get(hash(owner), ""))
            with graph.insert_point_guard(node):
                insert_marker(graph, len(Markers.places) - 1)
                results = graph.insertGraph(callee, inputs)
                insert_marker(graph, LEAVE)
            for output, result in zip(node.outputs(), results):
                output.replaceAllUsesWith(result)
            node.destroy()
        return graph


def insert_marker(graph: Any, index: int) -> None:
    graph.insertNode(graph.create(SCRIPT_MARKER, [graph.insertConstant(index)], 0))


def line_of(node: Any) -> tuple[str, int] | None:
    """A scripted node names one place, and a traced one its whole stack from the inside out."""
    found = re.findall(r'^(?:\s*File "(.+)", line (\d+)|(.+)\((\d+)\): )', node.sourceRange(), re.MULTILINE)
    lines = [(scripted or traced, int(first or second)) for scripted, first, traced, second in found]
    return next((line for line in lines if not re.search(r"/torch/|^code/|^<", line[0])), None)


def mark_lines(graph: Any) -> None:
    for node in list(nodes_in(graph)):
        if node.kind().startswith("aten::"):
            Markers.places.append(line_of(node))
            with graph.insert_point_guard(node):
                insert_marker(graph, len(Markers.places) - 1)


def without_markers(marked: Any) -> Any:
    graph = marked.copy()
    for node in graph.findAllNodes(SCRIPT_MARKER):
        node.destroy()
    return graph
