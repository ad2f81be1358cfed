"""Logs the memory of each epoch of your own training loop, as a CSV that Layerscope charts and follows live.

Copy this file next to your script:

    from layerscope_meter import MemoryMeter

    meter = MemoryMeter("memory.csv")
    for epoch in range(epochs):
        train_one_epoch()
        meter.end_epoch(epoch)

On a GPU it logs the allocator's statistics, and resets their peaks after each epoch. Without one it logs the resident
memory of the process. With several processes, give each its own file or log from one of them.
"""

from __future__ import annotations

import contextlib
import csv
import os
import time
from pathlib import Path

import torch

COLUMNS = (
    "epoch",
    "peak_allocated_bytes",
    "peak_reserved_bytes",
    "held_bytes",
    "peak_rss_bytes",
    "rss_bytes",
    "seconds",
    "batches_per_second",
    "mean_loss",
    "capacity_bytes",
    "device",
)


class MemoryMeter:
    """Appends to `path`, so a resumed run continues its file. `device` defaults to the current GPU, else the CPU."""

    def __init__(self, path: str | os.PathLike[str], device: torch.device | str | int | None = None) -> None:
        self._path = Path(path)
        self._device = torch.device(device if device is not None else "cuda" if torch.cuda.is_available() else "cpu")
        if self._device.type not in ("cuda", "cpu"):
            raise ValueError(f"MemoryMeter measures CUDA devices and the CPU, not {self._device}")
        earlier = self._path.read_text(encoding="utf-8") if self._path.exists() else ""
        if not earlier:
            self._append(COLUMNS)
        elif earlier.splitlines()[0] != ",".join(COLUMNS):
            raise ValueError(f"{self._path} is not a file of MemoryMeter; choose another name")
        elif not earlier.endswith("\n"):
            os.truncate(self._path, self._path.read_bytes().rfind(b"\n") + 1)  # a row that a crash cut short
        self._next_epoch = 1
        self._begin_epoch()

    def end_epoch(self, epoch: int | None = None, *, loss: float | None = None, batches: int | None = None) -> None:
        """Writes one row and starts the next epoch. Without `epoch`, it counts on from the last, or from 1."""
        row = self._gpu_memory() if self._device.type == "cuda" else self._process_memory()
        seconds = time.perf_counter() - self._start
        epoch = self._next_epoch if epoch is None else epoch
        row.update(epoch=epoch, seconds=f"{seconds:.6f}", mean_loss="" if loss is None else float(loss))
        row.update(batches_per_second="" if batches is None else f"{batches / seconds:.6f}")
        self._append(tuple(row.get(column, "") for column in COLUMNS))
        self._next_epoch = epoch + 1
        self._begin_epoch()

    def _begin_epoch(self) -> None:
        self._peak_was_reset = False
        if self._device.type == "cuda":
            torch.cuda.init()  # there are no statistics to reset before this
            torch.cuda.reset_peak_memory_stats(self._device)
        else:
            with contextlib.suppress(OSError):
                Path("/proc/self/clear_refs").write_text("5")  # resets the peak of resident memory
                self._peak_was_reset = True
        self._start = time.perf_counter()

    def _gpu_memory(self) -> dict[str, object]:
        torch.cuda.synchronize(self._device)
        card = torch.cuda.get_device_properties(self._device)
        return {
            "peak_allocated_bytes": torch.cuda.max_memory_allocated(self._device),
            "peak_reserved_bytes": torch.cuda.max_memory_reserved(self._device),
            "held_bytes": torch.cuda.memory_allocated(self._device),
            "capacity_bytes": card.total_memory,
            "device": card.name,
        }

    def _process_memory(self) -> dict[str, object]:
        """Only Linux tells; elsewhere the row has times alone."""
        row: dict[str, object] = {"device": "cpu"}
        with contextlib.suppress(OSError, KeyError):
            status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
            row["rss_bytes"] = int(status["VmRSS"].split()[0]) * 1024
            if self._peak_was_reset:
                row["peak_rss_bytes"] = int(status["VmHWM"].split()[0]) * 1024
        return row

    def _append(self, row: tuple[object, ...]) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(row)
