"""Finds what PyTorch declares of an operator. Where the profiler names no overload, the arguments tell it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from typing import Any

import torch

from .hooks import C

# What the profiler has recorded for an argument. It has nothing for a text, a device or a nested tensor.
TENSOR, TENSORS, NUMBER, NUMBERS, NOTHING = range(5)
NUMERIC_TYPES = ("IntType", "SymIntType", "FloatType", "BoolType", "SymBoolType", "NumberType", "ComplexType")


@dataclasses.dataclass
class Declaration:
    arguments: list[str]
    # How many tensors it returns. A list may hold any number.
    results: int = 0
    returns_list: bool = False
    # The places of the arguments that it writes to and returns.
    written: list[int] = dataclasses.field(default_factory=list)
    takes_tensor_first: bool = False
    composite: bool = False
    pointwise: bool = False
    view: bool = False
    in_place: bool = False
    written_in_python: bool = False


def schemas_of(name: str) -> list[Any]:
    namespace, _, rest = name.partition("::")
    return C._jit_get_schemas_for_operator(name) if namespace.isidentifier() and rest.isidentifier() else []


def kind_of(declared: Any) -> int:
    kind = declared.kind()
    if kind == "OptionalType":
        return kind_of(declared.getElementType())
    if kind == "ListType":
        return {TENSOR: TENSORS, NUMBER: NUMBERS}.get(kind_of(declared.getElementType()), NOTHING)
    return TENSOR if kind == "TensorType" else NUMBER if kind in NUMERIC_TYPES else NOTHING


def misfit(schema: Any, kinds: tuple[int, ...]) -> int:
    """0 if the last of the recorded arguments are just what the schema asks for."""
    total = 100 * max(0, len(schema.arguments) - len(kinds))
    for argument, kind in zip(reversed(schema.arguments), reversed(kinds)):
        if kind != kind_of(argument.type):
            total += 10 if kind != NOTHING else argument.type.kind() != "OptionalType"
    return total


def likeliest_schema(schemas: list[Any], kinds: tuple[int, ...], allocates: bool) -> Any:
    """The longest that fits. One that is given a place for its result does not allocate that."""

    def rank(schema: Any) -> tuple[int, ...]:
        wrong, has_out = misfit(schema, kinds), any(each.is_out for each in schema.arguments)
        return wrong // 10, operator_of(schema) is None, has_out and allocates, -len(schema.arguments), wrong

    return min(schemas, key=rank)


def operator_of(schema: Any) -> Any:
    """None for an operator of TorchScript alone."""
    namespace, _, name = schema.name.partition("::")
    with contextlib.suppress(AttributeError, RuntimeError):
        operator = getattr(getattr(getattr(torch.ops, namespace), name), schema.overload_name or "default")
        return operator if C._dispatch_has_kernel(operator.name()) else None
    return None


@functools.cache
def declaration_of(
    name: str, overload: str | None, kinds: tuple[int, ...] = (), allocates: bool = False
) -> Declaration:
    """`kinds` and `allocates` are needed only without an `overload`."""
    schemas = schemas_of(name)
    schema = likeliest_schema([each for each in schemas if each.overload_name == overload] or schemas, kinds, allocates)
    arguments, returned = schema.arguments, [kind_of(each.type) for each in schema.returns]
    declared = Declaration([each.name for each in arguments], returned.count(TENSOR), TENSORS in returned)
    declared.takes_tensor_first = bool(arguments) and arguments[0].type.kind() == "TensorType"
    aliases = [each.alias_info for each in schema.returns if each.alias_info]
    declared.written = [
        place
        for alias in aliases
        for place, argument in enumerate(arguments)
        if alias.is_write and argument.alias_info and argument.alias_info.before_set == alias.before_set
    ]
    if operator := operator_of(schema):
        has_kernel = functools.partial(C._dispatch_has_kernel_for_dispatch_key, operator.name())
        is_built_in = name.startswith("aten::")
        declared.view = any(not alias.is_write for alias in aliases) or torch.Tag.inplace_view in operator.tags
        declared.pointwise = torch.Tag.pointwise in operator.tags
        declared.in_place = schema.is_mutable and not declared.view
        declared.composite = is_built_in and has_kernel("CompositeImplicitAutograd") and not has_kernel("CPU")
        declared.written_in_python = not is_built_in and (
            name in torch._library.custom_ops.OPDEFS or ".py" in C._dispatch_dump(operator.name())
        )
    return declared
