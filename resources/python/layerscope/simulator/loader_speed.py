"""Measures how fast the script's loader gives batches when nothing else holds it up."""

from __future__ import annotations

import statistics
import time
from typing import Any

from torch.utils.data import DataLoader, dataloader

from ..collector.hooks import C

MOST_SECONDS = 1.5
MOST_BATCHES = 20


def keep_loaders() -> None:
    """An iterator does not keep its loader, and neither does `for batch in DataLoader(...)`."""
    kind: Any = dataloader._BaseDataLoaderIter
    start = kind.__init__

    def init(self: Any, loader: Any) -> None:
        self.layerscope_loader = loader
        start(self, loader)

    kind.__init__ = init


def seconds_per_batch(loader: Any) -> float | None:
    """On a pass of its own. None if that fails, as it does for a dataset that is on the GPU."""
    try:
        with C._DisableTorchDispatch(), C.DisableTorchFunction():  # which would slow it
            loader.pin_memory = False
            batches = DataLoader.__iter__(loader) if type(loader).__module__.startswith("accelerate") else iter(loader)
            # The first batch of each worker has that worker's start in it.
            workers: int = max(1, loader.num_workers)
            ahead = workers * (loader.prefetch_factor or 1) if is_already_running(loader) else workers
            times = [time.perf_counter()]
            for _ in batches:
                times.append(time.perf_counter())
                timed = len(times) - 1 - ahead
                is_enough = timed >= MOST_BATCHES or times[-1] - times[0] > MOST_SECONDS
                if timed > 0 and timed % workers == 0 and is_enough:
                    break
    except Exception:
        return None
    # Workers give their batches in bursts. The median round is not upset by a pause of the garbage collector.
    rounds = [later - earlier for earlier, later in zip(times[ahead::workers], times[ahead + workers :: workers])]
    if rounds:
        return statistics.median(rounds) / workers
    return (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else None


def is_already_running(loader: Any) -> bool:
    """A loader that keeps one iterator for all its passes has batches waiting."""
    return type(loader).__iter__ is not DataLoader.__iter__ and bool(loader.num_workers)
