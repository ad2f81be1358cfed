"""Starts and stops PyTorch's profiler for one step, and keeps its chatter off standard error."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from typing import Any

import torch

from .hooks import C

KINETO_LINE = re.compile(rb"[A-Z]+:(\d{4}-\d\d-\d\d | External init)|\[[IW]\d+ .*(kineto|profiler|observer)")
ERROR_LEVEL = 2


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


class Profilers:
    """If it is `detailed`, it also records allocations and what each operator is given."""

    # So that the hook that watches for the script's profiler passes over ours.
    is_switching = False

    def __init__(self, device: torch.device, detailed: bool, with_kernels: bool = True) -> None:
        self._log_level = cpp_log_level()
        self._scripts_log_level = self._log_level.value
        self._running = False
        self.has_kernels = with_kernels and can_time_kernels(device)
        self._profiler: Any = torch.autograd.profiler.profile(
            use_device=device.type if self.has_kernels else None,
            use_kineto=True,
            profile_memory=detailed,
            record_shapes=detailed or device.type != "cpu",
        )

    def start(self) -> None:
        self._running = True
        self._log_level.value = ERROR_LEVEL
        with self._switching():
            self._profiler.__enter__()

    def stop(self) -> Any:
        """Returns the profiler's result. It waits for the device, whose kernels are a part of that."""
        if not self._running:
            return None
        self._running = False
        try:
            with self._switching():
                if not is_script_profiling():
                    return None
                if self.has_kernels:
                    getattr(torch, self._profiler.use_device).synchronize()
                # Rather than __exit__, which in older versions makes a Python object of every event.
                result = C._autograd._disable_profiler()
                torch.autograd.profiler._run_on_profiler_stop()
                return result
        finally:
            self._log_level.value = self._scripts_log_level

    @contextlib.contextmanager
    def _switching(self) -> Iterator[None]:
        Profilers.is_switching = True
        try:
            with without_kineto_lines():
                yield
        finally:
            Profilers.is_switching = False
