"""Watches all of a training from the side: its stack, the host's memory, its loader, its compiling and its modes."""

from __future__ import annotations

import _thread
import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable
from time import sleep
from typing import Any

import torch

from . import tracer
from .compiles import Compiles
from .gauges import ProcessGauge, heap_bytes
from .iterations import Iterations
from .journal import Journal
from .stacks import Stacks
from .workers import Workers

# A mode counts as left on if it is on in so many backward passes in a row.
PASSES_TO_BE_LEFT_ON = 8
PASSES_FOR_PROFILER = 50
MOST_LOADERS = 8
MOST_SECONDS_BETWEEN_STACKS = 60.0
# Reading the heap's figures takes no more than this share of the time.
HEAP_SHARE = 0.002


def modes_that_are_on(device: torch.device, is_profiled: bool, retains_graph: bool) -> dict[str, bool]:
    tracing = sys.modules.get("tracemalloc")
    return {
        "anomaly": torch.is_anomaly_enabled(),
        "retain_graph": retains_graph,
        "profiler": is_profiled,
        "tracemalloc": bool(tracing and tracing.is_tracing()),
        "launch_blocking": device.type == "cuda" and os.environ.get("CUDA_LAUNCH_BLOCKING") == "1",
        "no_caching": device.type == "cuda" and os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING", "0") != "0",
        "distributed_debug": os.environ.get("TORCH_DISTRIBUTED_DEBUG", "").upper() == "DETAIL" and "RANK" in os.environ,
    }


class Observer:
    def __init__(self, journal: Journal, iterations: Iterations, workers: Workers, is_on: bool, samples: bool) -> None:
        """Without `samples` it only reads the host's memory."""
        self._journal = journal
        self._iterations = iterations
        self._is_on = is_on
        self._samples = is_on and samples
        self._workers = workers
        self._stacks = Stacks()
        self._compiles = Compiles()
        self._process = ProcessGauge()
        self._is_running = False
        self._steps = self._backwards = self._loaders = 0
        self._next_reading = self._next_check = 1
        self._started = self._next_stacks = self._next_heap = 0.0
        self._loader = self._thread = 0
        # The line that last turned each mode on, and the backward pass since which it has been on.
        self._mode_lines: dict[str, tracer.Line | None] = {}
        self._on_since: dict[str, int] = {}
        self._written: set[str] = set()
        # Gives the lines that add to the autograd graph.
        self.model_lines: Callable[[], set[tracer.Line]] = set

    def restart(self) -> None:
        """The steps so far were calls of the model before its training."""
        self._steps = self._loader = 0
        self._next_reading, self._stacks = 1, Stacks()

    def note_loop(self) -> None:
        """After a call of the model, in a script that does not train."""
        if self._steps < 2:
            self._stacks.note_loop()

    def mode_set(self, mode: str) -> None:
        self._mode_lines[mode] = tracer.users_line(sys._getframe())

    def backward_starting(self, device: torch.device, is_profiled: bool, retains_graph: bool) -> None:
        """Only some passes are looked at, and fewer as the script goes on."""
        self._backwards += 1
        if self._backwards < self._next_check or not self._samples:
            return
        self._next_check = self._backwards + 1 + self._backwards // 8
        self._stacks.note_loop()
        if retains_graph:
            self.mode_set("retain_graph")
        for mode, is_on in modes_that_are_on(device, is_profiled, retains_graph).items():
            passes = self._backwards - self._on_since.setdefault(mode, self._backwards) + 1
            if not is_on:
                del self._on_since[mode]
            elif passes >= (PASSES_FOR_PROFILER if mode == "profiler" else PASSES_TO_BE_LEFT_ON):
                self._write_habit(mode, self._mode_lines.get(mode))

    def _write_habit(self, kind: str, line: tracer.Line | None) -> None:
        if kind not in self._written:
            self._written.add(kind)
            self._journal.write(
                "habit", {"kind": kind, "file": line[0] if line else "", "line": line[1] if line else 0}
            )

    def step_ended(self, thread: int, phase: Callable[[], str | None], loader: Any) -> None:
        if not self._is_on:
            return
        self._steps += 1
        start = time.perf_counter()
        if self._samples:
            self._sample_step(thread, phase, loader)
        if self._steps >= self._next_reading or self._workers.reading:
            self._write_memory()
        self._iterations.add_own_time(time.perf_counter() - start)

    def _sample_step(self, thread: int, phase: Callable[[], str | None], loader: Any) -> None:
        if self._steps == 1:
            self._start(thread, phase)
        self._stacks.step_ended()
        for event in self._compiles.news():
            self._journal.write("compile", event)
        if loader is not None and id(loader) != self._loader and self._loaders < MOST_LOADERS:
            self._loader, self._loaders = id(loader), self._loaders + 1
            self._journal.write("loader", self._workers.describe(loader))
        if time.perf_counter() >= self._next_stacks:
            self._write_stacks()

    def _write_memory(self) -> None:
        self._next_reading = self._steps + 1 + self._steps // 16
        (pid, workers, size), self._workers.reading = self._workers.reading or (0, 0, 0), None
        of_workers = {"first_worker": pid, "workers": workers, "worker_bytes": size} if workers else {}
        of_process = {"process_bytes": self._process.held(), **self._read_heap()}
        self._journal.write("host", {"step": self._steps, **of_process, **of_workers})

    def _read_heap(self) -> dict[str, int]:
        """Only where the process's memory stands for the device's."""
        start = time.thread_time()
        is_due = isinstance(self._iterations.gauges[0], ProcessGauge) and time.perf_counter() >= self._next_heap
        if not is_due or not (heap := heap_bytes()):
            return {}
        self._next_heap = time.perf_counter() + (time.thread_time() - start) / HEAP_SHARE
        return {"heap_bytes": heap[0], "free_heap_bytes": heap[1]}

    def _write_stacks(self) -> None:
        now = time.perf_counter()
        self._next_stacks = now + min(max(now - self._started, 2.0), MOST_SECONDS_BETWEEN_STACKS)
        for event in self._compiles.given_up():
            self._journal.write("compile", event)
        if self._steps > 1:
            self._journal.write("stacks", {"steps": self._steps - 1, **self._stacks.describe(self.model_lines())})

    def _start(self, thread: int, phase: Callable[[], str | None]) -> None:
        """On a thread that `threading` does not list."""

        def watch() -> None:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            with contextlib.suppress(Exception):  # the script goes on, and its steps are still recorded
                while self._is_running:
                    sleep(self._stacks.period)
                    self._stacks.take(self._thread, phase())
                    self._workers.read()

        self._thread, self._started = thread, time.perf_counter()
        self._stacks.restart()
        if not self._is_running:
            self._is_running = True
            with contextlib.suppress(RuntimeError):  # no more threads are allowed
                _thread.start_new_thread(watch, ())

    def stop(self) -> None:
        self._is_running = False

    def finish(self) -> None:
        """It reads no memory, since the script may have freed its variables by now."""
        self.stop()
        if self._steps and self._samples:
            self._write_stacks()
