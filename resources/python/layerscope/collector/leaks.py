"""Notes which line adds tensors to a container or makes a graph during a few steps, and then watches what stays."""

from __future__ import annotations

import bisect
import collections
import dataclasses
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import graphs, reach, tracer
from .journal import Journal
from .reach import Reach
from .storages import attributes_of, is_a, storage_of

# A variable of the loop still holds its tensor during the next step. After two it has let go.
STEPS_TO_STAY = 2
MOST_LINES = 20
MOST_BLOCKS = 20_000
MOST_WATCHED = 100
MOST_OBJECTS_IN_ITEMS = 5_000
NEAREST_TENSORS = 2_000


@dataclasses.dataclass(frozen=True)
class Origin:
    line: tracer.Line
    step: int
    between_epochs: bool


@dataclasses.dataclass
class Stored:
    """A block of memory that a line has put into a container."""

    origin: Origin
    block: StorageWeakRef
    bytes: int
    device: str


@dataclasses.dataclass
class Kept:
    """What one line stored or made in a probe, and was still there afterwards."""

    steps: set[int] = dataclasses.field(default_factory=set)
    bytes: int = 0
    graph_nodes: int = 0
    device: str = ""
    # Tells whether its largest block, or else its graph, has been freed since.
    is_gone: Callable[[], bool] = bool
    largest_bytes: int = -1

    def add(self, origin: Origin, size: int, is_gone: Callable[[], bool]) -> None:
        self.steps.add(origin.step)
        self.bytes += size
        if size > self.largest_bytes:
            self.largest_bytes, self.is_gone = size, is_gone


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


def length_of(container: Any) -> int:
    return reach.base_of(container).__len__(container)  # type: ignore[no-any-return]


class Containers:
    """Those that a probe looks at after each line. One that the script lets go of is let go of at once."""

    def __init__(self) -> None:
        self._watched: list[Any] = []
        self._lengths: list[int] = []
        # What sys.getrefcount() gives for a container that only we hold.
        self._unheld = min(map(sys.getrefcount, [[]]))

    def ids(self) -> set[int]:
        return set(map(id, self._watched))

    def add(self, containers: list[Any]) -> None:
        known = self.ids()
        for each in containers:
            has_usual_length = type(each).__len__ is reach.base_of(each).__len__
            if len(self._watched) < MOST_WATCHED and id(each) not in known and has_usual_length:
                self._watched.append(each)
                self._lengths.append(len(each))

    def new_items(self) -> dict[int, list[Any]]:
        """Since the last call, by the id of their container."""
        if self._watched and min(counts := list(map(sys.getrefcount, self._watched))) <= self._unheld:
            for place in reversed([place for place, count in enumerate(counts) if count <= self._unheld]):
                del self._watched[place], self._lengths[place]
        before, self._lengths = self._lengths, list(map(len, self._watched))
        found = {}
        for each, old, new in zip(self._watched, before, self._lengths) if before != self._lengths else ():
            if new > old:  # a set has no order, so any item may be new
                count = new if is_a(each, set) else new - old
                found[id(each)] = reach.newest_items(each, min(count, MOST_OBJECTS_IN_ITEMS))
        return found


class Blocks:
    """Each block counts once, so a view of an older tensor does not look like a leak in every step."""

    def __init__(self) -> None:
        self._counted: dict[int, StorageWeakRef] = {}
        # The tensors in the depths of long containers, such as a dataset's.
        self._distant: set[int] = set()

    def start_from(self, existing: list[torch.Tensor]) -> None:
        self._counted = {key: block for key, block in self._counted.items() if not block.expired()}
        self._distant = set(map(id, existing[NEAREST_TENSORS:]))
        for tensor in existing[:NEAREST_TENSORS]:
            self.count(tensor, None)

    def count(self, tensor: torch.Tensor, origin: Origin | None) -> Stored | None:
        storage = None if id(tensor) in self._distant else storage_of(tensor)
        if storage is None or storage._cdata in self._counted or len(self._counted) >= MOST_BLOCKS:
            return None
        block = self._counted[storage._cdata] = StorageWeakRef(storage)
        return Stored(origin, block, storage.nbytes(), str(storage.device)) if origin else None


class Probe(tracer.Listener):
    follows_lines = True

    def __init__(self, step: int, steps: int, blocks: Blocks, end: Callable[[], None]) -> None:
        """With no `steps`, it covers only the time between two epochs."""
        self.step = self.first_step = step
        self.steps = steps
        self.between_epochs = steps == 0
        # It ended before it had covered all that it was to.
        self.is_partial = False
        self.containers = Containers()
        # For each container that has been given tensors, in this probe or before it, the steps in which this saw that.
        self.growing: dict[int, set[int]] = {}
        self.stored: collections.deque[Stored] = collections.deque()
        self.kept: dict[tuple[tracer.Line, bool], Kept] = collections.defaultdict(Kept)
        # Autograd's sequence number at each change of line, and the line from then on.
        self.sequences: list[int] = []
        self.origins: list[Origin | None] = []
        # The line that stored a tensor with a graph, by the sequence number of its node.
        self.stored_graphs: dict[int, Origin] = {}
        self._origin: Origin | None = None
        self._blocks = blocks
        self._end = end
        self.line_reached(None)

    @property
    def awaits_more(self) -> bool:
        """The rate of a leak that is not in every step is known only once it has come twice."""
        watched = self.containers.ids()
        return any(len(steps) < 2 and key in watched for key, steps in self.growing.items())

    def line_reached(self, line: tracer.Line | None) -> None:
        for key, items in self.containers.new_items().items():
            if self._origin:
                self._note_stored(key, items, self._origin)
        self._origin = line and Origin(line, self.step, self.between_epochs)
        sequence = graphs.next_sequence()
        if self.sequences and self.sequences[-1] == sequence:
            self.origins[-1] = self._origin
        else:
            self.sequences.append(sequence)
            self.origins.append(self._origin)

    def must_end(self, is_over_budget: bool) -> None:
        self.is_partial = True
        self._end()

    def stop(self) -> None:
        self.line_reached(None)
        self.containers = Containers()

    def confirm(self, step: int) -> None:
        """Counts what has been stored long enough ago, and is still there."""
        while self.stored and self.stored[0].origin.step + STEPS_TO_STAY <= step:
            self.keep(self.stored.popleft())

    def keep(self, stored: Stored | None) -> None:
        if stored and not stored.block.expired():
            entry = self.kept[stored.origin.line, stored.origin.between_epochs]
            entry.add(stored.origin, stored.bytes, stored.block.expired)
            entry.device = entry.device or stored.device

    def _note_stored(self, container: int, items: list[Any], origin: Origin) -> None:
        found = Reach(items, into_bounded=False, most=MOST_OBJECTS_IN_ITEMS)
        self.containers.add([each for each in found.containers if not found.modules and length_of(each) <= 1])
        count = len(self.stored)
        for tensor in found.tensors:
            self.stored.extend(filter(None, [self._blocks.count(tensor, origin)]))
            if (node := graphs.node_of(tensor)) is not None and len(self.stored_graphs) < MOST_BLOCKS:
                self.stored_graphs.setdefault(node._sequence_nr(), origin)
        if origin.between_epochs or len(self.stored) == count:
            self.growing.pop(container, None)
        else:
            self.growing.setdefault(container, set()).add(origin.step)


class Leaks:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: list[Probe] = []
        self._blocks = Blocks()
        # The length of each container when it was last seen, by its id.
        self._lengths: dict[int, int] = {}
        self._watched: dict[tracer.Line, list[Callable[[], bool]]] = {}

    @property
    def has_suspects(self) -> bool:
        return bool(self._watched)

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
            if probe.kept:
                self._write(probe)
        self._waiting.clear()

    def confirm(self, running: Probe | None, step: int) -> None:
        for probe in filter(None, [*self._waiting, running]):
            probe.confirm(step)

    def _write(self, probe: Probe) -> None:
        largest = sorted(probe.kept.items(), key=lambda item: (-item[1].bytes, -item[1].graph_nodes))[:MOST_LINES]
        for (line, _), each in largest:
            self._watched[line] = [*self._watched.get(line, [])[:3], each.is_gone]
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
            }
            for ((file, line), between_epochs), each in largest
        ]
        covered = max(0, probe.step - probe.first_step + 1) if probe.steps else 0
        described = {"first_step": probe.first_step, "steps": covered, "partial": probe.is_partial, "kept": rows}
        self._journal.write("probe", described)

    def _count_graphs(self, probe: Probe, holders: list[torch.Tensor]) -> None:
        """A graph goes to the line that stored its tensor, if that was seen.

        Else its saved tensors go to the lines that made them, and a step's nodes to the line that joins or ends them.
        """
        seen: set[Any] = set()
        for holder in holders:
            if (last := graphs.node_of(holder)) is None:
                continue
            storing = probe.stored_graphs.get(last._sequence_nr())
            by_step: dict[int, list[tuple[bool, int, Origin, Any]]] = {}
            running_total = links_of_total(holder, probe.sequences[0])
            for node in graphs.graph_of(holder, seen, probe.sequences[0]):
                sequence = node._sequence_nr()
                if origin := storing or probe.origins[bisect.bisect_right(probe.sequences, sequence) - 1]:
                    by_step.setdefault(origin.step, []).append((node in running_total, sequence, origin, node))
                    for saved in filter(is_activation, graphs.saved_by(node)):
                        probe.keep(self._blocks.count(saved, origin))
            for nodes in by_step.values():
                *_, origin, node = max(nodes, key=lambda each: each[:2])
                entry = probe.kept[origin.line, origin.between_epochs]
                entry.add(origin, 0, Token.watch(node))
                entry.graph_nodes += len(nodes)


def is_activation(saved: torch.Tensor) -> bool:
    return not (saved.is_leaf and saved.requires_grad or is_a(saved._base, torch.nn.Parameter))
