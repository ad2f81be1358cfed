"""Copies a module or its inputs, down to whatever a forward pass may change.

copy.deepcopy would fail on a lock or on a tensor with a graph, copy a whole trainer, and leave closures with the
original. This shares what it cannot copy safely, and leaves it to a function what becomes of each tensor.
"""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import functools
import types
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..collector.models import PARALLEL
from ..collector.storages import attributes_of, is_a

# The keys and attributes that lead to a value.
Path = tuple[Any, ...]

PLAIN = {type(None), bool, int, float, str, bytes, torch.dtype, torch.device, torch.Size}
SHARED = (type, types.ModuleType, torch.optim.Optimizer, torch.utils.data.DataLoader, torch.utils.data.Dataset)
# A larger container is a vocabulary or a history, so its items are shared.
MOST_ITEMS = 10_000


def wrapped_in(module: Any) -> nn.Module | None:
    """The module inside DDP, DataParallel or torch.compile."""
    children = attributes_of(module).get("_modules")
    inner = children.get("module" if is_a(module, PARALLEL) else "_orig_mod") if isinstance(children, dict) else None
    return inner if is_a(inner, nn.Module) else None


def is_plain_object(value: Any) -> bool:
    """All of its state is in its attributes, and it holds nothing that a copy of it would close."""
    kind: Any = type(value)
    has_slots = any(vars(each).get("__slots__") for each in kind.__mro__)
    is_ordinary = kind.__new__ is object.__new__ or kind is types.SimpleNamespace
    return is_ordinary and not has_slots and not hasattr(kind, "__del__") and bool(attributes_of(value))


class Copier:
    def __init__(
        self, convert: Callable[[Tensor, Path], Any], object_depth: int, known: dict[int, Any] | None = None
    ) -> None:
        """It follows `object_depth` objects in a row that are no modules. `known` has replacements, by id."""
        self._convert, self._object_depth = convert, object_depth
        self._copies = dict(known or {})
        self._originals: list[Any] = []  # so that no id is used twice
        self.was_compiled = False

    def copy(self, value: Any, path: Path = (), depth: int = 0) -> Any:
        if type(value) in PLAIN:
            return value
        if id(value) not in self._copies:
            self._keep(value, self._make(value, path, depth))
        return self._copies[id(value)]

    def _keep(self, original: Any, made: Any) -> Any:
        """A copy is kept before it is filled in, since it may lead back to itself."""
        self._originals.append(original)
        self._copies[id(original)] = made
        return made

    def _make(self, value: Any, path: Path, depth: int) -> Any:
        if type(value) in (dict, collections.OrderedDict, set) and not value:  # each module has a dozen, for hooks
            return type(value)()
        if is_a(value, Tensor):
            return self._convert(value, path)
        if is_a(value, nn.Module):
            return self._module(value, path)
        if is_a(value, (dict, list, collections.deque, set)):
            return self._container(value, path, depth)
        if is_a(value, tuple):
            items = [self.copy(item, (*path, place), depth) for place, item in enumerate(value)]
            is_same = all(new is old for new, old in zip(items, value))
            return value if is_same else tuple.__new__(type(value), items) if is_python_tuple(value) else tuple(items)
        if is_a(value, (types.MethodType, types.FunctionType, functools.partial, weakref.ref)):
            return self._callable(value, path, depth)
        if is_a(value, torch.Generator):
            return torch.Generator(value.device).set_state(value.get_state())
        return value if is_a(value, SHARED) or depth >= self._object_depth else self._object(value, path, depth + 1)

    def _module(self, module: Any, path: Path) -> Any:
        if (inner := wrapped_in(module)) is not None:
            self.was_compiled |= not is_a(module, PARALLEL)
            return self.copy(inner, path)
        if is_a(module, torch.jit.ScriptModule):  # its state is in C++
            return copy.deepcopy(module)._apply(lambda tensor: self._convert(tensor, path).detach())
        made = self._keep(module, object.__new__(type(module)))
        own = dict(attributes_of(module))
        self.was_compiled |= own.pop("_compiled_call_impl", None) is not None
        if is_a(module, torch.fx.GraphModule):  # an export's module refuses both
            own = {name: value for name, value in own.items() if name not in ("train", "eval")}
        attributes_of(made).update({name: self.copy(value, (*path, name)) for name, value in own.items()})
        return made

    def _container(self, value: Any, path: Path, depth: int) -> Any:
        try:
            made = self._keep(value, copy.copy(value))
            if len(value) <= MOST_ITEMS and not is_a(value, set):
                for key, item in list(value.items() if is_a(value, dict) else enumerate(value)):
                    if (new := self.copy(item, (*path, key), depth)) is not item:
                        made[key] = new
        except (TypeError, AttributeError, KeyError):  # it is read-only, so the model cannot change it either
            return value
        return made

    def _callable(self, value: Any, path: Path, depth: int) -> Any:
        """So that it leads to the copies."""
        if is_a(value, weakref.ref):
            referent = value()
            is_ours = is_a(referent, (nn.Module, Tensor, dict)) and type(value) is weakref.ref
            return weakref.ref(self.copy(referent, path, depth)) if is_ours else value
        if is_a(value, types.MethodType):
            return types.MethodType(self.copy(value.__func__, path, depth), self.copy(value.__self__, path, depth))
        if is_a(value, functools.partial):
            function, arguments, keywords = self.copy((value.func, value.args, value.keywords), path, depth)
            made: Any = functools.partial(function, *arguments, **keywords)
            vars(made).update(self.copy(vars(value), path, depth))
            return made
        compiled = vars(value).get("_torchdynamo_orig_callable")
        if compiled is not None and "get_compiler_config" in vars(value):
            self.was_compiled = True
            return self.copy(compiled, path, depth)
        if not (value.__closure__ or value.__defaults__) or depth >= self._object_depth:
            return value
        cells = tuple(types.CellType() for _ in value.__closure__ or ())
        made = self._keep(value, types.FunctionType(value.__code__, value.__globals__, value.__name__, None, cells))
        for cell, original in zip(cells, value.__closure__ or ()):
            with contextlib.suppress(ValueError):  # it is empty
                cell.cell_contents = self.copy(original.cell_contents, path, depth + 1)
        made.__defaults__, made.__kwdefaults__ = self.copy(value.__defaults__, path, depth + 1), value.__kwdefaults__
        vars(made).update(vars(value))
        return made

    def _object(self, value: Any, path: Path, depth: int) -> Any:
        if is_plain_object(value):
            kind: Any = type(value)
            made = self._keep(value, kind.__new__(kind))
            own = list(attributes_of(value).items())
            attributes_of(made).update({name: self.copy(item, (*path, name), depth) for name, item in own})
            return made
        if dataclasses.is_dataclass(type(value)):  # with slots
            made = self._keep(value, copy.copy(value))
            for name in (field.name for field in dataclasses.fields(value)):
                object.__setattr__(made, name, self.copy(getattr(value, name), (*path, name), depth))
            return made
        return value


def is_python_tuple(value: Any) -> bool:
    """Unlike those that operators return."""
    return type(value) is tuple or hasattr(type(value), "_make")
