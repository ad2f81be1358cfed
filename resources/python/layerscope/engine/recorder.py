"""Watches passes and steps with PyTorch's profiler: for their operators, their times and their memory."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ..collector import events, gauges, profilers, step_times, storages
from ..collector.budget import without_collecting
from ..collector.operator_log import Carriers, operator_log_of
from ..collector.step_memory import StepMemory
from . import devices
from .layers import Layers
from .loaded import Loaded
from .program import tensors_in

# A pass or a step. It returns the model's output, or None.
Work = Callable[[Layers], Any]
# Tensors by their role in the protocol's Lifetime.
Roles = Callable[[], dict[str, list[Tensor]]]


def blocks_of(roles: dict[str, list[Tensor]], device: torch.device) -> dict[int, tuple[int, str]]:
    """The size and the role of each block of memory, by its address."""
    return {
        address: (storage.nbytes(), role)
        for role, tensors in roles.items()
        for address, storage in storages.blocks_of(tensors, device).items()
    }


def live_tensors(loaded: Loaded) -> list[Tensor]:
    """Unless its module is lent, the engine has its process to itself, so it may go through the whole heap."""
    if loaded.is_lent:
        return [*loaded.lent_call.own_tensors(), *tensors_in(loaded.inputs)]
    tensors = [each for each in gc.get_objects() if storages.is_a(each, Tensor)]
    for each in tensors:
        each._fix_weakref()  # C++ may have been its only owner
    return tensors


class TrimmingLayers(Layers):
    """The profiler's events lie between freed activations, and glibc can seldom use those holes again. So without
    this, resident memory would grow with the model's depth. It is not for passes that are timed."""

    LEAST_RISE = 32 << 20

    def __init__(self) -> None:
        super().__init__(marking=True)
        self._process = gauges.ProcessGauge()
        self._level = self._process.held()

    def leave(self) -> None:
        super().leave()
        if self._process.held() > self._level + max(self.LEAST_RISE, self._level // 10):
            gauges.trim_heap()
            self._level = self._process.held()


def record(loaded: Loaded, work: Work, roles: Roles) -> dict[str, Any]:
    """Returns the protocol's OperatorLog."""
    weights = loaded.program.weights()
    at_start = blocks_of({**roles(), "weight": weights}, loaded.device)
    # Once the profiler has watched kernels, launching them stays slower, so that waits until all else is timed.
    watching = profilers.Profilers(loaded.device, detailed=True, with_kernels=False)
    watching.start()
    try:
        with loaded.following(TrimmingLayers()) as layers:
            inputs_mark = layers.mark(tensors_in(loaded.inputs))
            outputs = work(layers)
            layers.begin(None)
            carriers = Carriers(inputs_mark, layers.mark(tensors_in(outputs)), layers.mark(weights))
            layers.marks[-1].roles = {key: role for key, (_, role) in blocks_of(roles(), loaded.device).items()}
    finally:
        result = watching.stop()
    with without_collecting():
        placed = list(events.place(events.profiler_spans(result), layers.marks))
        sparse_counts = storages.sparse_value_counts([*weights, *tensors_in(loaded.inputs), *live_tensors(loaded)])
        trace = operator_log_of(result.events, carriers, placed, StepMemory(loaded.device, at_start), sparse_counts)
    return {**trace, "conditions": loaded.conditions(), "calls": layers.calls}


class WaitingAfterEachOperator(TorchDispatchMode):
    """Makes an operator's time on the host include its time on the device."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._device = device

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        devices.synchronize(self._device)
        return result


class OperatorTimer:
    def __init__(self, loaded: Loaded, calls: list[dict[str, Any]]) -> None:
        self._loaded = loaded
        self._times = step_times.StepTimes(calls)
        # As the protocol's LayerClock.
        self._clock = "operators" if loaded.device.type == "cpu" else "waiting"
        if profilers.can_time_kernels(loaded.device):
            self._clock = "kernels"

    def time(self, work: Work) -> None:
        waiting = WaitingAfterEachOperator(self._loaded.device)
        watching = profilers.Profilers(self._loaded.device, detailed=False, with_kernels=self._clock == "kernels")
        devices.synchronize(self._loaded.device)
        watching.start()
        try:
            with self._loaded.following(Layers(marking=True)) as layers:
                with waiting if self._clock == "waiting" else contextlib.nullcontext():
                    work(layers)
                layers.begin(None)
        finally:
            result = watching.stop()
        operators = list(filter(events.is_in_step, events.place(events.profiler_spans(result), layers.marks)))
        times = [each.span.source.duration_time_ns / 1e6 for each in operators]
        if self._clock == "kernels":
            times = step_times.kernel_milliseconds(operators, result.events)
            if not any(times):  # the driver may forbid it
                self._clock = "waiting"
                return self.time(work)
        described = [(it.call, it.span.operator or "", it.mark.phase or "", ms) for it, ms in zip(operators, times)]
        return self._times.add(layers.calls, described)

    def describe(self) -> dict[str, Any]:
        """As the protocol's Timings, but for the latency."""
        return {**self._times.describe(), "clock": self._clock}


@dataclasses.dataclass
class Peaks:
    allocated: int | None = None
    reserved: int | None = None


def held_bytes(loaded: Loaded) -> int | None:
    if loaded.device.type != "cpu":
        held = gauges.gauge_for(loaded.device).held()
        return held if held >= 0 else None
    return own_bytes(loaded)


def own_bytes(loaded: Loaded) -> int:
    tensors = [*live_tensors(loaded), *loaded.program.weights()]
    tensors += [each.grad for _, each in loaded.program.parameters() if each.grad is not None]
    return sum(size for size, _ in blocks_of({"held": tensors}, loaded.device).values())


@contextlib.contextmanager
def peaks_of(loaded: Loaded) -> Iterator[Peaks]:
    """Of tensors. The CPU's allocator keeps no statistics, so there this profiles what runs inside, which slows it."""
    peaks = Peaks()
    if loaded.device.type != "cpu":
        gauge = gauges.gauge_for(loaded.device)
        gauge.take()
        users = gauge.held() - own_bytes(loaded) if loaded.is_lent else 0
        yield peaks
        peaks.allocated, peaks.reserved = (each - users if each >= 0 else None for each in gauge.take()[:2])
        return
    in_use = peaks.allocated = held_bytes(loaded) or 0
    with profilers.without_kineto_lines(), torch.autograd.profiler.profile(use_kineto=True, profile_memory=True) as run:
        yield peaks
    changes = [each for each in run.kineto_results.events() if each.name() == "[memory]"]
    for change in sorted(changes, key=lambda each: each.start_ns()):
        in_use += change.nbytes()
        peaks.allocated = max(peaks.allocated, in_use)
