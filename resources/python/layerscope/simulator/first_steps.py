"""Takes the place of the collector's sampling in a forecast: lets a few steps run, writes them, and ends the script."""

from __future__ import annotations

import contextlib
import time
from typing import Any

import torch

from ..collector import hooks, journal, tracer
from ..collector.iterations import FIRST_PASS, LATER_PASS, Iterations
from ..collector.losses import is_distributed
from ..collector.models import Models
from ..collector.optimizers import Optimizers
from ..collector.probe import STEPS_TO_STAY
from ..collector.reach import Reach
from ..collector.sampling import Sampling
from . import ending, loader_speed, loops
from .card import Card
from .generation import Generation
from .request import Request
from .step_log import Step

# The first step makes the optimizer's state. The others show the steady state, and whether memory grows.
STEPS = 4
STEPS_WITH_ACCUMULATION = 3
LEAST_GROWTH_BYTES = 1024
# These are followed line by line. The first stores tensors that are there already, and those do not count.
PROBE_STEPS = 3
STEPS_TO_FIND_LEAK = PROBE_STEPS + STEPS_TO_STAY
# How long a script may call its model, before it makes an optimizer or in one generate().
SECONDS_OF_CALLS = 90


class Simulation:
    """What outlasts the sampling, which starts anew when a script turns from inference to training."""

    def __init__(self, card: Card, request: Request, recording: str) -> None:
        self.card, self.request, self.recording = card, request, recording
        self.is_compiled = False
        self.has_result = False


class FirstSteps(Sampling):
    def __init__(
        self, simulation: Simulation, recording: journal.Journal, iterations: Iterations, optimizers: Optimizers
    ) -> None:
        super().__init__(recording, iterations, optimizers, True)
        self._simulation, self._card = simulation, simulation.card
        self._jobs.clear()
        self._length = loops.Length()
        self._is_training = False
        self._held: list[int] = []
        self._peaks: list[int] = []
        self._best: Step | None = None
        self._generation: Generation | None = None
        self._accumulated = 1
        self._last_step = STEPS
        self._reads_before = self._reads_in_step = 0
        self._first_call_time = 0.0

    @property
    def _is_on_host(self) -> bool:
        """The script has put nothing on the GPU. So it really runs, and is sampled as in any recording."""
        return not self._card.ledger.is_used

    def training_began(self, found: Reach) -> None:
        super().training_began(found)
        self._is_training = True
        self._card.log.trained = {id(each) for each in self._optimizers.parameters()}

    def inference_began(self, found: Reach) -> None:
        self.training_began(found)
        self._is_training, self._first_call_time = False, time.perf_counter()
        self._card.log.trained = set()
        if not self._card.log.has_begun:  # what came before was the script's setting up
            self._card.log.restart()

    def set_phase(self, phase: str | None) -> None:
        super().set_phase(phase)
        self._card.log.set_phase(phase)

    def epoch_ended(self) -> None:
        """Nothing is probed between epochs."""

    def backward_ended(self) -> None:
        self._length.backward_ended()
        self._card.ledger.end_batch()
        if self._backwards_to_skip:
            self._card.log.restart()
        super().backward_ended()

    def optimizer_stepped(self, is_new: bool) -> None:
        super().optimizer_stepped(is_new)
        for role, tensors in (("gradient", self._optimizers.gradients()), ("optimizer", self._optimizers.state())):
            for block in filter(None, map(self._card.ledger.block_of, tensors)):
                block.role, block.follows_batch = role, False

    def step_ended(self, accumulated: int, has_fetched: bool, flags: int = 0) -> None:
        if self._is_on_host:
            self._sample_on_host(accumulated, has_fetched, flags)
            return
        if "detailed" in self._jobs:  # it has gone over to the GPU after all
            self.end_sample()
            self._jobs.clear()
        step, ledger = self._card.log.take(), self._card.ledger
        ledger.end_batch()
        generation, generates = self._generation, flags & FIRST_PASS
        if flags & LATER_PASS:  # a step is then one call of generate()
            if generation and len(self._held) == 1:
                generation.note_pass(step, ledger.peak_bytes)
                ledger.peak_bytes = ledger.held_bytes
            if generation and generation.has_shown_enough and not self._is_waiting_for_training():
                self._end()
            if time.perf_counter() - self._first_call_time > SECONDS_OF_CALLS and not self._is_waiting_for_training():
                self._end(is_cut_short=not (generation and generation.has_limit))
            return
        if generates and generation and generation.last_pass and not self._is_waiting_for_training():
            self._end()
        if generates and not self._held:
            self._generation = Generation()
        self._note_step(step, accumulated)
        if len(self._held) == self._last_step <= STEPS and self._is_growing() and not generates:
            self._last_step += STEPS_TO_FIND_LEAK
            self._jobs.append("probe")
        super().step_ended(accumulated, has_fetched)
        if len(self._held) >= self._last_step and not self._is_waiting_for_training():
            self._end()

    def _start_probe(self, steps: int) -> None:
        super()._start_probe(max(steps, PROBE_STEPS))

    def _note_step(self, step: Step, accumulated: int) -> None:
        ledger = self._card.ledger
        self._held.append(ledger.held_bytes)
        self._peaks.append(ledger.peak_bytes)
        ledger.peak_bytes = ledger.held_bytes
        if len(self._peaks) <= 2 or (self._peaks[-1] > 1.02 * max(self._peaks[1:-1]) and len(self._peaks) <= STEPS):
            self._best, self._accumulated = step, accumulated
        self._reads_before, self._reads_in_step = self._card.reads, self._card.reads - self._reads_before
        if len(self._held) <= STEPS:
            self._length.step_ended(len(self._held), self._accumulated, self._loader_batches())
        if accumulated > 1 and len(self._held) == 2:
            self._last_step = STEPS_WITH_ACCUMULATION

    def _sample_on_host(self, accumulated: int, has_fetched: bool, flags: int) -> None:
        if self._is_waiting_for_training():
            return
        if not self._steps:
            self._card.step_aside()
            self._jobs.append("detailed")
        self._length.step_ended(self._steps + 1, accumulated, self._loader_batches())
        self._accumulated = accumulated
        super().step_ended(accumulated, has_fetched, flags)
        if not self._jobs:
            self._end()

    def _is_growing(self) -> bool:
        steady = self._held[1:]
        return steady == sorted(steady) and steady[-1] >= steady[0] + LEAST_GROWTH_BYTES

    def _is_waiting_for_training(self) -> bool:
        if self._is_training or self._simulation.request.inference:
            return False
        has_time = time.perf_counter() - self._first_call_time < SECONDS_OF_CALLS
        return self._optimizers.are_made or (has_time and loops.may_train())

    def _loader(self) -> Any:
        feeding = self.feeding()
        return feeding and feeding.loader()

    def _loader_batches(self) -> int | None:
        with contextlib.suppress(Exception):
            return len(self._loader())
        return None

    def _end(self, is_cut_short: bool = False) -> None:
        hooks.active = None  # the loader is about to be timed
        self.stop_tracing()
        try:
            self.write(is_cut_short)
        except Exception as error:
            self._journal.write("fault", {"text": journal.cause_of(error)})
        ending.end_command(self._simulation.recording)

    def script_ended(self) -> None:
        if self._best or self._writer.has_trace:
            self.write(False)

    def write(self, is_cut_short: bool) -> None:
        self._simulation.has_result = True
        loader = self._loader()
        described: dict[str, Any] = {
            "epochs": self._length.epochs,
            "steps_per_epoch": self._length.steps_per_epoch,
            "most_steps": self._length.most_steps,
            "accumulation": self._accumulated,
            "compiled": self._simulation.is_compiled,
            "tf32": uses_tf32(),
            "ranks": torch.distributed.get_world_size() if is_distributed() else 1,
            "loader_workers": getattr(loader, "num_workers", 0),
        }
        body: dict[str, Any] = {}
        if self._best:
            described.update(self._memory(is_cut_short))
            called = [module for module, _ in self._best.calls]
            found = Models(Reach.of_script().modules, called, self._optimizers.parameters(), self._best.variables)
            log = self._card.log
            trace = log.described(self._best, found)
            body.update(model=found.describe(), trace=journal.packed({"trace": trace}))
            body.update(amp=self._best.autocast, batch=self._best.batch)
            if (generation := self._generation) and (last := generation.last_pass):
                described.update(later_pass=log.described(last, found), passes=generation.passes)
                self._card.ledger.hold_during(last.first_event, last.last_event, generation.bytes_to_come())
            described.update(self._card.ledger.described())
        if loader is not None:
            described["loader_seconds"] = loader_speed.seconds_per_batch(loader)
        self._journal.write("sample", {**body, "script": journal.packed({"script": described})})

    def _memory(self, is_cut_short: bool) -> dict[str, Any]:
        ledger = self._card.ledger
        everything, unbounded = (
            {block for each in Reach.of_script(into_bounded=into).tensors if (block := ledger.block_of(each))}
            for into in (True, False)
        )
        return {
            "held": self._held,
            "peaks": self._peaks,
            "bounded_bytes": sum(block.bytes for block in everything - unbounded),
            "keepers": [{**place(line), "emptied": self._length.emptied(line)} for line in self._leaks.lines],
            "made_up": [place(line) for line in self._card.made_up_at],
            "reads_values": self._reads_in_step > 0,
            "validated": self._card.log.validation_batches > 0,
            "cut_short": is_cut_short,
        }


def place(line: tracer.Line) -> dict[str, Any]:
    return {"file": line[0], "line": line[1]}


def uses_tf32() -> bool:
    """From PyTorch 2.9 on, the old way of asking fails once TF32 has been set in the new way."""
    matmul: Any = torch.backends.cuda.matmul
    return bool(matmul.fp32_precision == "tf32" if hasattr(torch.backends, "fp32_precision") else matmul.allow_tf32)
