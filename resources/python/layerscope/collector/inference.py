"""Tells which calls of modules are the steps of a script that does not train."""

from __future__ import annotations

import math
import sys
import weakref
from types import FrameType
from typing import Any

from torch import nn

from . import graphs, iterations, models, sample, tracer
from .storages import shape_of


class Inference:
    """A step is a call of the largest model so far. Smaller ones, such as an encoder, add their time to it."""

    def __init__(self) -> None:
        self.has_begun = False
        # The module whose call is running.
        self.running: nn.Module | None = None
        self.samples = 0
        self._is_entered = False
        self._sizes: dict[int, tuple[Any, int]] = {}
        self._largest = 1

    def is_model(self, module: nn.Module) -> bool:
        """As opposed to a loss or a transform."""
        if id(module) not in self._sizes:
            inside = models.modules_in(module).values()
            weights = [weight for each in inside for _, weight, _ in models.own_weights(each)]
            size = sum(math.prod(shape_of(each) or ()) for each in weights)
            has_parameters = bool(models.parameters_in(inside)) or "quantized" in str([type(each) for each in inside])
            sizes, key = self._sizes, id(module)
            sizes[key] = weakref.ref(module, lambda _: sizes.pop(key, None)), max(size, 1) if has_parameters else 0
        return self._sizes[id(module)][1] > 0

    def call_starting(self, module: nn.Module, frame: FrameType) -> None:
        """`frame` is that of Module.__call__."""
        self.running, self.samples, self._is_entered = module, sample.samples_in(frame), False
        tracer.forget_locals(frame)

    def take_turn(self) -> bool:
        """True once for each call, so that a module which calls itself is not taken for a further step."""
        was_entered, self._is_entered = self._is_entered, True
        return not was_entered

    def call_ended(self, result: Any) -> int | None:
        """Returns the flags of its iteration, if it is a step."""
        module, self.running = self.running, None
        size = self._sizes[id(module)][1]
        if size < self._largest:
            return None
        self._largest = size
        has_graph = any(graphs.node_of(each) is not None for _, each in sample.tensors_in(result))
        return iterations.INFERS | (iterations.KEEPS_GRAPH if has_graph else 0) | self._pass_of_generation()

    def _pass_of_generation(self) -> int:
        """A frame's address is used again, so a call of generate() is known by a mark that its frame holds."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "generate":
            frame = frame.f_back
        if not frame:
            return 0
        variables = frame.f_locals
        is_later, variables[tracer.FRAME_MARK] = tracer.FRAME_MARK in variables, True
        del variables
        tracer.forget_locals(frame)
        return iterations.LATER_PASS if is_later else iterations.FIRST_PASS
