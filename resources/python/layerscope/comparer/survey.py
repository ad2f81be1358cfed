"""Passes that take each layer's output and change nothing. A layer's output is the last real tensor that it makes."""

from __future__ import annotations

import collections
import math
from typing import Any

from torch import Tensor

from ..collector.births import Births
from ..collector.models import dtype_name
from . import measures, operators
from .lockstep import Lockstep, Offer, Offering
from .operators import Arguments, Traits
from .passes import Call, Pass
from .side import Side


class Outputs(Pass):
    """Offers the output of each call, and notes which layers compute and where values stop being finite."""

    def __init__(self, side: Side, offer: Offering, widens: bool = False, finds_births: bool = False) -> None:
        super().__init__(side, widens)
        self._offer = offer
        self._last: dict[Call, Tensor] = {}
        self.births = Births() if finds_births else None
        # Those with operators of their own, in the order of the first.
        self.computing: dict[str, None] = {}
        self.makers: dict[int, str] = {}
        self.origin: dict[str, Any] | None = None

    def operate(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        is_watched = self.births is not None and not traits.is_view and not traits.is_blank
        before = self.births.state_of(arguments) if self.births and is_watched and traits.written else None
        result = super().operate(operator, traits, arguments)
        made = operators.reals_in(result)[:1]
        if made and not traits.is_blank and (made[0].numel() > 1 or self.call not in self._last):
            self._last[self.call] = made[0]
        if made and not traits.is_view:
            given = operators.reals_in(arguments)[:1]
            if traits.written or not given or measures.memory_of(given[0]) != measures.memory_of(made[0]):
                self.makers[measures.memory_of(made[0])] = traits.name
            self.computing.setdefault(self.call.path)
        if self.births and is_watched:
            self.births.note(arguments, result, lambda: self.place_of(traits), before)
        return result

    def leaving(self, call: Call) -> None:
        if (output := self._last.pop(call, None)) is not None:
            self._last[self.call] = output
            self._offer(Offer(call.key, output, call.path))

    def finished(self, outputs: list[Tensor]) -> None:
        self.origin = self.births.origin_of(outputs) if self.births else None


class Comparison:
    """Sets the candidate's outputs against the reference's. Of several calls of a layer, the worst counts."""

    def __init__(self, lockstep: Lockstep) -> None:
        self._lockstep = lockstep
        self.layers: dict[str, dict[str, Any]] = collections.defaultdict(dict)

    def take(self, ours: Offer) -> None:
        theirs, layer = self._lockstep.meet(ours.key), self.layers[ours.maker]
        layer["dtype"] = dtype_name(ours.tensor.dtype)
        layer["nonfinite"] = layer.get("nonfinite", 0) + measures.nonfinite_in(ours.tensor)
        layer["max_abs"] = max(layer.get("max_abs", 0.0), measures.largest_of((theirs or ours).tensor))
        if theirs and theirs.tensor.shape == ours.tensor.shape:
            layer["error"] = worse_of(layer.get("error", 0.0), measures.error_of(ours.tensor, theirs.tensor))


def worse_of(one: float, other: float) -> float:
    return max(one, other) if math.isfinite(one + other) else math.inf
