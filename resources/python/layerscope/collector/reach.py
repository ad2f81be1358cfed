"""Finds the tensors, modules, optimizers and containers that the script's variables lead to.

It starts from the running frames and the user's modules, and stops after a fixed number of objects, so its cost does
not depend on the size of the heap. It runs none of the script's code. Unlike gc.get_objects(), it never meets an object
that another thread is still building.
"""

from __future__ import annotations

import collections
import contextlib
import gc
import itertools
import sys
import types
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from . import tracer
from .storages import attributes_of, class_attribute, is_a

MOST_OBJECTS = 100_000
# Of a long container the newest items come first, since a leak is at its end. Earlier ones wait until all else is seen.
NEWEST_ITEMS = 8
MOST_ITEMS = 20_000
# A dict up to this size may be the attributes of an object, so all of it comes first.
MOST_ATTRIBUTES = 200
CONTAINERS = (list, dict, collections.deque, set, tuple)
PLAIN_TYPES = frozenset(map(id, (int, float, bool, str, bytes, type(None), types.CodeType, types.FrameType)))
# In these a module keeps its hooks. They are nearly always empty, and they are most of a model's objects.
HOOKS = collections.OrderedDict


def base_of(container: Any) -> Any:
    """The built-in class, whose methods no subclass can have changed; None for what is no container."""
    kind = type(container)
    return next((base for base in CONTAINERS if issubclass(kind, base)), None) if issubclass(kind, CONTAINERS) else None


def newest_items(container: Any, count: int) -> list[Any]:
    """The newest first. Of a dict, both the values and the keys."""
    base = base_of(container)
    with contextlib.suppress(RuntimeError):  # another thread has changed it
        if base is dict:
            values, keys = reversed(dict.values(container)), dict.__reversed__(container)
            return [*itertools.islice(values, count), *itertools.islice(keys, count)]
        if base is tuple:
            return list(tuple.__getitem__(container, slice(None, -count - 1, -1)))
        return list(itertools.islice(set.__iter__(container) if base is set else base.__reversed__(container), count))
    return []


def is_users_namespace(namespace: dict[str, Any]) -> bool:
    file = dict.get(namespace, "__file__")
    return tracer.is_users_file(file) if type(file) is str else dict.get(namespace, "__name__") == "__main__"


def is_bounded(container: Any) -> bool:
    return is_a(container, collections.deque) and collections.deque.maxlen.__get__(container) is not None


def roots_from(frames: Iterable[types.FrameType]) -> tuple[list[Any], dict[int, str]]:
    """Also the names of those that are variables of the user's, by their ids. The outermost function's count."""
    roots: list[Any] = []
    names: dict[int, str] = {}
    for frame in frames:
        if not frame.f_code.co_filename.startswith(tracer.PACKAGE):
            if frame.f_code.co_name != "<module>":
                variables = dict(frame.f_locals)
                tracer.forget_locals(frame)
                roots += variables.values()
                if tracer.is_users_file(frame.f_code.co_filename):
                    names.update({id(value): name for name, value in variables.items()})
            roots.append(frame.f_globals)
            if is_users_namespace(frame.f_globals):
                names.update({id(value): name for name, value in list(frame.f_globals.items())})
    return roots, names


def running_frames() -> list[types.FrameType]:
    frames, frame = [], sys._getframe().f_back
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


class Reach:
    """It holds what it has found, so it must not outlive the event in which it was made."""

    def __init__(self, roots: list[Any], into_bounded: bool = True, most: int = MOST_OBJECTS) -> None:
        """Without `into_bounded`, what only a deque of limited length holds is left out.

        A walk with a smaller `most` is of a few items, so it stays out of the modules and classes that they belong to.
        """
        self._into_globals = most == MOST_OBJECTS
        self.tensors: list[torch.Tensor] = []
        self.modules: list[nn.Module] = []
        self.optimizers: list[Any] = []
        self.arrays: list[Any] = []
        self.root_names: dict[int, str] = {}
        # All that it has met, and what first led to each, by id.
        self.seen: dict[int, Any] = {}
        self._parents: dict[int, Any] = {}
        # Those that can grow, the nearest first.
        self.containers: list[Any] = []
        self._into_bounded = into_bounded
        self._array = getattr(sys.modules.get("numpy"), "ndarray", ())
        self._later: collections.deque[Any] = collections.deque()
        self._room = most
        self._walk(roots)

    @classmethod
    def of_script(cls, frames: Iterable[types.FrameType] = (), into_bounded: bool = True) -> Reach:
        """`frames` are those that have ended, but that an exception still holds."""
        roots, names = roots_from([*frames, *running_frames()])
        found = cls(roots, into_bounded)
        found.root_names = names
        return found

    def path_to(self, value: Any) -> list[Any]:
        """From a root to the value itself; empty if the walk has not met it."""
        path = [value] if id(value) in self.seen else []
        while path and (parent := self._parents[id(path[-1])]) is not None:
            path.append(parent)
        return path[::-1]

    def _walk(self, roots: list[Any]) -> None:
        seen, parents = self.seen, self._parents
        # Each is an object with those that it leads to.
        waiting: collections.deque[tuple[Any, list[Any]]] = collections.deque([(None, roots)])
        while (waiting or self._later) and self._room > 0:
            if waiting:
                parent, values = waiting.popleft()
            else:
                parent = self._later.popleft()
                values = newest_items(parent, min(MOST_ITEMS, self._room))
                self._room -= len(values) // 8
            for value in values:
                if id(type(value)) not in PLAIN_TYPES and id(value) not in seen and self._room > 0:
                    seen[id(value)], parents[id(value)] = value, parent
                    self._room -= 1
                    if inner := self._visit(value):
                        waiting.append((value, inner))

    def _visit(self, value: Any) -> list[Any]:
        """Returns what it leads to."""
        kind = type(value)
        if issubclass(kind, torch.Tensor):
            self.tensors.append(value)
            return []
        if issubclass(kind, CONTAINERS):
            return self._visit_container(value)
        if issubclass(kind, self._array):  # from Tensor.numpy(), it keeps the tensor
            self.arrays.append(value)
            return [self._array.base.__get__(value)]  # type: ignore[union-attr]
        if issubclass(kind, type):
            name = class_attribute(value, "__dict__").get("__module__")
            module = sys.modules.get(name) if self._into_globals and type(name) is str else None
            return (
                list(class_attribute(value, "__dict__").values())
                if module and is_users_namespace(attributes_of(module))
                else []
            )
        if issubclass(kind, nn.Module):
            self.modules.append(value)
            return [kind, *(each for each in list(attributes_of(value).values()) if type(each) is not HOOKS or each)]
        if issubclass(kind, torch.optim.Optimizer):
            self.optimizers.append(value)
        return gc.get_referents(value)[:MOST_ITEMS] if gc.is_tracked(value) else []

    def _visit_container(self, container: Any) -> list[Any]:
        base = base_of(container)
        length, count = base.__len__(container), NEWEST_ITEMS
        if base is dict and dict.__contains__(container, "__spec__"):  # the variables of a Python module
            if not self._into_globals or not is_users_namespace(container):
                return []
            count = MOST_ITEMS
        elif is_bounded(container) and not self._into_bounded:
            return []
        elif base is not tuple:
            self.containers.append(container)
        if base is dict and length <= MOST_ATTRIBUTES:
            count = length
        if length > count:
            self._later.append(container)
        return newest_items(container, count) + ([] if type(container) is base else [attributes_of(container)])
