"""Decides which steps are sampled or probed for leaks, and ends each of those in time. All other steps run freely."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from . import graphs, journal, profilers
from .budget import SECONDS_FOR_PROBES, SECONDS_FOR_SAMPLES, Budget, without_collecting
from .iterations import SAMPLED, Iterations
from .leaks import Leaks
from .loaders import Pass
from .optimizers import Optimizers
from .probe import Probe
from .reach import Reach
from .sample import Sample
from .sample_writer import TOO_LARGE, NoCosts, SampleWriter
from .tracer import Line, Tracer

# What is done after the first step, which has the script's own warming up in it.
FIRST_JOBS = ("detailed", "probe", "timed", "timed", "timed")
MOST_FAILED_SAMPLES = 10
# A sample begins at a module's call. If these steps have had none, the probes do not wait for one.
STEPS_WITHOUT_MODULE = 4
FIRST_PROBE_STEPS = 2
# Later probes are longer, for a leak that is not in every step. Their distance doubles.
LATER_PROBE_STEPS = 10
FIRST_LATER_PROBE = 12
# One that has seen a container grow only once goes on, for at most as many steps as the script has had, or these.
MOST_PROBE_STEPS = 2_000
EPOCHS_ALWAYS_PROBED = 3
SUSPECT_GROWTH_BYTES = 1 << 20
SUSPECT_HOST_BYTES = 8 << 20
# Between those, a probe starts when memory passes its record by this much. That doubles with each such probe.
ALARMING_GROWTH_BYTES = 8 << 20


class Sampling:
    def __init__(self, recording: journal.Journal, iterations: Iterations, optimizers: Optimizers, is_on: bool) -> None:
        self._journal = recording
        self.is_on = is_on
        self._budget = Budget(iterations)
        self._iterations = iterations
        self._optimizers = optimizers
        self._tracer = Tracer(iterations)
        self._writer = SampleWriter(recording, iterations, optimizers)
        self._leaks = Leaks(recording)
        self._jobs = list(FIRST_JOBS) if is_on else []
        self._sample: Sample | None = None
        self._probe: Probe | None = None
        self._failures = self._short_batches = 0
        self._short_batch: int | None = None
        self._notes: set[str] = set()
        self.script_profiles = False
        self._steps = 0
        # With gradient accumulation only the last batch of a step is sampled.
        self._backwards_to_skip = 0
        # False for a script that fetches its next batch in the middle of a step.
        self._fetches_first = True
        self._next_probe_step = FIRST_LATER_PROBE
        self._epoch_ends = self._epoch_end_step = 0
        self._host_at_probe = {"step": 0, "epoch": 0, "packages": 0}
        self._calls_with_unused_graphs = 0
        self._held_at_probe = {"step": 0, "epoch": 0}
        self._record_at_probe, self._alarming_growth = 0, ALARMING_GROWTH_BYTES
        # Autograd's sequence number after the last step, and the nodes of one batch of that step.
        self._sequence, self._nodes = graphs.next_sequence(), 0
        self._was_skipped = False
        self._is_attached = self._has_graphs = False
        # Gives the pass over a loader that feeds the steps, if there is one.
        self.feeding: Callable[[], Pass | None] = lambda: None

    @property
    def is_profiling(self) -> bool:
        return bool(self._sample and self._sample.profilers)

    @property
    def model_lines(self) -> set[Line]:
        return self._leaks.model_lines

    def stop_tracing(self) -> None:
        self._tracer.stop()

    def training_began(self, found: Reach) -> None:
        if self.is_on:
            self._leaks.note_lengths(found)
            self._leaks.count_models(found, 1)
        else:
            self.note("Sampling is turned off, so the layers have no costs, and leaks are not looked for.")

    def inference_began(self, found: Reach) -> None:
        """With an optimizer, these calls are likely to be validation, and the samples are kept for the training."""
        if self._optimizers.are_made:
            self.is_on, self._jobs = False, []
        else:
            self.training_began(found)

    def script_ended(self) -> None:
        """By itself, or with an error."""

    def set_phase(self, phase: str | None) -> None:
        if self._sample:
            self._sample.set_phase(phase)
        if self._probe or (self._sample and self._sample.profilers):
            self._iterations.current.flags |= SAMPLED

    def backward_starting(self) -> None:
        if self._probe:
            del self._probe.unused_graphs[self._probe.unused_before_fetch :]

    def graphs_went_unused(self, lines: list[Line]) -> None:
        """Those of these calls of the model, outside training. A single one may be a look at the result."""
        before = self._calls_with_unused_graphs
        self._calls_with_unused_graphs += len(lines)
        if before < 2 <= self._calls_with_unused_graphs:
            self._journal.write("habit", {"kind": "validation_graph", "file": lines[0][0], "line": lines[0][1]})

    def fetch_starting(self) -> None:
        if self._probe:
            self._probe.unused_before_fetch = len(self._probe.unused_graphs)
        sample = self._sample
        if sample and sample.profilers and (sample.is_complete or (self._fetches_first and not sample.has_backward)):
            self.end_sample()  # a batch that was not trained on was one of validation
        elif sample:
            sample.awaits_batch = False
        self.set_phase(None)

    def short_batch_fetched(self, samples: int) -> None:
        """If every step has one, as when an epoch is a single step, the third is sampled all the same."""
        self._short_batches += 1
        self._short_batch = samples if self._short_batches < 3 else None
        if self._sample:
            self._sample.short_batch = self._short_batch

    def epoch_ended(self) -> None:
        """What the script does until it trains again may leak too, as validation without no_grad() does."""
        self._epoch_end_step = self._steps
        if self._probe:
            self._probe.between_epochs = True
            return
        self._epoch_ends += 1
        is_doubling = self._epoch_ends & (self._epoch_ends - 1) == 0
        if self.is_on and (self._epoch_ends <= EPOCHS_ALWAYS_PROBED or (is_doubling and self._is_suspect("epoch"))):
            if self._sample and (self._sample.is_complete or not self._sample.profilers):
                self.end_sample()
            if not self._sample:
                self._start_probe(0)

    def training_resumed(self) -> None:
        if self._probe and self._probe.steps:
            self._probe.between_epochs = False
        elif self._probe:
            self.end_probe()
            if self._jobs and "probe" not in self._jobs[0]:  # a probe covers whole steps
                self._start_job()

    def backward_ended(self) -> None:
        if self._backwards_to_skip:
            self._backwards_to_skip -= 1
            self._start_job()

    def optimizer_stepped(self, is_new: bool) -> None:
        if is_new and self.is_on and self._steps > 1 and self._budget.has_time(SECONDS_FOR_PROBES):
            with self.own_time():
                self._leaks.count_models(Reach.of_script(into_bounded=False), self._steps + 1)
        if self._sample and is_new:  # so the sample began in the middle of a step
            self.end_sample()
        elif self._sample:
            with self.own_time():
                self._sample.note_roles()

    def update_skipped(self) -> None:
        """GradScaler has left the optimizer out, so this is no usual step, and the next may be none either."""
        self._was_skipped = True
        self.end_sample()

    def step_ended(self, accumulated: int, has_fetched: bool, flags: int = 0) -> None:
        """`flags` are those of its iteration, if it is one of inference."""
        if flags and self._sample and self._sample.profilers:
            self._sample.has_backward = True  # all that it is going to have
        self._steps += 1
        self._backwards_to_skip = accumulated - 1
        before, self._sequence = self._sequence, graphs.next_sequence()
        nodes = (self._sequence - before) // accumulated
        self._nodes = nodes if self._steps == 1 else min(nodes, self._nodes)  # the first has the setting up in it
        if self._sample and self._sample.has_backward and not self._sample.is_complete:
            self._sample.is_complete = True
            if not self._sample.follows_lines:
                self.end_sample()
        elif self._sample:
            self._fetches_first &= self._sample.profilers is not None
            if not self._sample.profilers and self._steps >= STEPS_WITHOUT_MODULE:
                self._put_probes_first()
            self.end_sample()
        if self.is_on:
            self._follow_leaks()
            self._detach_if_done()
        if not self._was_skipped:
            self._start_job()
        self._was_skipped = False
        if self._sample and not self._sample.profilers:
            self._sample.awaits_batch = has_fetched and self._fetches_first

    def capture_starting(self) -> None:
        """Ending a sample waits for the device, which is not allowed once the capture has begun."""
        self._has_graphs = True
        self.end_sample()

    def step_replayed(self) -> None:
        self._jobs = [job for job in self._jobs if "probe" in job]
        self.note("Steps that are replayed from a CUDA graph have no phases, so all their time counts as Other.")

    def replicas_starting(self, model: Any, replicas: list[Any]) -> bool:
        """The profiler sees one thread, so it moves to the first replica's. Returns whether it has."""
        sample = self._sample
        if not sample or not sample.profilers or len(replicas) < 2 or not self._tracer.can_move:
            return False
        sample.follow_replica(model, replicas)
        with self.own_time():
            sample.profilers.pause()
        self._tracer.move_to_thread_of(replicas[0], sample.profilers.start, sample.profilers.pause)
        return True

    def replicas_ended(self) -> None:
        self._tracer.move_back()
        if self._sample and self._sample.profilers:
            with self.own_time():
                self._sample.profilers.start()
            self._sample.set_phase("forward")

    def end_sample(self) -> None:
        """Writes it if it is complete. Else it is tried again in a later step."""
        sample, self._sample = self._sample, None
        if not sample:
            return
        self._tracer.stop()
        if not sample.profilers:
            return
        self._is_attached |= sample.profilers.has_kernels
        with self.own_time():
            try:
                self._write(sample)
            except NoCosts as reason:
                self._give_up_samples(str(reason))
            except Exception as error:  # the steps are still worth having
                self._give_up_samples("A step could not be sampled. " + journal.cause_of(error))
            finally:
                sample.profilers.stop()
            del sample
            self._iterations.gauges[0].forget_own_use()

    def stop(self) -> None:
        self.end_probe()
        self._leaks.finish(self._steps)
        self.end_sample()
        self._jobs.clear()

    def _write(self, sample: Sample) -> None:
        if sample.is_complete:
            self._jobs.pop(0)
            feeding = self.feeding()
            self._writer.write(sample, self._budget.most_events, feeding.workers if feeding else 0)
            if sample.replicas:
                self.note(
                    f"Under DataParallel, the layers' figures are those of the first of {sample.replicas} replicas."
                )
            return
        self._failures += 1
        if sample.is_over_budget:
            raise NoCosts(TOO_LARGE)
        if self._failures >= MOST_FAILED_SAMPLES:
            raise NoCosts("No whole step could be sampled, because something interrupted each try.")

    def _give_up_samples(self, why: str) -> None:
        lost = "the layers have no costs" if not self._writer.has_trace else "the layers' times rest on fewer steps"
        self._jobs = [job for job in self._jobs if "probe" in job]
        self._failures = 0
        self.note(f"{why.rstrip('.')}. So {lost}.")

    def _detach_if_done(self) -> None:
        if self._is_attached and not self._sample and all("probe" in job for job in self._jobs):
            self.detach()

    def detach(self) -> None:
        if self._is_attached and not self._is_script_profiling():
            self._is_attached = False
            with self.own_time():
                profilers.detach_from_cuda(self._iterations.gauges[0].device, self._has_graphs)

    def _follow_leaks(self) -> None:
        probe = self._probe
        if probe:
            covered = self._steps - probe.first_step + 1
            longest = min(max(probe.first_step, 6 * LATER_PROBE_STEPS), MOST_PROBE_STEPS)
            # What a script stores just after an update may be older than the probe, so the first step may not count.
            goes_on = probe.awaits_more and covered < (longest if probe.steps == LATER_PROBE_STEPS else probe.steps + 1)
            if covered >= probe.steps and not goes_on:
                self.end_probe()
            else:
                probe.go_on_to(self._steps + 1)
        self._leaks.confirm(self._probe, self._steps)
        self._leaks.check_watched(self._steps, 0 < self._epoch_end_step >= self._steps - 2)
        while self._leaks.is_due(self._steps):
            with self.own_time():
                self._leaks.examine_next(self._steps)
        if self._steps >= self._next_probe_step:
            self._next_probe_step = 2 * self._steps
            self._alarming_growth = ALARMING_GROWTH_BYTES
            if self._is_suspect("step"):
                self._ask_for_probe()
        elif self._steps < FIRST_LATER_PROBE or self._probe:
            self._record_at_probe = max(self._record_at_probe, self._iterations.held_bytes)
        elif self._iterations.held_bytes > self._record_at_probe + self._alarming_growth:
            self._alarming_growth *= 2
            self._ask_for_probe()

    def _ask_for_probe(self) -> None:
        self._record_at_probe = max(self._record_at_probe, self._iterations.held_bytes)
        if "long probe" not in self._jobs and not (self._probe and self._probe.steps == LATER_PROBE_STEPS):
            self._jobs.append("long probe")

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._journal.write("note", {"text": text})

    def _is_suspect(self, kind: str) -> bool:
        before, self._held_at_probe[kind] = self._held_at_probe[kind], self._iterations.held_bytes
        has_grown = 0 < before < self._iterations.held_bytes - SUSPECT_GROWTH_BYTES
        on_host, self._host_at_probe[kind] = self._host_at_probe[kind], self._budget.host_bytes
        return self._leaks.has_suspects or has_grown or 0 < on_host < self._host_at_probe[kind] - SUSPECT_HOST_BYTES

    def _is_script_profiling(self) -> bool:
        return self.script_profiles or profilers.is_script_profiling()

    def _put_probes_first(self) -> None:
        self._jobs.sort(key=lambda job: "probe" not in job)

    def _start_job(self) -> None:
        if not self._jobs or self._sample or self._probe or not self._steps:
            return
        if "probe" not in self._jobs[0] and self._is_script_profiling():
            self._put_probes_first()
            if "detailed" in self._jobs:
                self.note("The script runs a profiler of its own, so no step is sampled while that lasts.")
        if "probe" in self._jobs[0]:
            self._start_probe(FIRST_PROBE_STEPS if self._jobs.pop(0) == "probe" else LATER_PROBE_STEPS)
        elif not (self._backwards_to_skip or self._is_script_profiling()):
            self._start_sample(self._jobs[0] == "detailed")

    def _can_trace(self) -> bool:
        if not self._tracer.is_free:
            self.note("A debugger or a coverage tool traces the script, so no step is sampled and no leak is traced.")
        return self._tracer.is_free

    def _start_sample(self, detailed: bool) -> None:
        self._budget.allot_to_sample()
        if not self._budget.has_time(SECONDS_FOR_SAMPLES):
            self._give_up_samples("Sampling was cut short, because it had used up its budget of time.")
        elif not self._budget.admits(self._nodes):
            if self._steps > 1:
                self._give_up_samples(TOO_LARGE)
        elif self._can_trace():
            device = self._iterations.gauges[0].device
            self._sample = Sample(detailed, device, self._optimizers, self._budget, self.end_sample)
            self._sample.short_batch = self._short_batch
            self._tracer.start(self._sample)

    def _start_probe(self, steps: int) -> None:
        if not self._budget.has_time(SECONDS_FOR_PROBES):
            self.note("The search for leaks was cut short at times, because it had used up its budget of time.")
        elif self._can_trace():
            host_bytes = self._budget.host_bytes
            in_packages = (
                steps != FIRST_PROBE_STEPS and host_bytes > self._host_at_probe["packages"] + SUSPECT_GROWTH_BYTES
            )
            self._host_at_probe["packages"] = host_bytes if in_packages else self._host_at_probe["packages"]
            with self.own_time():
                self._probe = self._leaks.new_probe(self._steps + 1, steps, self.end_probe, in_packages)
            self._tracer.start(self._probe)

    def end_probe(self) -> None:
        probe, self._probe = self._probe, None
        if probe:
            self._tracer.stop()
            probe.stop()
            self._leaks.add(probe)
            self.graphs_went_unused(probe.unused_graphs)

    @contextlib.contextmanager
    def own_time(self) -> Iterator[None]:
        start = time.perf_counter()
        with without_collecting():
            yield
        if not self._tracer.is_in_event:  # which times itself
            self._iterations.add_own_time(time.perf_counter() - start)
        self._iterations.current.flags |= SAMPLED
