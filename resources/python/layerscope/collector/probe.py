"""Follows a few steps line by line, and notes which line adds tensors to a container or makes a graph."""

from __future__ import annotations

import collections
import dataclasses
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import graphs, models, objects, reach, tracer
from .holders import Holder
from .reach import Reach
from .sample import tensors_in
from .storages import class_attribute, dense_parts, is_a, storage_of

# A variable of the loop still holds its tensor during the next step. After two it has let go.
STEPS_TO_STAY = 2
MOST_BLOCKS = 20_000
MOST_WATCHED = 100
MOST_OBJECTS_IN_ITEMS = 5_000
NEAREST_TENSORS = 2_000
# Less than this in objects that are no tensors, such as a few numbers for a chart, is passed over.
LEAST_OBJECT_BYTES = 1024


@dataclasses.dataclass(frozen=True)
class Origin:
    line: tracer.Line
    step: int
    between_epochs: bool
    # The container that it has added to.
    holder: Holder | None = None


@dataclasses.dataclass
class Stored:
    """A block of memory, or some other objects, that a line has put into a container."""

    origin: Origin
    is_gone: Callable[[], bool]
    bytes: int
    device: str
    # "tensors", "models" or "objects", and the class of the last two.
    keeps: str = "tensors"
    item: str = ""
    # The weights of a whole model may get gradients after it is stored.
    model: weakref.ref[Any] | None = None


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
    keeps: str = "tensors"
    item: str = ""
    holder: Holder | None = None
    # For a graph: the bytes that it saves, by the line that made them.
    makers: collections.Counter[tracer.Line] = dataclasses.field(default_factory=collections.Counter)

    def is_regular_in(self, first_step: int, last_step: int) -> bool:
        """Whether its steps are at even distances from the one to the other."""
        steps = sorted(self.steps)
        gaps = {later - earlier for earlier, later in zip(steps, steps[1:])}
        return len(gaps) == 1 and max(steps[0] - first_step, last_step - steps[-1]) < min(gaps)

    def add(self, origin: Origin, size: int, is_gone: Callable[[], bool]) -> None:
        self.steps.add(origin.step)
        self.bytes += size
        if size > self.largest_bytes:
            self.largest_bytes, self.is_gone, self.holder = size, is_gone, origin.holder or self.holder


def class_name(value: Any) -> str:
    return class_attribute(type(value), "__name__")  # type: ignore[no-any-return]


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

    def length_of(self, container: int) -> int:
        return next((len(each) for each in self._watched if id(each) == container), 0)

    def add(self, containers: list[Any]) -> None:
        known = self.ids()
        for each in containers:
            has_usual_length = type(each).__len__ is reach.base_of(each).__len__
            if len(self._watched) < MOST_WATCHED and id(each) not in known and has_usual_length:
                self._watched.append(each)
                self._lengths.append(len(each))

    def new_items(self) -> dict[int, tuple[int, list[Any]]]:
        """How many there are since the last call, and the objects among them, by the id of their container."""
        if self._watched and min(counts := list(map(sys.getrefcount, self._watched))) <= self._unheld:
            for place in reversed([place for place, count in enumerate(counts) if count <= self._unheld]):
                del self._watched[place], self._lengths[place]
        before, self._lengths = self._lengths, list(map(len, self._watched))
        found = {}
        for each, old, new in zip(self._watched, before, self._lengths) if before != self._lengths else ():
            if new > old:  # a set has no order, so any item may be new
                count = new if is_a(each, set) else new - old
                found[id(each)] = new - old, reach.newest_items(each, min(count, MOST_OBJECTS_IN_ITEMS))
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

    def count(self, tensor: torch.Tensor, origin: Origin | None) -> list[Stored]:
        """Returns its blocks that have not been counted before, if it has an origin."""
        found = []
        for storage in map(storage_of, [] if id(tensor) in self._distant else dense_parts(tensor)):
            if storage is not None and storage._cdata not in self._counted and len(self._counted) < MOST_BLOCKS:
                block = self._counted[storage._cdata] = StorageWeakRef(storage)
                found += [Stored(origin, block.expired, storage.nbytes(), str(storage.device))] if origin else []
        return found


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
        # The length of each container at its start, and for each line the items that it has added to each.
        self.lengths: dict[int, int] = {}
        self.added: dict[tracer.Line, collections.Counter[int]] = collections.defaultdict(collections.Counter)
        self.holders: dict[int, Holder | None] = {}
        # The ids of the objects that there were at its start, which no line can be blamed for.
        self.known: set[int] = set()
        # Makes the test of whether objects in a container, which has that length with them, are gone.
        self.watch_length: Callable[[int, int], Callable[[], bool]] = lambda _container, _length: bool
        self.lines: set[tracer.Line] = set()
        # The calls of a model between epochs whose results have a graph that no backward pass has used since.
        self.unused_graphs: list[tracer.Line] = []
        self.unused_before_fetch = 0
        self._calls: list[Origin | None] = []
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
        self.line_reached(tracer.users_line(sys._getframe()))

    @property
    def awaits_more(self) -> bool:
        """The rate of a leak that is not in every step is known only once it has come twice."""
        watched = self.containers.ids()
        return any(len(steps) < 2 and key in watched for key, steps in self.growing.items())

    def line_reached(self, line: tracer.Line | None) -> None:
        for key, (added, items) in self.containers.new_items().items():
            if self._origin:
                self._note_stored(key, added, items, self._origin)
        self._origin = line and Origin(line, self.step, self.between_epochs)
        self.lines.update(filter(None, [line]))
        sequence = graphs.next_sequence()
        if self.sequences and self.sequences[-1] == sequence:
            self.origins[-1] = self._origin
        else:
            self.sequences.append(sequence)
            self.origins.append(self._origin)

    def entered(self, _frame: Any, callee: Any) -> None:
        is_model = not self._calls and self.between_epochs and torch.is_grad_enabled()
        has_weights = is_model and (
            not is_a(callee, torch.nn.Module) or bool(models.parameters_in(models.modules_in(callee).values()))
        )
        self._calls.append(self._origin if has_weights else None)

    def left(self, result: Any) -> None:
        origin = self._calls.pop() if self._calls else None
        if origin and any(graphs.node_of(each) is not None for _, each in tensors_in(result)):
            self.unused_graphs.append(origin.line)

    def go_on_to(self, step: int) -> None:
        """What is left of the line that has ended a step belongs to the next."""
        self.step = step
        self.line_reached(self._origin.line if self._origin else None)

    def must_end(self, is_over_budget: bool) -> None:
        self.is_partial = True
        self._end()

    def stop(self) -> None:
        self.line_reached(None)
        self.containers, self.known = Containers(), set()

    def confirm(self, step: int) -> None:
        """Counts what has been stored long enough ago, and is still there."""
        while self.stored and self.stored[0].origin.step + STEPS_TO_STAY <= step:
            self.keep(self.stored.popleft())

    def keep(self, stored: Stored) -> None:
        if not stored.is_gone():
            entry = self.kept[stored.origin.line, stored.origin.between_epochs]
            model = stored.model() if stored.model else None
            gradients = (
                [it for each in models.gradients_in(model) for it in self._blocks.count(each, stored.origin)]
                if model is not None
                else []
            )
            if stored.bytes > entry.largest_bytes:
                entry.keeps, entry.item = stored.keeps, stored.item
            entry.add(stored.origin, stored.bytes, stored.is_gone)
            entry.bytes += sum(each.bytes for each in gradients)
            entry.device = entry.device or stored.device

    def _note_stored(self, container: int, added: int, items: list[Any], origin: Origin) -> None:
        found = Reach(items, into_bounded=False, most=MOST_OBJECTS_IN_ITEMS)
        inner = [each for each in found.containers if not found.modules and length_of(each) <= 1]
        self.containers.add(inner)
        origin = dataclasses.replace(origin, holder=self.holders.get(container))
        self.holders.update({id(each): origin.holder for each in inner})
        count = len(self.stored)
        weights, model = models.parameters_in(found.modules), found.modules[:1]
        for tensor in found.tensors:
            for stored in self._blocks.count(tensor, origin):
                if id(tensor) in weights:
                    stored.keeps, stored.item = "models", class_name(found.modules[0])
                    stored.model = weakref.ref(model.pop()) if model else None
                self.stored.append(stored)
            if (node := graphs.node_of(tensor)) is not None and len(self.stored_graphs) < MOST_BLOCKS:
                self.stored_graphs.setdefault(node._sequence_nr(), origin)
        if len(self.stored) == count and items and not any(map(graphs.node_of, found.tensors)):
            size = objects.bytes_of(items, self.known)
            if size >= LEAST_OBJECT_BYTES or (origin.holder and origin.holder.kind == "hooks"):
                is_gone = self.watch_length(container, self.containers.length_of(container))
                self.stored.append(Stored(origin, is_gone, size, "cpu", "objects", class_name(items[0])))
        if len(self.stored) > count:
            self.added[origin.line][container] += added
        if origin.between_epochs or len(self.stored) == count:
            self.growing.pop(container, None)
        else:
            self.growing.setdefault(container, set()).add(origin.step)
