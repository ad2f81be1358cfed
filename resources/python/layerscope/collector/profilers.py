"""Starts and stops PyTorch's profiler for one step, and leaves nothing of it behind."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import re
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import torch

from .hooks import C

KINETO_LINE = re.compile(rb"[A-Z]+:(\d{4}-\d\d-\d\d | External init)|\[[IW]\d+ .*(kineto|profiler|observer)")
ERROR_LEVEL = 2
NAMES_OVERLOADS = hasattr(C._profiler._ProfilerEvent, "overload_name")
# Kineto reads it whenever a profiler stops.
TEARDOWN = "TEARDOWN_CUPTI"
# From this version of CUDA on, CUPTI can be attached again in a process that has CUDA graphs.
SAFE_WITH_GRAPHS = (12, 6)


@contextlib.contextmanager
def without_kineto_lines() -> Iterator[None]:
    """Kineto has no switch for them that would not also silence the script's profiler. Other lines are passed on."""
    with tempfile.TemporaryFile() as caught:
        standard_error = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
            caught.seek(0)
            if others := b"".join(line for line in caught if not KINETO_LINE.match(line)):
                os.write(2, others)


@contextlib.contextmanager
def teardown_set_to(value: str) -> Iterator[None]:
    """Past os.environ, which the script reads. A value of its own stands."""
    is_ours = TEARDOWN not in os.environ
    if is_ours:
        os.putenv(TEARDOWN, value)
    try:
        yield
    finally:
        if is_ours:
            os.unsetenv(TEARDOWN)


def cpp_log_level() -> ctypes.c_int:
    """While memory is profiled, the CPU's allocator logs a warning for each older block that is freed."""
    try:
        return ctypes.c_int.in_dll(ctypes.CDLL(C.__file__), "FLAGS_caffe2_log_level")
    except (OSError, ValueError):  # a build that logs through glog
        return ctypes.c_int()


def can_time_kernels(device: torch.device) -> bool:
    kinds = {activity.name.lower() for activity in torch.profiler.supported_activities()}
    return device.type in kinds & {"cuda", "xpu"}


def is_script_profiling() -> bool:
    return bool(C._autograd._profiler_enabled())


def mark(name: str, tensors: list[torch.Tensor]) -> None:
    """Leaves an empty span among the operators."""
    C._autograd._record_function_with_args_exit(C._autograd._record_function_with_args_enter(name, *tensors))


def detach_from_cuda(device: torch.device, has_graphs: bool) -> None:
    """Until CUPTI is finalised, every launch is 10% to 20% slower.

    It is done once, after the last sample, because a profiler that starts while CUPTI is being finalised can hang.
    """
    version = tuple(int(part) for part in (torch.version.cuda or "0.0").split(".")[:2])
    if not can_time_kernels(device) or device.type != "cuda" or (has_graphs and version < SAFE_WITH_GRAPHS):
        return
    last = Profilers(device, detailed=False, teardown="1")
    last.start()
    last.stop()


class Profile:
    """What the profiler has recorded, at once or in several parts."""

    def __init__(self, results: list[Any]) -> None:
        self._results = results

    @functools.cached_property
    def events(self) -> list[Any]:
        """As a flat list, which has the kernels too."""
        return [event for result in self._results for event in result.events()]

    def roots(self) -> list[Any]:
        return [event for result in self._results for event in result.experimental_event_tree()]


class Profilers:
    """If it is `detailed`, it also records allocations and what each operator is given."""

    # So that the hook that watches for the script's profiler passes over ours.
    is_switching = False

    def __init__(self, device: torch.device, detailed: bool, with_kernels: bool = True, teardown: str = "0") -> None:
        self.has_kernels = with_kernels and can_time_kernels(device)
        self.is_running = False
        self._device, self._detailed, self._teardown = device, detailed, teardown
        self._log_level = cpp_log_level()
        self._scripts_log_level = self._log_level.value
        self._results: list[Any] = []

    def start(self) -> None:
        """It sees this thread, and the backward passes that this thread starts."""
        self.is_running = True
        self._log_level.value = ERROR_LEVEL
        options = {"capture_overload_names": True} if NAMES_OVERLOADS and self._detailed else {}
        with self._switching():
            profiler: Any = torch.autograd.profiler.profile(
                use_device=self._device.type if self.has_kernels else None,
                use_kineto=True,
                profile_memory=self._detailed,
                experimental_config=C._profiler._ExperimentalConfig(**options),
                record_shapes=self._detailed or self._device.type != "cpu",
            )
            profiler.__enter__()

    def pause(self) -> None:
        """On the thread that has started it. It waits for the device, whose kernels are a part of the result."""
        if not self.is_running:
            return
        self.is_running = False
        try:
            if is_script_profiling():
                with (
                    self._switching(),
                    teardown_set_to(self._teardown) if self.has_kernels else contextlib.nullcontext(),
                ):
                    self._wait_for_device()
                    # Rather than __exit__, which in older versions makes a Python object of every event.
                    self._results.append(C._autograd._disable_profiler())
                    torch.autograd.profiler._run_on_profiler_stop()
                    # A thread of Kineto's arranges for CUPTI to be finalised inside the next call of CUDA.
                    for _ in range(10 if self._teardown == "1" else 0):
                        time.sleep(0.01)
                        self._wait_for_device()
        finally:
            self._log_level.value = self._scripts_log_level

    def stop(self) -> Profile:
        self.pause()
        results, self._results = self._results, []
        return Profile(results)

    def _wait_for_device(self) -> None:
        if self.has_kernels:
            getattr(torch, self._device.type).synchronize(self._device)

    @contextlib.contextmanager
    def _switching(self) -> Iterator[None]:
        """Kineto calls CUDA on the current device, which would start a context on a card that is not in use."""
        Profilers.is_switching = True
        is_gpu = self._device.type in ("cuda", "xpu")
        try:
            current = getattr(torch, self._device.type).device(self._device) if is_gpu else contextlib.nullcontext()
            with without_kineto_lines(), current:
                yield
        finally:
            Profilers.is_switching = False
