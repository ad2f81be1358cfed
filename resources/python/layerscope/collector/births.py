"""Finds the operator that made the NaNs or infinities of a tensor, by following them from operator to operator.

The first infinity of a pass is often harmless, so only the one that has reached a given tensor counts.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from .storages import is_a, is_dispatched_in_python

# As the protocol's Birth.
Birth = dict[str, Any]
FINITE, INFINITE, NAN = range(3)
# The worst that an operator's arguments hold, and where that was made. An infinity that the code writes on purpose,
# as in a mask, was made nowhere.
State = tuple[int, "Birth | None"]


def floats_in(value: Any, depth: int = 0) -> list[torch.Tensor]:
    if is_a(value, torch.Tensor):
        is_plain = not is_dispatched_in_python(value) and value.layout is torch.strided and not value.is_nested
        is_real = is_plain and value.is_floating_point() and value.element_size() > 1 and not value.is_meta
        return (
            [value] if is_real and value.numel() and not torch._C._functorch.is_functorch_wrapped_tensor(value) else []
        )
    if depth < 3 and type(value) in (list, tuple, dict) or is_a(value, tuple) and depth < 3:
        items = value.values() if type(value) is dict else tuple.__iter__(value) if is_a(value, tuple) else value
        return [each for item in items for each in floats_in(item, depth + 1)]
    return []


def level_of(tensor: torch.Tensor) -> int:
    """It waits for the tensor's device."""
    low, high = (float(each) for each in torch.aminmax(tensor.detach()))
    return (
        NAN
        if math.isnan(low) or math.isnan(high)
        else FINITE
        if math.isfinite(low) and math.isfinite(high)
        else INFINITE
    )


def memory_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def has_infinite_number(arguments: Any) -> bool:
    return any(type(each) is float and math.isinf(each) for each in (*arguments[0], *arguments[1].values()))


class Births:
    def __init__(self) -> None:
        # By the address of a tensor's storage. No tensor is kept alive.
        self._origins: dict[int, Birth] = {}
        # Those in which some value stopped being finite, harmlessly or not.
        self.layers: set[str | None] = set()

    def state_of(self, value: Any) -> State:
        states = [(level, self._origins.get(memory_of(each))) for each in floats_in(value) if (level := level_of(each))]
        return max(states, key=lambda state: (state[0], state[1] is not None), default=(FINITE, None))

    def origin_of(self, value: Any) -> Birth | None:
        return self.state_of(value)[1]

    def note(self, arguments: Any, result: Any, place: Callable[[], Birth], before: State | None = None) -> None:
        """`arguments` are the positional and the named ones. `before` is their state, if the operator changes it."""
        for tensor in floats_in(result):
            level = level_of(tensor)
            if not level:
                if tensor.numel() * tensor.element_size() == tensor.untyped_storage().nbytes():
                    self._origins.pop(memory_of(tensor), None)
                continue
            before = before or self.state_of(arguments)
            given, origin = before
            if origin is None and (level == NAN or not (given or has_infinite_number(arguments))):
                origin = {**place(), "is_nan": level == NAN, "was_given": given == NAN}
                self.layers.add(origin["layer"])
            if origin is None:
                self._origins.pop(memory_of(tensor), None)
            else:
                self._origins[memory_of(tensor)] = origin
