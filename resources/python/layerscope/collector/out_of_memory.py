"""Describes the moment at which memory ran out: where the script was, and what held the memory."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import Any

import torch

from . import graphs, storages, tracer
from .gauges import Gauge
from .models import Models
from .optimizers import Optimizers
from .reach import Reach
from .sample import samples_in

MESSAGES = ("out of memory", "can't allocate memory", "ALLOC_FAILED", "bad_alloc")
REQUEST = re.compile(r"allocate ([\d.]+) (?:more )?(bytes|KiB|MiB|GiB|TiB)")
IN_USE = re.compile(r"([\d.]+) (bytes|KiB|MiB|GiB|TiB) is allocated by PyTorch")
UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB")


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, (MemoryError, torch.cuda.OutOfMemoryError)):
        return True
    return isinstance(error, RuntimeError) and any(message in str(error) for message in MESSAGES)


def device_of(error: BaseException, usual: torch.device, found: Reach) -> torch.device:
    if isinstance(error, MemoryError) or "CPUAllocator" in str(error):
        return torch.device("cpu")
    if gpu := re.search(r"(CUDA|HIP|XPU) out of memory.*?GPU (\d+)", str(error)):
        return torch.device("xpu" if gpu[1] == "XPU" else "cuda", int(gpu[2]))
    if usual.type == "cpu":  # nothing has been trained yet
        return next((each.device for each in found.tensors if not each.is_cpu and not each.is_meta), usual)
    return usual


def size_in(error: BaseException, pattern: re.Pattern[str]) -> int:
    """0 if its message has none."""
    found = pattern.search(str(error))
    return int(float(found[1]) * 1024 ** UNITS.index(found[2])) if found else 0


def levels_at(error: BaseException, phase: str, gauge: Gauge) -> dict[str, int]:
    """A backward pass has freed its temporaries by the time that its error is seen, so they are added back."""
    held = max(gauge.held(), size_in(error, IN_USE) or (gauge.peak() if phase == "backward" else 0))
    reserved, free = gauge.reserved(), gauge.free()
    returned = max(0, held - reserved) if reserved >= 0 else 0
    return {"held_bytes": held, "reserved_bytes": reserved + returned, "free_bytes": max(-1, free - returned)}


def optimizer_name(optimizer: Any) -> str:
    has_momentum = type(optimizer) is torch.optim.SGD and optimizer.defaults["momentum"]
    return "Momentum" if has_momentum else type(optimizer).__name__


def frames_of(error: BaseException, current: FrameType | None) -> list[FrameType]:
    """Outermost first: those that are still running, and then those that the error has left."""
    running = [frame for frame, _ in traceback.walk_stack(current)] if current else []
    return running[::-1] + [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def users_line(error: BaseException, current: FrameType | None) -> tracer.Line | None:
    """A frame that the error has left may have gone on to another line since, in a handler."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if tracer.is_users_file(frame.f_code.co_filename) and (found := tracer.users_line(frame)):
            return found[0], line
    return tracer.users_line(current)


def layer_in_backward(nodes: list[Any], owners: dict[int, str]) -> str | None:
    """The backward pass frees saved tensors as it goes, so it stopped at the newest node that still has some."""
    unfinished = [node for node in nodes if any(True for _ in graphs.saved_by(node))]
    waiting = [max(unfinished, key=lambda node: node._sequence_nr())] if unfinished else []
    for node in waiting:  # breadth first, to the nearest parameter
        if id(getattr(node, "variable", None)) in owners:
            return owners[id(node.variable)]
        waiting += [earlier for earlier, _ in node.next_functions if earlier is not None and len(waiting) < 1000]
    return None


def describe(
    error: BaseException, current: FrameType | None, phase: str, gauge: Gauge, optimizers: Optimizers, found: Reach
) -> dict[str, Any]:
    frames = frames_of(error, current)
    called = [module for module in map(tracer.module_of, frames) if module is not None]
    entry = next((frame for frame in frames if tracer.module_of(frame) is not None), None)
    batch = samples_in(entry) if entry else 0
    models = Models(
        found.modules, called, optimizers.parameters(), tracer.variable_names(frames[-1] if frames else None)
    )
    for frame in frames:
        tracer.forget_locals(frame)

    seen: set[Any] = set()
    nodes = [node for tensor in found.tensors for node in graphs.graph_of(tensor, seen)]
    layer = next((models.paths[id(module)] for module in reversed(called) if id(module) in models.paths), None)
    if phase == "backward" and layer is None:
        layer = layer_in_backward(nodes, models.owners)

    counted: set[int] = set()

    def bytes_of(tensors: Iterable[Any]) -> int:
        blocks = storages.blocks_of(tensors, gauge.device)
        total = sum(storage.nbytes() for key, storage in blocks.items() if key not in counted)
        counted.update(blocks)
        return int(total)

    trained = [each for each in optimizers.parameters() or models.tensors if each.requires_grad]

    file, line = users_line(error, current) or ("", 0)
    return {
        "phase": phase,
        "layer": layer,
        "file": file,
        "line": line,
        "device": gauge.describe(),
        "batch": batch,
        "optimizers": [optimizer_name(each) for each in optimizers.alive()],
        "requested_bytes": size_in(error, REQUEST),
        **levels_at(error, phase, gauge),
        "trainable_bytes": sum(each.nbytes() for each in storages.blocks_of(trained, gauge.device).values()),
        "weight_bytes": bytes_of(models.tensors),
        "gradient_bytes": bytes_of(each.grad for each in trained if each.is_leaf),
        "optimizer_bytes": bytes_of(optimizers.state()),
        "saved_bytes": bytes_of(tensor for node in nodes for tensor in graphs.saved_by(node)),
        "other_tensor_bytes": bytes_of(found.tensors),
    }
