"""Chooses what a probe watches, writes down what stayed after it, and sees whether that is freed later."""

from __future__ import annotations

import bisect
import dataclasses
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch

from . import census, graphs, holders, objects, reach, sources, tracer
from .holders import Holder
from .journal import Journal
from .objects import PackageContainers
from .probe import LEAST_OBJECT_BYTES, MOST_WATCHED, STEPS_TO_STAY, Blocks, Kept, Origin, Probe, length_of
from .reach import Reach
from .storages import attributes_of, is_a

MOST_LINES = 20
MOST_NAMED_TENSORS = 50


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


def is_large(container: Any) -> bool:
    """By its newest item."""
    return objects.bytes_of(reach.newest_items(container, 1), ()) >= LEAST_OBJECT_BYTES


def holder_of_graph(found: Reach, tensor: torch.Tensor, line: tracer.Line) -> Holder | None:
    """Several variables may lead to one graph. The one to detach is that which the joining line carries over."""
    with_graphs = [each for each in found.tensors if graphs.node_of(each) is not None][:MOST_NAMED_TENSORS]
    named = [holder for each in with_graphs if (holder := holders.holder_of(found, each))]
    for names in (sources.carried_on(line), sources.assigned_on(line)):
        if holder := next((each for each in named if each.word in names), None):
            return holder
    container = holders.container_of(found, tensor)
    return holders.holder_of(found, tensor if container is None else container)


class Leaks:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: list[Probe] = []
        self._blocks = Blocks()
        # The length of each container when it was last seen, by its id.
        self.lengths: dict[int, int] = {}
        # For each container that has been given tensors: the lines that did so, and from the last probe that saw
        # that, the first such step and the container's length before it.
        self._storing: dict[int, tuple[set[tracer.Line], int, int]] = {}
        self._watched: dict[tracer.Line, list[Callable[[], bool]]] = {}
        self._on_host: set[tracer.Line] = set()
        # For each watched line, the first step in which it kept something, and the line that it is written as.
        self._since: dict[tracer.Line, tuple[int, tracer.Line]] = {}
        self.walks = 0
        # The lines that have been seen to add to the autograd graph.
        self.model_lines: set[tracer.Line] = set()
        self._packages = PackageContainers()
        self._rebuilt = census.RebuiltTensors()
        self._models = census.ModelsThatStay()

    @property
    def has_suspects(self) -> bool:
        return bool(self._watched) or self._rebuilt.has_suspects

    @property
    def lines(self) -> list[tracer.Line]:
        """Those whose tensors have stayed on a device so far, the largest first."""
        return [line for line in self._watched if line not in self._on_host]

    def note_lengths(self, found: Reach) -> None:
        self.lengths = {id(each): length_of(each) for each in found.containers}
        self.walks += 1

    def _watch_length(self, container: int, length: int) -> Callable[[], bool]:
        """Most objects take no weak reference. They count as freed once a later walk finds their container shorter."""
        seen: Leaks | PackageContainers = self._packages if container in self._packages.lengths else self
        walks = seen.walks
        return lambda: seen.walks > walks and seen.lengths.get(container, 0) < length

    def count_models(self, found: Reach, step: int) -> None:
        """When training begins, and whenever the script has gone on to another optimizer."""
        if rows := self._models.count(found, step):
            self._journal.write("probe", {"first_step": step, "steps": 0, "kept": rows})

    def new_probe(self, step: int, steps: int, end: Callable[[], None], in_packages: bool) -> Probe:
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
        grown = [each for each in containers if length_of(each) > self.lengths.get(id(each), sys.maxsize)]
        of_packages = self._packages.grown()[: MOST_WATCHED // 4] if in_packages else []
        probe.containers.add([each for each, _ in of_packages] + grown)
        probe.containers.add([each for each in containers if self._may_start_growing(each)])
        inner: set[int] = set()
        for each in grown[:MOST_WATCHED]:
            added = min(length_of(each) - self.lengths[id(each)], MOST_WATCHED)
            items = Reach(reach.newest_items(each, added), into_bounded=False, most=5 * MOST_WATCHED)
            # A new container inside those items has not grown. It only has the id of one that is gone.
            if id(each) not in inner and (items.tensors or is_large(each)):
                probe.growing[id(each)] = set()
                inner.update(map(id, items.containers))
        probe.growing.update({id(each): set() for each, _ in of_packages if is_large(each)})
        self.note_lengths(found)
        watched = probe.containers.ids()
        probe.lengths = {key: probe.containers.length_of(key) for key in watched}
        probe.holders = {id(each): holders.holder_of(found, each) for each in containers if id(each) in watched}
        probe.holders.update({id(each): holder for each, holder in of_packages if id(each) not in probe.holders})
        probe.known, probe.watch_length = set(found.seen), self._watch_length
        return probe

    def _may_start_growing(self, container: Any) -> bool:
        if not length_of(container):
            return not is_a(container, set)
        is_list = is_a(container, list) and any(is_a(it, torch.Tensor) for it in reach.newest_items(container, 1))
        return is_list or (id(container) not in self.lengths and not is_a(container, set))

    def add(self, probe: Probe) -> None:
        self._waiting.append(probe)
        self.model_lines.update(each.line for each in probe.origins[:-1] if each)

    def is_due(self, step: int) -> bool:
        return bool(self._waiting) and step >= self._waiting[0].step + STEPS_TO_STAY

    def check_watched(self, step: int, has_epoch_ended: bool) -> None:
        """A cache of limited size, or a list that is emptied now and then, is no leak."""
        for line in [line for line, checks in self._watched.items() if any(check() for check in checks)]:
            del self._watched[line]
            since, (file, number) = self._since.pop(line)
            released = {"file": file, "line": number, "steps": step - since, "with_epoch": has_epoch_ended}
            self._journal.write("released", released)

    def examine_next(self, step: int) -> None:
        probe = self._waiting.pop(0)
        probe.confirm(step)
        found = Reach.of_script(into_bounded=False)
        self._count_graphs(probe, found)
        self._write(probe, self._rebuilt.count(found, probe.lines, step) if probe.steps else [])

    def finish(self, step: int) -> None:
        """The script's variables may be gone by now, so a probe that is cut off tells what was confirmed before."""
        for probe in self._waiting:
            probe.is_partial = True
            probe.step = min(probe.step, step - STEPS_TO_STAY)
            self._write(probe, [])
        self._waiting.clear()

    def confirm(self, running: Probe | None, step: int) -> None:
        for probe in filter(None, [*self._waiting, running]):
            probe.confirm(step)

    def _write(self, probe: Probe, more_rows: list[dict[str, Any]]) -> None:
        largest = sorted(probe.kept.items(), key=lambda item: (-item[1].bytes, -item[1].graph_nodes))[:MOST_LINES]
        for (line, _), each in largest:
            self._watched[line] = [*self._watched.get(line, [])[:3], each.is_gone]
            self._since.setdefault(line, (min(each.steps), (each.holder and each.holder.line) or line))
            self._on_host |= {line} if each.device in ("", "cpu") else set()
        rows = [
            {
                **census.place_of(
                    (file, line), each.holder, max(each.makers, key=each.makers.__getitem__, default=None)
                ),
                "keeps": each.keeps,
                "item": each.item,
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
        described = {
            "first_step": probe.first_step,
            "steps": covered,
            "partial": probe.is_partial,
            "kept": rows + more_rows,
        }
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

    def _count_graphs(self, probe: Probe, found: Reach) -> None:
        """A graph goes to the line that stored its tensor, if that was seen, or else to the one that joins it on."""
        seen: set[Any] = set()
        named: dict[tracer.Line, Holder | None] = {}
        for holder in found.tensors:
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
                maker = probe.origins[bisect.bisect_right(probe.sequences, sequence) - 1]
                if origin := storing or maker:
                    by_step.setdefault(origin.step, []).append((node in running_total, sequence, maker or origin, node))
            for nodes in by_step.values():
                *_, origin, last = max(nodes, key=lambda each: each[:2])
                origin = storing or origin
                if not origin.holder and origin.line not in named:
                    named[origin.line] = holder_of_graph(found, holder, origin.line)
                origin = dataclasses.replace(origin, holder=origin.holder or named[origin.line])
                entry = probe.kept[origin.line, origin.between_epochs]
                entry.add(origin, 0, Token.watch(last))
                entry.graph_nodes += len(nodes)
                for *_, maker, node in nodes:
                    for saved in filter(is_activation, graphs.saved_by(node)):
                        for stored in self._blocks.count(saved, origin):
                            probe.keep(stored)
                            entry.makers[maker.line] += stored.bytes


def is_activation(saved: torch.Tensor) -> bool:
    return not (saved.is_leaf and saved.requires_grad or is_a(saved._base, torch.nn.Parameter))
