"""Chooses what a probe watches, writes down what stayed after it, and sees whether that is freed later."""

from __future__ import annotations

import bisect
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch

from . import graphs, reach, tracer
from .journal import Journal
from .probe import MOST_WATCHED, STEPS_TO_STAY, Blocks, Kept, Origin, Probe, length_of
from .reach import Reach
from .storages import attributes_of, is_a

MOST_LINES = 20


class Token:
    """An autograd node takes no weak reference, so it is given this to hold."""

    @classmethod
    def watch(cls, node: Any) -> Callable[[], bool]:
        reference = weakref.ref(node.metadata.setdefault("layerscope", cls()))
        return lambda: reference() is None


def links_of_total(holder: torch.Tensor, oldest: int) -> set[Any]:
    """After `total += loss`, each step's graph hangs from one link of a chain of like nodes."""
    links: set[Any] = set()
    node = first = graphs.node_of(holder)
    while node is not None and type(node) is type(first) and node._sequence_nr() >= oldest:
        links.add(node)
        node = next((earlier for earlier, _ in node.next_functions if type(earlier) is type(first)), None)
    return links


class Leaks:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: list[Probe] = []
        self._blocks = Blocks()
        # The length of each container when it was last seen, by its id.
        self._lengths: dict[int, int] = {}
        # For each container that has been given tensors: the lines that did so, and from the last probe that saw
        # that, the first such step and the container's length before it.
        self._storing: dict[int, tuple[set[tracer.Line], int, int]] = {}
        self._watched: dict[tracer.Line, list[Callable[[], bool]]] = {}
        self._on_host: set[tracer.Line] = set()

    @property
    def has_suspects(self) -> bool:
        return bool(self._watched)

    @property
    def lines(self) -> list[tracer.Line]:
        """Those whose tensors have stayed on a device so far, the largest first."""
        return [line for line in self._watched if line not in self._on_host]

    def note_lengths(self, found: Reach) -> None:
        self._lengths = {id(each): length_of(each) for each in found.containers}

    def new_probe(self, step: int, steps: int, end: Callable[[], None]) -> Probe:
        """It watches the containers that have grown, and then the empty and the new ones, the nearest first."""
        found = Reach.of_script(into_bounded=False)
        probe = Probe(step, steps, self._blocks, end)
        self._blocks.start_from(found.tensors)
        states = {id(attributes_of(each).get("state")) for each in found.optimizers}
        tables = {
            id(attributes_of(each).get(name))
            for each in found.modules
            for name in ("_parameters", "_buffers", "_modules")
        }
        containers = [each for each in found.containers if id(each) not in states and id(each) not in tables]
        grown = [each for each in containers if length_of(each) > self._lengths.get(id(each), sys.maxsize)]
        probe.containers.add(grown)
        probe.containers.add([each for each in containers if self._may_start_growing(each)])
        inner: set[int] = set()
        for each in grown[:MOST_WATCHED]:
            added = min(length_of(each) - self._lengths[id(each)], MOST_WATCHED)
            items = Reach(reach.newest_items(each, added), into_bounded=False, most=5 * MOST_WATCHED)
            # A new container inside those items has not grown. It only has the id of one that is gone.
            if items.tensors and id(each) not in inner:
                probe.growing[id(each)] = set()
                inner.update(map(id, items.containers))
        self.note_lengths(found)
        probe.lengths = {key: self._lengths[key] for key in probe.containers.ids()}
        return probe

    def _may_start_growing(self, container: Any) -> bool:
        if not length_of(container):
            return not is_a(container, set)
        is_list = is_a(container, list) and any(is_a(it, torch.Tensor) for it in reach.newest_items(container, 1))
        return is_list or (id(container) not in self._lengths and not is_a(container, set))

    def add(self, probe: Probe) -> None:
        self._waiting.append(probe)

    def is_due(self, step: int) -> bool:
        return bool(self._waiting) and step >= self._waiting[0].step + STEPS_TO_STAY

    def check_watched(self) -> None:
        """A cache of limited size, or a list that is emptied now and then, is no leak."""
        for line in [line for line, checks in self._watched.items() if any(check() for check in checks)]:
            del self._watched[line]
            self._journal.write("released", {"file": line[0], "line": line[1]})

    def examine_next(self, step: int) -> None:
        probe = self._waiting.pop(0)
        probe.confirm(step)
        self._count_graphs(probe, Reach.of_script(into_bounded=False).tensors)
        self._write(probe)

    def finish(self, step: int) -> None:
        """The script's variables may be gone by now, so a probe that is cut off tells what was confirmed before."""
        for probe in self._waiting:
            probe.is_partial = True
            probe.step = min(probe.step, step - STEPS_TO_STAY)
            self._write(probe)
        self._waiting.clear()

    def confirm(self, running: Probe | None, step: int) -> None:
        for probe in filter(None, [*self._waiting, running]):
            probe.confirm(step)

    def _write(self, probe: Probe) -> None:
        largest = sorted(probe.kept.items(), key=lambda item: (-item[1].bytes, -item[1].graph_nodes))[:MOST_LINES]
        for (line, _), each in largest:
            self._watched[line] = [*self._watched.get(line, [])[:3], each.is_gone]
            self._on_host |= {line} if each.device in ("", "cpu") else set()
        rows = [
            {
                "file": file,
                "line": line,
                "between_epochs": between_epochs,
                "steps": len(each.steps),
                "first_step": min(each.steps),
                "last_step": max(each.steps),
                "bytes": each.bytes,
                "graph_nodes": each.graph_nodes,
                "device": each.device,
                **self._growth_since_last_probe(probe, (file, line), each, between_epochs),
            }
            for ((file, line), between_epochs), each in largest
        ]
        for (line, _), each in largest:
            for key in probe.added.get(line, {}).keys() & probe.lengths.keys():
                lines = self._storing[key][0] if key in self._storing else set()
                self._storing[key] = (lines | {line}, min(each.steps), probe.lengths[key])
        covered = max(0, probe.step - probe.first_step + 1) if probe.steps else 0
        described = {"first_step": probe.first_step, "steps": covered, "partial": probe.is_partial, "kept": rows}
        self._journal.write("probe", described)

    def _growth_since_last_probe(self, probe: Probe, line: tracer.Line, kept: Kept, apart: bool) -> dict[str, int]:
        """A few steps say little of an irregular leak. Its container's length does, if no other line adds to it."""
        if len(probe.added.get(line, ())) != 1 or (not apart and kept.is_regular_in(probe.first_step, probe.step)):
            return {}
        ((key, added),) = probe.added[line].items()
        lines, step, length = self._storing.get(key, (set(), 0, 0))
        is_alone = lines == {line} and sum(key in each for each in probe.added.values()) == 1
        grown = probe.lengths.get(key, 0) - length
        if not is_alone or grown <= 0 or probe.is_partial:
            return {}
        return {"earlier_steps": min(kept.steps) - step, "earlier_bytes": kept.bytes * grown // added}

    def _count_graphs(self, probe: Probe, holders: list[torch.Tensor]) -> None:
        """A graph goes to the line that stored its tensor, if that was seen.

        Else its saved tensors go to the lines that made them, and a step's nodes to the line that joins or ends them.
        """
        seen: set[Any] = set()
        for holder in holders:
            if (last := graphs.node_of(holder)) is None:
                continue
            storing = probe.stored_graphs.get(last._sequence_nr())
            made = probe.origins[bisect.bisect_right(probe.sequences, last._sequence_nr()) - 1]
            is_in_probe = last._sequence_nr() < probe.sequences[-1]
            if probe.stored_graphs and not storing and is_in_probe and made and made.step == probe.step:
                continue  # it is stored like the others, but after the probe's end
            by_step: dict[int, list[tuple[bool, int, Origin, Any]]] = {}
            running_total = links_of_total(holder, probe.sequences[0])
            for node in graphs.graph_of(holder, seen, probe.sequences[0]):
                sequence = node._sequence_nr()
                if origin := storing or probe.origins[bisect.bisect_right(probe.sequences, sequence) - 1]:
                    by_step.setdefault(origin.step, []).append((node in running_total, sequence, origin, node))
                    for saved in filter(is_activation, graphs.saved_by(node)):
                        for stored in self._blocks.count(saved, origin):
                            probe.keep(stored)
            for nodes in by_step.values():
                *_, origin, node = max(nodes, key=lambda each: each[:2])
                entry = probe.kept[origin.line, origin.between_epochs]
                entry.add(origin, 0, Token.watch(node))
                entry.graph_nodes += len(nodes)


def is_activation(saved: torch.Tensor) -> bool:
    return not (saved.is_leaf and saved.requires_grad or is_a(saved._base, torch.nn.Parameter))
