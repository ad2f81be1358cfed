"""Turns samples into the messages of Layerscope's protocol, and writes them."""

from __future__ import annotations

from typing import Any

from torch import nn

from . import events, step_times
from .events import NO_CALL, Placed, is_in_step
from .iterations import Iterations
from .journal import Journal, packed
from .models import Models
from .operator_log import Carriers, operator_log_of
from .optimizers import Optimizers
from .reach import Reach
from .sample import Sample
from .step_memory import StepMemory
from .storages import is_a

TOO_LARGE = "Sampling was cut short, because a step has too many operators for its budget of time and memory."


class NoCosts(Exception):
    """The sample would give wrong figures, or take more than its budget. Its text is for the user."""


class Calls:
    """A sample's calls as the protocol has them: the first is the whole model, and a wrapper is no call."""

    def __init__(self, calls: list[tuple[Any, int]], paths: dict[int, str]) -> None:
        self.described: list[dict[str, Any]] = [{"path": "", "caller": NO_CALL}]
        self._places: list[int] = []
        for callee, caller in calls:
            outer = self[caller]
            # A compiled function belongs to whoever calls it, and at the top it stands for the whole model.
            path = paths.get(id(callee)) if is_a(callee, nn.Module) else "" if outer == NO_CALL else None
            if path is None or path == self.described[max(outer, 0)]["path"]:
                self._places.append(outer if path is None else max(outer, 0))
            else:
                self._places.append(len(self.described))
                self.described.append({"path": path, "caller": max(outer, 0)})

    def __getitem__(self, call: int) -> int:
        return NO_CALL if call == NO_CALL else self._places[call]


class SampleWriter:
    def __init__(self, journal: Journal, iterations: Iterations, optimizers: Optimizers) -> None:
        self._iterations = iterations
        self._journal = journal
        self._optimizers = optimizers
        # By the ids of modules, so that none is kept alive.
        self._paths: dict[int, str] = {}
        self._times = step_times.StepTimes([])
        self.has_trace = False

    def write(self, sample: Sample, most_events: int, loader_workers: int) -> None:
        """Stops its profilers."""
        assert sample.profilers
        if sample.detailed:
            called = [callee for callee, _ in sample.calls if is_a(callee, nn.Module)]
            models = Models(Reach.of_script().modules, called, self._optimizers.parameters(), sample.variables)
            sample.note_weights(models.tensors)
            self._paths = models.paths
        result = sample.profilers.stop()
        if len(result.events) > 2 * most_events:
            raise NoCosts(TOO_LARGE)
        roots = events.profiler_spans(result)
        seen = events.without_unseen_threads(roots)
        if len(seen) < len(roots) and not sample.replicas:
            raise NoCosts("Part of the forward pass runs on other threads, which cannot be sampled.")
        placed = list(events.place(seen, sample.marks))
        calls = Calls(sample.calls, self._paths)
        for each in placed:
            each.call = calls[each.call]
        body: dict[str, Any] = {}
        if sample.detailed:
            body["model"] = models.describe()
            body["trace"] = packed({"trace": self._trace_of(sample, calls, placed, result.events)})
            body.update(amp=sample.autocast, batch=sample.batch, whole_batch=sample.whole_batch)
            body["loader_workers"] = loader_workers
        else:
            body["waits"] = step_times.host_waits(placed)
        # The detailed sample is slowed, so its times stand only until the first timed one.
        times = step_times.StepTimes(calls.described) if sample.detailed else self._times
        self._times = step_times.StepTimes(calls.described) if sample.detailed else times
        operators = [each for each in placed if is_in_step(each)]
        # The profiler gets no kernels where the driver forbids it, or off the main thread.
        of_kernels = step_times.kernel_milliseconds(operators, result.events) if sample.profilers.has_kernels else []
        body["kernel_times"] = any(of_kernels)
        durations = of_kernels if any(of_kernels) else [each.span.source.duration_time_ns / 1e6 for each in operators]
        times.add(
            calls.described,
            [
                (each.call, each.span.operator or "", each.mark.phase or "", milliseconds)
                for each, milliseconds in zip(operators, durations)
            ],
        )
        body["timings"] = packed({"timings": times.describe()})
        self._journal.write("sample", body)
        self.has_trace = True

    def _trace_of(self, sample: Sample, calls: Calls, placed: list[Placed], flat: list[Any]) -> dict[str, Any]:
        carriers = Carriers(sample.inputs_mark, sample.outputs_mark, sample.weights_mark)
        memory = StepMemory(sample.device, sample.blocks_at_start)
        return {
            "conditions": {"device": self._iterations.gauges[0].describe(), "inputs": sample.inputs},
            "calls": calls.described,
            **operator_log_of(flat, carriers, placed, memory, sample.sparse_counts),
        }
