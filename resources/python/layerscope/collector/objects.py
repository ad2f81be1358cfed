"""Measures Python objects that are no tensors, and finds the containers that installed packages keep."""

from __future__ import annotations

import collections
import gc
import os
import sys
import types
from collections.abc import Container, Iterator
from typing import Any

import torch
from torch import nn

from . import reach, tracer
from .holders import Holder
from .storages import attributes_of, class_attribute, is_a

MOST_OBJECTS = 20_000
# Of a longer list only so many items are measured, and stand for the others.
SAMPLED_ITEMS = 64
NOT_ENTERED = (type, types.ModuleType, types.CodeType, types.FrameType, torch.Tensor, nn.Module, torch.optim.Optimizer)
GROWING = frozenset(map(id, (list, dict, set, collections.OrderedDict, collections.defaultdict, collections.deque)))
# Their own caches grow while a script warms up, and they have very many names.
PASSED_OVER = ("torch", "sympy", "mpmath", "numpy", "triton", "layerscope")


def measure_of(kind: type) -> Any:
    """The nearest __sizeof__ that is written in C."""
    methods = (class_attribute(base, "__dict__").get("__sizeof__") for base in class_attribute(kind, "__mro__"))
    return next(each for each in methods if type(each) is types.MethodDescriptorType)


def bytes_of(items: list[Any], known: Container[int]) -> int:
    """Of all that they lead to, but for the objects with those ids. Memory that C code keeps is mostly left out."""
    array = getattr(sys.modules.get("numpy"), "ndarray", ())
    measures: dict[int, Any] = {}
    waiting, seen, total = [(each, 1.0) for each in items], set(), 0.0
    for value, weight in waiting:
        kind = type(value)
        if id(value) in seen or id(value) in known or issubclass(kind, NOT_ENTERED):
            continue
        if kind is dict and "__spec__" in value:
            continue
        seen.add(id(value))
        if id(kind) not in measures:
            measures[id(kind)] = measure_of(kind)
        total += weight * measures[id(kind)](value)
        inner = [array.base.__get__(value)] if issubclass(kind, array) else gc.get_referents(value)  # type: ignore[union-attr]
        stride = max(1, len(inner) // SAMPLED_ITEMS) if issubclass(kind, (list, tuple, set)) else 1
        waiting += [(each, weight * stride) for each in inner[::stride][: max(0, MOST_OBJECTS - len(waiting))]]
    return int(total)


def containers_of_packages() -> Iterator[tuple[Any, str]]:
    """Those among the variables and the classes of installed packages, each with its full name."""
    standard = os.path.dirname(os.__file__) + os.sep
    for name, module in list(sys.modules.items()):
        variables = attributes_of(module)
        file = variables.get("__file__")
        if type(file) is not str or name.partition(".")[0] in PASSED_OVER or tracer.is_users_file(file):
            continue
        if file.startswith(standard) and "-packages" not in file:
            continue
        for key, value in list(variables.items()):
            if id(type(value)) in GROWING and key != "__builtins__":
                yield value, f"{name}.{key}"
            elif is_a(value, type) and (members := class_attribute(value, "__dict__")).get("__module__") == name:
                yield from ((it, f"{name}.{key}.{own}") for own, it in list(members.items()) if id(type(it)) in GROWING)


class PackageContainers:
    """Tells which of them have grown, as pyplot's table of open figures does."""

    def __init__(self) -> None:
        self.lengths: dict[int, int] = {}
        self.walks = 0

    def grown(self) -> list[tuple[Any, Holder]]:
        """Since the last call."""
        found = {id(each): (each, name) for each, name in containers_of_packages() if not reach.is_bounded(each)}
        self.walks += 1
        before, self.lengths = self.lengths, {key: len(each) for key, (each, _) in found.items()}
        return [
            (each, Holder(name, reach.base_of(each).__name__))
            for key, (each, name) in found.items()
            if self.lengths[key] > before.get(key, sys.maxsize)
        ]
