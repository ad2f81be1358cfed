"""One forward pass in which each operator goes through our code."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import math
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ..collector import tracer
from ..collector.hooks import C
from ..engine import failures
from ..engine.layers import WHOLE_MODEL, Layers
from ..engine.program import tensors_in
from . import operators
from .operators import SIXTEEN_BITS, Arguments, Traits
from .side import Side

# The attribute of a float32 tensor that comes from one of 16 bits. It holds the call that has made it.
UPCAST_IN = "_layerscope_upcast_in"
NOT_THE_MODELS = tuple(folder + os.sep for folder in (os.path.dirname(tracer.PACKAGE), torch.__path__[0]))


@dataclasses.dataclass(eq=False)
class Call:
    path: str
    # How many calls of the same layer came before it.
    number: int
    has_callees: bool = False

    @property
    def key(self) -> tuple[str, int]:
        return self.path, self.number


class TooSlow(Exception):
    pass


class Interception(TorchDispatchMode):
    def __init__(self, watched: Pass) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._pass = watched

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.namespace in ("layerscope", "prim", "profiler"):
            return func(*args, **(kwargs or {}))
        return self._pass.operate(func, operators.traits_of(func), (args, kwargs or {}))


class Pass(Layers):
    """By itself it only makes the model what it is to be: repeatable, and quantized if that is asked for."""

    def __init__(self, side: Side, widens: bool = False) -> None:
        super().__init__()
        self.side = side
        self.stack = [Call("", 0)]
        self.has_drawn = False
        # On the clock of time.monotonic(). The pass then ends with TooSlow, at the next layer.
        self.deadline = math.inf
        self._widens = widens
        self._call_counts: collections.Counter[str] = collections.Counter()
        self._draws: collections.Counter[str] = collections.Counter()

    @property
    def call(self) -> Call:
        return self.stack[-1]

    def run(self) -> list[Tensor]:
        with self.side.ready() as arguments, failures.located(self):
            outputs = self.run_on(arguments)
            self.finished(outputs)
        return outputs

    def run_on(self, arguments: Any) -> list[Tensor]:
        with self.intercepting():
            self.begin("forward", WHOLE_MODEL)
            return tensors_in(self.side.program.run(arguments, self))

    @contextlib.contextmanager
    def intercepting(self) -> Iterator[None]:
        with Interception(self):
            yield

    def enter(self, path: str) -> None:
        if time.monotonic() > self.deadline:
            raise TooSlow
        super().enter(path)
        if self._began[-1]:
            path = self.calls[-1]["path"]
            self.call.has_callees = True
            self.stack.append(Call(path, self._call_counts[path]))
            self._call_counts[path] += 1
            self.entered()

    def leave(self) -> None:
        if self._began[-1]:
            with C._DisableTorchDispatch():
                self.leaving(self.stack.pop())
        super().leave()

    # For subclasses

    def entered(self) -> None:
        pass

    def leaving(self, call: Call) -> None:
        pass

    def finished(self, outputs: list[Tensor]) -> None:
        pass

    def operate(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        lower = self.side.placement.precision
        if self.side.is_live or lower not in SIXTEEN_BITS or not self.side.placement.was_float32:
            return self.compute(operator, traits, arguments)

        # A graph from float32 does not say where its code went back to the type of its input. Worse, it reads an upcast
        # tensor in place of the original ever after. So an upcast ends with its layer, or where types must agree.
        def narrowed(value: Any) -> Any:
            return value.to(lower) if is_float32(value) else value

        if not traits.written:
            arguments = operators.mapped(
                arguments, lambda it: narrowed(it) if getattr(it, UPCAST_IN, self.call) is not self.call else it
            )
        try:
            result = self.compute(operator, traits, arguments)
        except RuntimeError:
            if not has_mixed_types(arguments):
                raise
            return self.compute(operator, traits, operators.mapped(arguments, narrowed))
        if any(each.dtype is lower or hasattr(each, UPCAST_IN) for each in operators.reals_in(arguments)):
            for each in filter(is_float32, operators.reals_in(result)):
                setattr(each, UPCAST_IN, self.call)
        return result

    def compute(self, operator: Any, traits: Traits, arguments: Arguments, is_exact: bool = False) -> Any:
        if traits.is_random:
            steady = operators.without_dropout(traits, arguments)
            if steady is None:
                self.has_drawn = True
                self._draws[self.call.path] += 1
                return operators.run_seeded(operator, arguments, f"{self.call.path} {self._draws[self.call.path]}")
            self.has_drawn |= settings_in(steady) != settings_in(arguments)
            arguments = steady
        given, named = arguments
        if self.side.quantizes and not is_exact and traits.name == "aten::linear":
            packed = self.side.packed_weight(self.call.path, *given[1:], **named)
            if packed is not None:
                return operators.run_in_int8(given[0], packed)
        if self._widens and traits.is_product and not traits.written:
            return operators.run_widened(operator, arguments)
        return operator(*given, **named)

    def place_of(self, traits: Traits) -> dict[str, Any]:
        """As the protocol's OperatorPlace, for the operator that is running."""
        line = self.line or ("", 0)
        frame = sys._getframe() if self.side.is_live else None
        while frame and frame.f_code.co_filename.startswith(NOT_THE_MODELS):
            frame = frame.f_back
        name = frame.f_code.co_filename if frame else "<"
        if frame and not name.startswith("<") and os.path.dirname(name) != os.path.dirname(os.__file__):
            line = (os.path.abspath(name), frame.f_lineno or 0)
        return {"layer": self.call.path, "operator": traits.name, "file": line[0], "line": line[1]}


def is_float32(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype is torch.float32


def has_mixed_types(arguments: Arguments) -> bool:
    return len({each.dtype for each in operators.reals_in(arguments)}) > 1


def settings_in(arguments: Arguments) -> list[Any]:
    """Its numbers, flags and texts."""
    return [each for each in (*arguments[0], *arguments[1].values()) if isinstance(each, (bool, int, float, str))]
