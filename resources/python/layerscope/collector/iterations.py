"""Cuts the script's time into iterations and writes a line for each. Layerscope makes steps and epochs of them.

An iteration ends with an optimizer's step, or before the next batch is fetched.
"""

from __future__ import annotations

import collections
import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

import torch

from .device_clock import DeviceClock
from .gauges import Gauge, ProcessGauge, gauge_for
from .hooks import C
from .journal import Journal
from .losses import Figure, Term, total_of

# What time is spent on, in the order in which an iteration's line has it.
DATA, FORWARD, BACKWARD, OPTIMIZER, OTHER = range(5)
# The flags of an iteration.
SAMPLED, LATE, ENDS_EPOCH, STARTS_STEP = 1, 2, 4, 8
# It ends with a call of the model that no training has come before. Its result has a graph, or generate() has made it.
INFERS, KEEPS_GRAPH, FIRST_PASS, LATER_PASS = 16, 32, 64, 128
NO_OPTIMIZER = -1
# So that memory stays flat even if a device never answers.
MOST_UNANSWERED = 1024


class Iteration:
    def __init__(self, number: int) -> None:
        self.number = number
        self.flags = 0
        # Calls of a loader's __next__, and those of them that gave a batch.
        self.fetches = self.batches = 0
        self.samples = self.elements = 0
        self.backwards = 0
        self.optimizer = NO_OPTIMIZER
        self.seconds = [0.0] * 5
        # Of the update that ends it.
        self.loss: list[Term] | None = None
        # On an accelerator: each phase with the events around it, and our own time in it.
        self.intervals: list[tuple[int, Any, Any, float]] = []

    @property
    def loss_on_host(self) -> float | None:
        is_here = all([type(figure) is float for term in self.loss or () for figure in term.figures])
        return total_of(self.loss) if is_here else None


def figures_text(seconds: list[float], loss: float | None) -> str:
    """Times in microseconds, and then the loss. JSON has no NaN, so that is a text."""
    number = "null" if loss is None else repr(loss) if math.isfinite(loss) else f'"{loss}"'
    return ",".join([str(int(each * 1e6)) for each in seconds]) + "," + number


class Iterations:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.current = Iteration(1)
        # The pass over a loader that was last fetched from; 0 for none.
        self.pass_number = 0
        self.gauges: list[Gauge] = [ProcessGauge()]
        # The sum over all gauges, at the end of the last iteration.
        self.held_bytes = 0
        # What sampling has taken since the last charge. It is left out of the script's times.
        self._own_seconds = 0.0
        self.all_own_seconds = 0.0
        # While the script captures a CUDA graph, our events and copies would become part of it, or end it.
        self.is_capturing = False
        self._since = time.perf_counter()
        self._devices: set[torch.device] = set()
        self._clock: DeviceClock | None = None
        self._event: Any = None
        self._unanswered: collections.deque[Iteration] = collections.deque()

    @property
    def has_device_clock(self) -> bool:
        return self._clock is not None

    def watch(self, device: torch.device) -> bool:
        """Returns whether that has changed the gauges. The first accelerator takes the place of the process."""
        if device in self._devices:
            return False
        self._devices.add(device)
        if device.type in ("cpu", "meta"):
            return False
        if isinstance(self.gauges[0], ProcessGauge):
            self.gauges.pop().stop_polling()
            with contextlib.suppress(RuntimeError, TypeError):  # the host's times then stand
                self._clock = DeviceClock(device)
        self.gauges.append(gauge_for(device))
        return True

    def charge(self, phase: int) -> None:
        """Gives the time since the last charge to this phase."""
        now = time.perf_counter()
        own, self._own_seconds = self._own_seconds, 0.0
        self.current.seconds[phase] += max(0.0, now - self._since - own)
        self._since = now
        if self._clock:
            earlier, self._event = self._event, None if self.is_capturing else self._clock.stamp()
            self.current.intervals.append((phase, earlier, self._event, own))

    def add_own_time(self, seconds: float) -> None:
        self._own_seconds += seconds
        self.all_own_seconds += seconds

    def restart(self, since: float | None = None) -> None:
        """Drops the time from the last charge up to that moment, or up to now."""
        self._since = since or time.perf_counter()
        self._own_seconds = 0.0
        self._event = None

    def glance(self) -> None:
        for gauge in self.gauges:
            gauge.glance()

    def read(self, scalar: torch.Tensor) -> Figure:
        """Without waiting for an accelerator, and unseen by a dispatch mode of the script's."""
        with C._DisableTorchDispatch():
            if scalar.is_cpu:
                return C.TensorBase.item(scalar)
            return self._clock.send_home(scalar) if self._clock else None

    def send_home(self, tensors: list[torch.Tensor], reduce: Callable[[list[torch.Tensor]], torch.Tensor]) -> Any:
        """As DeviceClock.send_all_home() does with what `reduce` makes of them."""
        clock = self._clock
        return clock.send_all_home(reduce(tensors)) if clock and tensors[0].device == clock.device else None

    def awaits(self, number: int) -> bool:
        """Whether the device has yet to answer for that iteration."""
        return bool(self._unanswered) and self._unanswered[0].number <= number

    def end(self) -> None:
        """Writes the iteration at once, with the host's times. An accelerator's times follow in a later line."""
        iteration, self.current = self.current, Iteration(self.current.number + 1)
        if iteration.intervals and iteration.intervals[-1][2] is not None:
            iteration.flags |= LATE
            self._unanswered.append(iteration)
        readings = [gauge.take() for gauge in self.gauges]
        self.held_bytes = sum([reading[2] for reading in readings])
        memory = ",".join([f"{peak},{reserved},{held}" for peak, reserved, held in readings])
        self._journal.write_line(
            f'{{"lap":[{self._journal.process},{iteration.number},{iteration.flags},{self.pass_number},'
            f"{iteration.fetches},{iteration.batches},{iteration.samples},{iteration.elements},"
            f"{iteration.backwards},{iteration.optimizer},"
            f"{figures_text(iteration.seconds, iteration.loss_on_host)},{memory}]}}{self._answers()}"
        )

    def finish(self) -> None:
        """Gives the device a moment for its last answers. It does not synchronise, which could hang after an error."""
        self.gauges[0].stop_polling()
        deadline = time.perf_counter() + 2
        with contextlib.suppress(RuntimeError):
            while self._unanswered and time.perf_counter() < deadline:
                if answers := self._answers():
                    self._journal.write_line(answers[1:])
                else:
                    time.sleep(0.005)

    def _answers(self) -> str:
        """The lines for the iterations that the device has finished, each after a line feed."""
        clock = self._clock
        if not clock or not self._unanswered or self.is_capturing:
            return ""
        if len(self._unanswered) > MOST_UNANSWERED:
            self._unanswered.popleft()
        lines = ""
        while self._unanswered and self._unanswered[0].intervals[-1][2].query():
            iteration = self._unanswered.popleft()
            figures = figures_text(self._device_seconds(iteration, clock), total_of(iteration.loss, clock.receive))
            lines += f'\n{{"late":[{self._journal.process},{iteration.number},{figures}]}}'
        return lines

    @staticmethod
    def _device_seconds(iteration: Iteration, clock: DeviceClock) -> list[float]:
        """Or the host's, if an event is missing, or is on another stream and has not completed."""
        seconds = [0.0] * 5
        for phase, start, end, own in iteration.intervals:
            try:
                seconds[phase] += max(0.0, start.elapsed_time(end) / 1000 - own)
            except (AttributeError, TypeError, RuntimeError):
                return iteration.seconds
        for _, start, _, _ in iteration.intervals:
            clock.recycle(start)
        return seconds
