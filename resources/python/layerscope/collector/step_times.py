"""The times of the operators of sampled steps, and of the moments at which the host waited for the device."""

from __future__ import annotations

import bisect
import collections
from typing import Any

from .events import NO_CALL, Placed, Span

# The calls of CUDA's or ROCm's runtime that return only once the device has caught up.
SYNCHRONISING = ("StreamSynchronize", "DeviceSynchronize", "EventSynchronize")


def kernel_milliseconds(operators: list[Placed], kernel_events: list[Any]) -> list[float]:
    """For each operator, those of the kernels that it launched. `kernel_events` is the profiler's flat list."""
    on_host = [event for event in kernel_events if event.device_type().name == "CPU"]
    # Triton's kernels have a namesake on the host too, so a name alone does not tell a range from a kernel.
    ranges = {(event.name(), event.correlation_id()) for event in on_host}
    runtime = ("cu", "hip", "ur", "pi", "ze")
    launches = {
        e.correlation_id(): e.start_ns() for e in on_host if e.name().startswith(runtime) and ":" not in e.name()
    }
    starts = [each.span.order for each in operators]
    milliseconds = [0.0] * len(operators)
    for event in kernel_events:
        # A named range of the host is repeated on the device, and is no kernel.
        is_range = (event.name(), event.correlation_id()) in ranges
        if event.device_type().name == "CPU" or is_range or event.correlation_id() not in launches:
            continue
        launched = launches[event.correlation_id()]
        place = bisect.bisect_right(starts, launched) - 1
        if place >= 0 and launched <= starts[place] + operators[place].span.source.duration_time_ns:
            milliseconds[place] += event.duration_ns() / 1e6
    return milliseconds


def waits_for_device(span: Span) -> bool:
    if span.name.endswith(SYNCHRONISING):
        return True
    if span.name not in ("aten::_local_scalar_dense", "aten::copy_"):
        return False
    inputs = span.source.extra_fields.inputs
    on_host = [each.device.type == "cpu" for each in inputs if hasattr(each, "device")]
    is_blocking = not any(each is True for each in inputs)
    return on_host == [False] or (span.name == "aten::copy_" and on_host == [True, False] and is_blocking)


def host_waits(placed: list[Placed]) -> list[dict[str, Any]]:
    """For each of the user's lines that waited."""
    waits: dict[tuple[str, int, str], list[float]] = collections.defaultdict(list)
    for each in placed:
        span = each.span
        if each.mark.line and each.mark.phase and any(map(waits_for_device, (span, *span.descendants()))):
            waits[(*each.mark.line, span.name)].append(span.source.duration_time_ns / 1e6)
    return [
        {"file": file, "line": line, "operator": name, "calls": len(times), "ms": sum(times)}
        for (file, line, name), times in waits.items()
    ]


class StepTimes:
    """Gathers timed steps into the protocol's Timings."""

    def __init__(self, traced_calls: list[dict[str, Any]]) -> None:
        self._traced_calls: dict[str, list[int]] = collections.defaultdict(list)
        for place, call in enumerate(traced_calls):
            self._traced_calls[call["path"]].append(place)
        self._steps: list[float] = []
        self._operators: dict[tuple[str, str, str], list[float]] = collections.defaultdict(list)
        self._last_step: list[list[Any]] = []

    def add(self, calls: list[dict[str, Any]], operators: list[tuple[int, str, str, float]]) -> None:
        """Each operator is its index in `calls`, its name, its phase and its milliseconds."""
        twins = self._twins_of(calls)
        self._steps.append(sum(milliseconds for *_, milliseconds in operators))
        self._last_step = [[twins[call] if call != NO_CALL else call, *rest] for call, *rest in operators]
        for call, name, phase, milliseconds in operators:
            if call != NO_CALL:
                times = self._operators[calls[call]["path"], name, phase]
                times += [0.0] * (len(self._steps) - len(times))
                times[-1] += milliseconds

    def _twins_of(self, calls: list[dict[str, Any]]) -> list[int]:
        """The same calls in the detailed sample. Where values steer the model, a layer may have had none there."""
        seen: collections.Counter[str] = collections.Counter()
        twins: list[int] = []
        for call in calls:
            traced = self._traced_calls.get(call["path"])
            twins.append(traced[min(seen[call["path"]], len(traced) - 1)] if traced else twins[call["caller"]])
            seen[call["path"]] += 1
        return twins

    def describe(self) -> dict[str, Any]:
        operators = [
            {"layer": layer, "name": name, "phase": phase, "ms": times}
            for (layer, name, phase), times in self._operators.items()
        ]
        return {"latency_ms": self._steps, "operators": operators, "last_pass": self._last_step}
