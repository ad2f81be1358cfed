"""Tells where the forward pass starts in a script with no loader, so that validation and saving are no part of it."""

from __future__ import annotations

import bisect
import sys
import time
import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from . import graphs, models, tracer
from .storages import attributes_of

MOST_NOTED_CALLS = 50_000


def is_outermost_call() -> bool:
    frame = sys._getframe().f_back
    while frame and frame.f_code is not nn.Module._call_impl.__code__:
        frame = frame.f_back
    return frame is None


def is_training(module: Any) -> bool:
    return attributes_of(module).get("training") is not False


class ForwardStart:
    """It is told of each call of a module while it `is_waiting`: until the first backward pass, and after each step."""

    def __init__(self) -> None:
        self.is_waiting = True
        self.calls = 0
        # Until the first backward pass: autograd's sequence number and the time at each outermost call.
        self._early_calls: list[tuple[int, float]] | None = []
        self._trained: set[int] = set()
        self._sequence_at_step = 0
        # The model, if it was called in eval mode with gradients on. That is either validation or how it trains.
        self._evaluated: weakref.ref[nn.Module] | None = None
        self._trains_in_eval_mode = False
        # The lines of such calls: until that is known, and once they have turned out to be validation.
        self._evaluating: list[tracer.Line] = []
        self.unused_graphs: list[tracer.Line] = []
        # The other models that ran without gradients in this step, and in the one before, as a teacher does.
        self._frozen: set[int] = set()
        self._frozen_before: set[int] = set()

    def of_first_step(self, root: torch.Tensor | None, trained: Iterable[int]) -> float | None:
        """The time of the call that began this graph. The script may have called its model long before, to try it."""
        calls, self._early_calls = self._early_calls or [], None
        self._trained = set(trained)
        nodes = graphs.graph_of(root, set()) if calls and root is not None else ()
        oldest = min((node._sequence_nr() for node in nodes), default=None)
        return None if oldest is None else calls[max(0, bisect.bisect_left(calls, (oldest + 1, 0.0)) - 1)][1]

    def step_ended(self) -> None:
        self.is_waiting = True
        self._sequence_at_step = graphs.next_sequence()
        self._frozen_before, self._frozen = self._frozen, set()

    def backward_starting(self) -> None:
        self._trains_in_eval_mode |= self.is_waiting and self._evaluated is not None
        self.is_waiting, self._evaluated, self._evaluating = False, None, []

    @property
    def is_evaluating(self) -> bool:
        return self.is_waiting and self._evaluated is not None

    def _note_evaluating(self) -> None:
        self._evaluating = [*self._evaluating[:1], *filter(None, [tracer.users_line(sys._getframe())])]

    def is_at(self, module: nn.Module) -> bool:
        """Whether the forward pass starts with this call."""
        self.calls += 1
        is_trained = id(module) in self._trained
        if (is_trained and not torch.is_grad_enabled()) or not is_outermost_call():
            return False
        if self._early_calls is not None:
            del self._early_calls[: len(self._early_calls) // MOST_NOTED_CALLS * MOST_NOTED_CALLS // 2]
            self._early_calls.append((graphs.next_sequence(), time.perf_counter()))
            return False
        if not torch.is_grad_enabled():
            if models.children_of(module) or models.parameters_in([module]):
                self._frozen.add(id(module))
            self.is_waiting = id(module) not in self._frozen_before
            return not self.is_waiting
        if self._evaluated:
            self.is_waiting = not is_training(self._evaluated())
            if self.is_waiting and is_trained:
                self._note_evaluating()
            elif not self.is_waiting:
                self.unused_graphs = self._evaluating
            return not self.is_waiting
        if is_trained and not is_training(module) and not self._trains_in_eval_mode:
            self._evaluated = weakref.ref(module)
            self._note_evaluating()
            return True
        self.is_waiting = not is_trained and graphs.next_sequence() != self._sequence_at_step
        return not self.is_waiting
