"""Numbers the passes over data loaders, tells which of them feeds training, and tells the size of a batch.

It calls nothing of the script's: even a sampler's __len__ may draw random numbers.
"""

from __future__ import annotations

import collections
import dis
import inspect
import math
import sys
import weakref
from types import FrameType
from typing import Any

import torch

from . import tracer
from .storages import attributes_of, class_attribute, is_a, shape_of

FOR_ITER = dis.opmap["FOR_ITER"]
MOST_PARTS = 4096


class Pass:
    def __init__(self, number: int, loader: Any) -> None:
        self.number = number
        self.loader = weakref.ref(loader)
        self.batch_size = batch_size_of(loader)
        workers = attributes_of(loader).get("num_workers")
        self.workers = workers if type(workers) is int else 0
        self.batches = 0
        self.exhausted = False
        # The script has dropped its iterator, as after `break`.
        self.is_left = False
        # The `for` statement that goes over it; None if its batches are drawn one by one, as with next().
        self.loop: tuple[int, int] | None = None
        # How often a module had been called before its first batch.
        self.calls_before = 0
        # The number of the newest pass that had begun when this one was last asked for a batch.
        self.newest_at_fetch = 0
        # The pass that it is zipped to, as a second loader.
        self.lead: Pass | None = None

    @property
    def is_open(self) -> bool:
        return not (self.exhausted or self.is_left)

    def leave(self, _iterator: Any = None) -> None:
        self.is_left = True


def batch_size_of(loader: Any) -> int | None:
    own = attributes_of(loader)
    sizes = (own.get("batch_size"), attributes_of(own.get("batch_sampler")).get("batch_size"))
    return next((size for size in sizes if type(size) is int and size > 0), None)


def running_loop() -> tuple[int, int] | None:
    """The user's `for` statement that asks for a batch, if it is one. One in a generator only passes batches on."""
    frame: FrameType | None = sys._getframe()
    while frame and not tracer.is_users_file(frame.f_code.co_filename):
        frame = frame.f_back
    if not frame or frame.f_code.co_flags & inspect.CO_GENERATOR or frame.f_code.co_code[frame.f_lasti] != FOR_ITER:
        return None
    return id(frame.f_code), frame.f_lasti


class Passes:
    def __init__(self) -> None:
        self._count = 0
        # By the id of the iterator, since a subclass may have its own idea of equality.
        self._by_iterator: dict[int, tuple[Pass, Any]] = {}
        # The loader whose length the script itself has last found to be 1.
        self._single_batch: int | None = None
        # The passes of the last fetches since training, and a loader that has been drawn from just before the main one.
        self._fetched: collections.deque[Pass] = collections.deque(maxlen=3)
        self._second: weakref.ref[Any] | None = None
        self.latest: Pass | None = None
        self.training: Pass | None = None

    def length_told(self, loader: Any, length: Any) -> None:
        if type(length) is int and length == 1:
            self._single_batch = id(loader)

    def begin(self, loader: Any) -> Pass:
        """A script that calls next(iter(loader)) for each step makes one long pass of it."""
        last = self.training
        is_taken_up = last and last.loader() is loader and last.batches == 1 and not last.exhausted
        if not last or not is_taken_up or id(loader) == self._single_batch:
            self._count += 1
            return Pass(self._count, loader)
        last.batches, last.is_left = 0, False
        return last

    def add(self, iterator: Any, begun: Pass) -> None:
        key = id(iterator)

        def forget(_reference: Any) -> None:
            self._by_iterator.pop(key, None)
            begun.leave()

        self._by_iterator[key] = (begun, weakref.ref(iterator, forget))

    def of(self, iterator: Any) -> Pass | None:
        return self._by_iterator.get(id(iterator), (None,))[0]

    def is_training_loader(self, current: Pass) -> bool:
        return self.training is not None and current.loader() is self.training.loader()

    def renumber(self, current: Pass) -> None:
        self._count += 1
        current.number, current.batches = self._count, 0

    def note_fetch(self, current: Pass) -> None:
        current.newest_at_fetch = self._count
        self._fetched.append(current)

    def is_known_as_second(self, current: Pass) -> bool:
        is_drawn = not current.loop and not self.is_training_loader(current)
        return is_drawn and self._second is not None and current.loader() is self._second()

    def may_accompany(self, current: Pass) -> bool:
        first = self.latest
        is_other = first is not None and first.loader() is not current.loader() and not self.is_training_loader(current)
        return is_other and first is not None and first.is_open

    def accompanies(self, current: Pass) -> bool:
        """Whether it is a second loader, given that it is asked while the latest one's batch waits to be trained on."""
        first = self.latest
        if not first or not self.may_accompany(current):
            return False
        if first.loop:
            return current.loop in (None, first.loop)
        # Otherwise the batch may be one that the script has only looked at, before it set its training up.
        return not current.loop and (self.is_training_loader(first) or current.number <= first.newest_at_fetch)

    def note_trained(self, module_calls: int) -> None:
        """A backward pass or an optimizer's step has followed the latest fetch."""
        latest, training = self.latest, self.training
        if latest and latest is not training and not self.is_training_loader(latest):
            # The script may draw from a second loader in the middle of a step.
            is_second = training and training.is_open and training.loop and not latest.loop
            was_run = module_calls > latest.calls_before or (training and latest.batches > 1)
            was_validation = was_run and not latest.is_open and (latest.exhausted or latest.batches > 1)
            self.latest = training if is_second or was_validation else latest
        self.training = self.latest
        if len(self._fetched) == 2:
            first, last = self._fetched
            if last is self.training and last.loop and first.is_open and not self.is_training_loader(first):
                self._second = first.loader
        self._fetched.clear()


def size_of(batch: Any, full_size: int | None) -> tuple[int, int]:
    """Its samples, and the elements of its tensors. `full_size` is the loader's batch size, if it has one."""
    parts = parts_of(batch)
    shapes = shapes_in([batch] if parts is None else parts)
    if parts is not None and len(shapes) == len(parts) and all([shape[0] == full_size for shape in shapes]):
        return full_size or 0, sum(map(math.prod, shapes))  # the usual batch, and this runs in every step
    groups = [(part, items) for part in parts or () if (items := parts_of(part)) is not None]
    inner = [shape for _, items in groups for shape in shapes_in(items)]
    elements = sum(map(math.prod, shapes + inner))
    # The likeliest first: the tensor with most dimensions, a list with an item for each sample, a tensor in a dict.
    counts = [shape[0] for shape in sorted(shapes, key=lambda shape: -len(shape))]
    counts += [len(items) for part, items in groups if is_a(part, (list, tuple))]
    counts += [shape[0] for shape in inner[:1]]
    if full_size and (not counts or full_size in counts or counts[0] > full_size):
        return full_size, elements
    return (counts[0] if counts else 0), elements


def shapes_in(parts: list[Any]) -> list[tuple[int, ...]]:
    """Of the tensors that have any dimension."""
    return [shape for part in parts if is_a(part, torch.Tensor) and (shape := shape_of(part))]


def items_of(value: Any) -> list[tuple[Any, Any]] | None:
    """The keys and values of a list, a tuple or a dict, as the built-in class has them; None for anything else."""
    if collections.UserDict in class_attribute(type(value), "__mro__"):  # as a tokenizer's batch is
        value = attributes_of(value).get("data")
    if is_a(value, dict):
        return list(dict.items(value))[:MOST_PARTS]
    base: Any = list if is_a(value, list) else tuple if is_a(value, tuple) else None
    return base and list(enumerate(base.__getitem__(value, slice(MOST_PARTS))))


def parts_of(batch: Any) -> list[Any] | None:
    if type(batch) is list or type(batch) is tuple:
        return list(batch[:MOST_PARTS])
    items = items_of(batch)
    return None if items is None else [value for _, value in items]
