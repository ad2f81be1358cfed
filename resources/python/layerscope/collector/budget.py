"""Bounds the time and the memory that sampling may take from the script. docs/recording.md states the bounds."""

from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Iterator

from .gauges import ProcessGauge, highest_resident_bytes
from .iterations import Iterations

# Probes get more, so that costly samples cannot keep a leak from being found.
SECONDS_FOR_SAMPLES = 20.0
SECONDS_FOR_PROBES = 30.0
SHARE_OF_TIME = 0.01
FREE_BYTES = 192 << 20
SHARE_OF_MEMORY = 0.25
# Measured on a Llama of 32 layers with AdamW: what the profiler and we hold for one event, and the events that one
# autograd node stands for in the two passes and the optimizer.
BYTES_PER_EVENT = 5_000
EVENTS_PER_NODE = 20
EVENTS_PER_LINE = 2


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """Our many short-lived objects would set the garbage collector going over all of the user's."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


class Budget:
    def __init__(self, iterations: Iterations) -> None:
        self._iterations = iterations
        self._start = time.perf_counter()
        self._process = ProcessGauge()
        self.most_events = self._most_resident_bytes = 0

    def has_time(self, seconds: float) -> bool:
        return self._iterations.all_own_seconds <= seconds + SHARE_OF_TIME * (time.perf_counter() - self._start)

    @property
    def host_bytes(self) -> int:
        return self._process.held()

    def allot_to_sample(self) -> None:
        allowed = int(FREE_BYTES + SHARE_OF_MEMORY * max(0, self._process.held()))
        if (free := self._process.free()) >= 0:
            allowed = min(allowed, free // 2)
        self.most_events = allowed // BYTES_PER_EVENT
        self._most_resident_bytes = highest_resident_bytes() + 2 * allowed

    def admits(self, nodes: int, lines: int = 0) -> bool:
        """The profiler does not tell how many events it has, so they are estimated from the step's nodes or lines."""
        return max(nodes * EVENTS_PER_NODE, lines * EVENTS_PER_LINE) <= self.most_events

    @property
    def has_memory(self) -> bool:
        """For operators that leave neither a node nor a line of the user's."""
        return self._process.held() <= self._most_resident_bytes
