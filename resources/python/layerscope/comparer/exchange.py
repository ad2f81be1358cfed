"""Passes in which the two sides hand each other the tensors that go from one layer to another.

The two models need not have the same operators, so this is how the layers of another implementation are swapped.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import measures, operators
from .lockstep import Lockstep, Offer, Offering
from .operators import Arguments, Traits
from .passes import Call, Pass, settings_in
from .side import Side
from .survey import worse_of

MOST_LISTED_OPERATORS = 200


@dataclasses.dataclass
class Reading:
    """What one call has read from other layers so far."""

    memories: set[tuple[int, Call]] = dataclasses.field(default_factory=set)
    counts: collections.Counter[Call] = dataclasses.field(default_factory=collections.Counter)


class Crossings(Pass):
    """Offers each tensor as a layer first reads it from another. It lists the operators of the layer `listed`."""

    def __init__(self, side: Side, offer: Offering, widens: bool = False, listed: str | None = None) -> None:
        super().__init__(side, widens)
        self._offer = offer
        self._makers: dict[int, Call] = {}
        self._readings: dict[Call, Reading] = collections.defaultdict(Reading)
        self._listed = listed
        self.operators: list[dict[str, Any]] = []

    def operate(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        given = operators.reals_in(arguments)
        for tensor in given:
            self._read(tensor)
        result = super().operate(operator, traits, arguments)
        passed_on = set() if traits.written else {measures.memory_of(each) for each in given}
        made = {measures.memory_of(each) for each in operators.reals_in(result)} - passed_on
        self._makers.update(dict.fromkeys(made, self.call))
        is_listed = self.call.key == (self._listed, 0) and len(self.operators) < MOST_LISTED_OPERATORS
        if is_listed and made and not traits.is_view and traits.name != "aten::to":
            self.operators.append({**self.place_of(traits), "settings": repr(settings_in(arguments))})
        return result

    def _read(self, tensor: Tensor) -> None:
        memory, reader = measures.memory_of(tensor), self.call
        maker = self._makers.get(memory, reader)
        if maker is reader or (memory, maker) in (reading := self._readings[reader]).memories:
            return
        # A layer's first input is known by that alone, so that it is met even where another layer has made it.
        is_first = not reading.memories and not reader.has_callees
        reading.memories.add((memory, maker))
        reading.counts[maker] += 1
        key = (reader.key,) if is_first else (reader.key, maker.key, reading.counts[maker])
        self._offer(Offer(key, tensor, maker.path))

    def leaving(self, call: Call) -> None:
        self._readings.pop(call, None)

    def finished(self, outputs: list[Tensor]) -> None:
        for place, tensor in enumerate(outputs):
            if measures.is_real(tensor) and (maker := self._makers.get(measures.memory_of(tensor))):
                self._offer(Offer(place, tensor, maker.path))


def enclosing_layer(one: str, other: str) -> str:
    return ".".join(os.path.commonprefix([one.split("."), other.split(".")]))


class Exchange:
    """Both sides go on with one value: the reference's if the layer that made it is exact, and else the candidate's."""

    def __init__(self, lockstep: Lockstep, is_exact: Callable[[str], bool]) -> None:
        self._lockstep, self._is_exact = lockstep, is_exact
        # How far each layer's results were apart, although its inputs were the same.
        self.own_errors: dict[str, float] = {}
        # The layers whose inputs could not be made the same, since the candidate's type does not hold them.
        self._unequal: set[str] = set()
        # The outputs that could not be handed over for that reason, by their place.
        self.outputs: dict[int, Tensor] = {}

    def take(self, ours: Offer) -> None:
        theirs = self._lockstep.meet(ours.key)
        if not theirs or theirs.tensor.shape != ours.tensor.shape:
            return
        maker = enclosing_layer(ours.maker, theirs.maker)
        if maker not in self._unequal:
            error = measures.error_of(ours.tensor, theirs.tensor)
            self.own_errors[maker] = worse_of(self.own_errors.get(maker, 0.0), error)
        source, target = (theirs.tensor, ours.tensor) if self._is_exact(maker) else (ours.tensor, theirs.tensor)
        if not measures.fits(source, target.dtype):
            if isinstance(ours.key, tuple):
                self._unequal.add(ours.key[0][0])
            elif isinstance(ours.key, int):
                self.outputs[ours.key] = source
        limit = torch.finfo(target.dtype).max
        with contextlib.suppress(RuntimeError):  # an expanded tensor cannot be written to
            target.copy_(
                source if target.dtype is source.dtype or not self._is_exact(maker) else clamped(source, limit)
            )


def clamped(tensor: Tensor, limit: float) -> Tensor:
    """A mask stays one."""
    return (
        tensor if limit >= torch.finfo(tensor.dtype).max else tensor.where(tensor.isinf(), tensor.clamp(-limit, limit))
    )
