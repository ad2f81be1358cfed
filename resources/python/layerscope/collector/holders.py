"""Names the variable, attribute, container or cache that keeps an object, as the script's own code spells it."""

from __future__ import annotations

import collections
import dataclasses
import dis
import functools
import os
import re
import types
from collections.abc import Iterator
from typing import Any

from torch import nn

from . import tracer
from .reach import Reach, base_of
from .storages import attributes_of, class_attribute, is_a

CACHE: Any = type(functools.lru_cache(len))
# The dicts in which a module keeps what its code reads as attributes.
MODULE_TABLES = ("_parameters", "_buffers", "_modules")
PLAIN_KEY = re.compile(r"[\w/ .-]{1,24}")


@dataclasses.dataclass(frozen=True)
class Holder:
    name: str
    # "list", "dict", "set", "deque", "hooks", "lru_cache", "buffer", "attribute" or "variable".
    kind: str
    # The class of the object whose attribute it is, and its name from there on, such as ".outputs".
    owner: type | None = None
    attribute: str = ""
    # The decorator of a cache, which is the line to change whichever line fills it.
    line: tracer.Line | None = None

    @property
    def word(self) -> str:
        """The last name in it."""
        return re.sub(r"\[.*?\]", "", self.name).rpartition(".")[2]

    def name_at(self, line: tracer.Line) -> str:
        methods = methods_of(self.owner) if self.owner else ()
        is_inside = any(file == line[0] and line[1] in lines for _, file, lines in methods)
        return "self" + self.attribute if is_inside else self.name


def file_of(code: types.CodeType) -> str:
    return code.co_filename if code.co_filename.startswith("<") else os.path.abspath(code.co_filename)


def methods_of(kind: type) -> Iterator[tuple[str, str, range]]:
    """The name, the file and the lines of each that the user has written."""
    for base in class_attribute(kind, "__mro__"):
        for name, method in list(class_attribute(base, "__dict__").items()):
            while type(method) is types.FunctionType and "__wrapped__" in vars(method):
                method = vars(method)["__wrapped__"]
            if type(method) is types.FunctionType and tracer.is_users_file((code := method.__code__).co_filename):
                last = max(line or 0 for _, line in dis.findlinestarts(code))
                yield name, file_of(code), range(code.co_firstlineno, last + 1)


def key_of(table: Any, value: Any) -> Any:
    return next((key for key, each in list(dict.items(table)) if each is value), None)


def is_namespace(value: Any) -> bool:
    return is_a(value, dict) and dict.__contains__(value, "__spec__")


def tables_of(value: Any) -> list[Any]:
    """The dicts whose keys are its attributes."""
    if is_a(value, type):
        return [dict(class_attribute(value, "__dict__"))]
    own = attributes_of(value)
    return [own, *filter(None, map(own.get, MODULE_TABLES if is_a(value, nn.Module) else ()))]


def function_name(function: Any) -> str:
    name = function.__qualname__ if type(function) is types.FunctionType else "a function"
    return name.rpartition("<locals>.")[2]


def holder_of_cache(cache: Any) -> Holder:
    function = attributes_of(cache).get("__wrapped__")
    code = function.__code__ if type(function) is types.FunctionType else None
    line = (file_of(code), code.co_firstlineno) if code and tracer.is_users_file(code.co_filename) else None
    return Holder(function_name(function), "lru_cache", line=line)


def name_inside(function: types.FunctionType, inner: list[Any]) -> str:
    """Of the variable of its closure, or the default argument, that is among these objects."""
    code, ids = function.__code__, set(map(id, inner))
    arguments = code.co_varnames[: code.co_argcount][::-1]
    named = [*zip(code.co_freevars, function.__closure__ or ()), *zip(arguments, (function.__defaults__ or ())[::-1])]
    return next((name for name, value in named if id(value) in ids), function_name(function))


def subscript(container: Any, item: Any) -> str:
    key = key_of(container, item) if is_a(container, dict) else None
    return f"[{key!r}]" if type(key) is str and PLAIN_KEY.fullmatch(key) else "[…]"


def holder_of(found: Reach, value: Any) -> Holder | None:
    """`value` is the container or the tensor itself. None if the walk has not met it."""
    path = found.path_to(value)
    if not path:
        return None
    name = found.root_names.get(id(path[0]), "")
    owner: Any = None
    attribute, kind, place = "", "variable", 0
    while place + 1 < len(path):
        parent, child = path[place], path[place + 1]
        place += 1
        if type(parent) is CACHE:
            return holder_of_cache(parent)
        if is_namespace(parent):
            name, owner, attribute, kind = str(key_of(parent, child)), None, "", "variable"
        elif type(parent) is types.FunctionType and not is_namespace(child):
            name, owner, attribute, kind = name_inside(parent, path[place : place + 2]), None, "", "variable"
            place += place + 1 < len(path)
        elif base_of(parent) and attributes_of(parent) is not child:
            name, attribute = name + subscript(parent, child), attribute + subscript(parent, child)
        elif is_a(child, type):
            name, owner, attribute = class_attribute(child, "__name__"), None, ""
        elif type(parent) is not types.CellType:
            tables = tables_of(parent)
            if any(child is table for table in tables) and place + 1 < len(path):
                place += 1
            key = next((key for table in tables if type(key := key_of(table, path[place])) is str), "")
            owner = parent if is_a(parent, type) else type(parent)
            attribute = f"[{key}]" if key.isdigit() else f".{key}" if key else ""
            is_buffer = is_a(parent, nn.Module) and key in (attributes_of(parent).get("_buffers") or ())
            kind = "buffer" if is_buffer else "attribute"
            is_unnamed = not name or name == "self" or "[…]" in name
            name = (class_attribute(owner, "__name__") if is_unnamed else name) + attribute
    if base := base_of(value):
        kind = "hooks" if name.endswith("_hooks") else "deque" if base is collections.deque else base.__name__
    return Holder(name, kind, owner, attribute) if name else None


def container_of(found: Reach, value: Any) -> Any:
    """What a cache holds of it, or else the outermost container on the way to it that is no table of attributes."""
    path = found.path_to(value)
    tables = {id(table) for each in path if not is_a(each, type) for table in tables_of(each)}
    inner = [each for each in path[:-1] if base_of(each) and id(each) not in tables and not is_namespace(each)]
    cached = [after for before, after in zip(path, path[1:]) if type(before) is CACHE]
    growing = [each for each in inner if not is_a(each, tuple)]
    return cached[0] if cached else growing[0] if growing else None
