"""What the self-check holds an engine against: a sample model in plain PyTorch, with none of the engine's code."""

from __future__ import annotations

import time
from typing import Any

import torch
from torch import nn

from ..collector import profilers
from ..helper import channel, torchscript
from .devices import synchronize

WARMUP, REPEAT = 5, 30


def latencies_of(model: nn.Module, batch: torch.Tensor) -> list[float]:
    times = []
    with torch.no_grad():
        for _ in range(WARMUP + REPEAT):
            synchronize(batch.device)
            start = time.perf_counter()
            model(batch)
            synchronize(batch.device)
            times.append((time.perf_counter() - start) * 1000)
    return times[WARMUP:]


def peak_of(model: nn.Module, batch: torch.Tensor) -> int:
    """Of one pass, with the weights and the input; 0 if the device does not tell."""
    if batch.device.type == "cpu":
        in_use = peak = sum(each.untyped_storage().nbytes() for each in (*model.state_dict().values(), batch))
        with profilers.without_kineto_lines(), torch.profiler.profile(profile_memory=True) as run:
            model(batch)
        changes = [each for each in run.profiler.kineto_results.events() if each.name() == "[memory]"]
        for change in sorted(changes, key=lambda each: each.start_ns()):
            in_use += change.nbytes()
            peak = max(peak, in_use)
        return int(peak)
    module: Any = getattr(torch, batch.device.type)
    module = module if hasattr(module, "max_memory_allocated") else getattr(torch, "accelerator", None)
    try:
        module.reset_peak_memory_stats()
        model(batch)
        return int(module.max_memory_allocated())
    except (AttributeError, RuntimeError):
        return 0


def measure(file: str, settings: dict[str, Any], device: torch.device) -> None:
    """`file` is one of Layerscope's own samples, and the one input is a shape."""
    channel.progress("Timing a plain loop")
    model = torchscript.load(file, device).eval()
    batch = torch.randn([int(size) for size in settings["inputs"][0].split("x")]).to(device)
    with torch.jit.optimized_execution(False), torch.no_grad():  # type: ignore[attr-defined]
        latencies = latencies_of(model, batch)
        channel.send("batch", {"batch": len(batch), "latency_ms": latencies, "peak_bytes": peak_of(model, batch)})
