"""Counts one pass, times it whole and operator by operator, and sweeps batch sizes."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from ..helper import channel
from ..helper.channel import Failure, Problem
from . import devices, failures, recorder
from .layers import WHOLE_MODEL, Layers
from .load import LoadMeter
from .loaded import Loaded
from .pacing import Progress, passes_in_a_second
from .program import tensors_in

MOVE_SAMPLES = 5
TURNS = 3
QUICK_MILLISECONDS = 200


def forward(loaded: Loaded, layers: Layers) -> Any:
    arguments = loaded.whole.arguments(loaded.inputs)
    layers.begin("forward", WHOLE_MODEL)
    return loaded.whole.run(arguments, layers)


def drop_failed_operator(trace: dict[str, Any], failure: Failure) -> None:
    """The profiler lists an operator that has raised, as the last of its layer, though it has done no work."""
    records, layer = trace["operations"], (failure.message.get("place") or {}).get("layer")
    outermost = [(place, call) for place, (_, depth, call, *_) in enumerate(records) if depth == 0]
    for place, call in outermost[-1:]:
        if trace["calls"][call]["path"] == layer:
            del records[place:]


def count(loaded: Loaded) -> list[dict[str, Any]]:
    """Returns the calls of the trace that it has sent."""
    channel.progress("Counting")
    failed: list[Failure] = []

    def as_far_as_it_goes(layers: Layers) -> Any:
        try:
            with loaded.following(layers):
                return forward(loaded, layers)
        except Failure as failure:
            if not loaded.is_lent:
                raise
            failed.append(failure)
        return None

    # In its first pass a device may set up workspaces, which are not the model's.
    if loaded.is_lent and (loaded.device.type != "cpu" or loaded.lent_call.needs_first_pass()):
        with contextlib.suppress(Failure), loaded.following() as layers:
            forward(loaded, layers)
    trace = recorder.record(loaded, as_far_as_it_goes, lambda: {"input": tensors_in(loaded.inputs)})
    if failed:
        drop_failed_operator(trace, failed[0])
    channel.send("trace", {**trace, "lifetimes": []})
    if failed:
        failed[0].message["cuts_trace"] = True
        raise failed[0]
    return list(trace["calls"])


def time_plain_pass(loaded: Loaded) -> float:
    arguments = loaded.whole.arguments(loaded.inputs)
    return devices.milliseconds_of(loaded.device, lambda: loaded.whole.run(arguments, None))


def time_plain_passes(
    loaded: Loaded, task: dict[str, Any], most: int, stage: str, load: LoadMeter, takes_turns: bool = False
) -> tuple[int, list[float]]:
    """Returns the number of warm-up passes too. An accelerator chooses its kernels during the first few."""
    progress = Progress()
    last = time_plain_pass(loaded)
    warmup = task.get("warmup", passes_in_a_second(last, 1 if loaded.device.type == "cpu" else 3, 3))
    for done in range(1, warmup):
        progress.report("Warming up", done + 1, warmup)
        last = time_plain_pass(loaded)
    repeat = max(1, task.get("repeat", passes_in_a_second(last, 3, most)))
    times = []
    in_a_turn = -(-repeat // TURNS) if takes_turns else repeat
    for first in range(0, repeat, in_a_turn):
        if takes_turns:
            channel.ask("pause")
            if last < QUICK_MILLISECONDS:  # the other run has emptied the caches
                time_plain_pass(loaded)
        with load.running():
            for done in range(first, min(first + in_a_turn, repeat)):
                progress.report(stage, done + 1, repeat)
                times.append(time_plain_pass(loaded))
    return max(warmup, 1), times


def time_moves(loaded: Loaded) -> dict[str, list[float]]:
    if loaded.device.type == "cpu":
        return {}
    inputs = []
    for _ in range(MOVE_SAMPLES):
        before = loaded.placement.move_milliseconds
        loaded.batches.next()
        inputs.append(loaded.placement.move_milliseconds - before)
    return {"weight_move_ms": [loaded.weight_move_milliseconds], "input_move_ms": inputs}


def time_batch(loaded: Loaded, task: dict[str, Any], batch: int) -> dict[str, Any]:
    loaded.resize(batch)
    _, times = time_plain_passes(loaded, task, 15, f"Batch {batch}, pass", LoadMeter())
    with recorder.peaks_of(loaded) as peaks:
        time_plain_pass(loaded)
    return {"latency_ms": times, "peak_bytes": peaks.allocated or 0}


def sweep(loaded: Loaded, task: dict[str, Any]) -> None:
    """A batch size that fails is reported and skipped. Running out of memory ends the sweep."""
    for batch, refusal in loaded.attempt["sweep"]:
        try:
            with failures.located():
                result = {"failure": refusal} if refusal else time_batch(loaded, task, batch)
        except (Failure, Problem) as failure:
            if isinstance(failure, Failure) and failure.kind == "memory":
                channel.send("batch", {"batch": batch, "failure": "It ran out of memory, so the sweep ends there."})
                return
            result = {"failure": str(failure)}
        channel.send("batch", {"batch": batch, **result})


def profile(loaded: Loaded, task: dict[str, Any]) -> None:
    calls = count(loaded)
    load, turns = LoadMeter(), loaded.attempt["takes_turns"]
    is_timed = task.get("repeat") != 0
    warmup, latencies = time_plain_passes(loaded, task, 30, "Timing", load, turns) if is_timed else (0, [])
    sweep(loaded, task)  # before the profiler has watched any kernel
    if not latencies:
        return
    if loaded.attempt["sweep"]:
        loaded.resize(None)
    timer, progress = recorder.OperatorTimer(loaded, calls), Progress()
    for done in range(len(latencies)):
        progress.report("Timing layers", done + 1, len(latencies))
        timer.time(functools.partial(forward, loaded))
    timings = {**timer.describe(), **load.describe(), "warmup": warmup, "latency_ms": latencies}
    channel.send("timings", {**timings, **time_moves(loaded)})
