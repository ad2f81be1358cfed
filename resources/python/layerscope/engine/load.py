"""Measures how busy other programs keep the processors that this process may use."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

LEAST_SECONDS = 0.25  # Linux's clock ticks every 10 ms


def processor_seconds() -> tuple[float, float]:
    """All the time of those processors so far, and how much of it went to other programs."""
    names = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    with open("/proc/stat") as file:
        rows = [[int(ticks) for ticks in fields[1:9]] for fields in map(str.split, file) if fields[0] in names]
    whole, idle = sum(map(sum, rows)), sum(row[3] + row[4] for row in rows)
    tick = 1 / os.sysconf("SC_CLK_TCK")
    return whole * tick, (whole - idle) * tick - time.process_time()


class LoadMeter:
    def __init__(self) -> None:
        self.whole = self.others = 0.0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if not os.path.exists("/proc/stat"):
            yield
            return
        whole, others = processor_seconds()
        yield
        later_whole, later_others = processor_seconds()
        self.whole += later_whole - whole
        self.others += later_others - others

    def describe(self) -> dict[str, float]:
        if not self.whole or self.whole < LEAST_SECONDS * len(os.sched_getaffinity(0)):
            return {}
        return {"other_load": min(max(self.others / self.whole, 0.0), 1.0)}
