"""Numbers the script's optimizers, and tells which of them ends a step."""

from __future__ import annotations

import weakref
from typing import Any

import torch

from .storages import is_a

# A script may make a new optimizer in every step.
MOST_NUMBERED = 16


class Optimizers:
    def __init__(self) -> None:
        # Of those that have stepped, in the order of their first steps.
        self.names: list[str] = []
        self._numbers: dict[tuple[str, int], int] = {}
        self._alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        # Whether the script has made one, which it may be long before the first step.
        self.are_made = False
        self._last_of_step = 0
        self._in_step: set[int] = set()

    def remember(self, optimizer: Any) -> None:
        self._alive[id(optimizer)] = optimizer

    def number_of(self, optimizer: Any) -> int:
        """One that is made anew for the same parameters keeps its number."""
        first = next((each for group in optimizer.param_groups for each in group["params"]), None)
        key = (type(optimizer).__name__, id(first))
        if key not in self._numbers and len(self.names) < MOST_NUMBERED:
            self._last_of_step = self._numbers[key] = len(self.names)
            self.names.append(key[0])
        self.remember(optimizer)
        return self._numbers.get(key, MOST_NUMBERED - 1)

    def takes_over(self, number: int) -> bool:
        """Whether it has the parameters of an earlier one, as L-BFGS after Adam does."""
        firsts = [first for _, first in self._numbers]
        return number < len(firsts) and firsts[number] in firsts[:number]

    def ends_step(self, number: int) -> bool:
        """The newest optimizer does, as a GAN's second. One that steps twice before it takes over that part."""
        if number in self._in_step:
            self._last_of_step = number
        self._in_step.add(number)
        if number == self._last_of_step:
            self._in_step.clear()
        return number == self._last_of_step

    def alive(self) -> list[Any]:
        return list(self._alive.values())

    def parameters(self) -> list[torch.Tensor]:
        return [each for optimizer in self.alive() for group in optimizer.param_groups for each in group["params"]]

    def gradients(self) -> list[torch.Tensor]:
        return [each.grad for each in self.parameters() if each.is_leaf and each.grad is not None]

    def state(self) -> list[torch.Tensor]:
        states = [each for optimizer in self.alive() for each in optimizer.state.values() if isinstance(each, dict)]
        values = [value for state in states for value in state.values()]
        values += [item for value in values if isinstance(value, list) for item in value]  # as L-BFGS has
        return [value for value in values if is_a(value, torch.Tensor)]


def changes_of(optimizer: Any) -> int:
    """Rises whenever it steps, if its last weights have a gradient."""
    last = [each for group in optimizer.param_groups[-1:] for each in group["params"][-4:]]
    return sum([each._version for each in last if not each.is_inference()])
