"""Reads the memory of each device, without changing what the script reads of it."""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import functools
import os
import platform
import resource
import signal
from collections.abc import Callable, Iterator
from time import sleep
from typing import Any

import torch

from .hooks import C, hide_from_compiler

# The functions through which Python reads an allocator's statistics, and resets their peaks.
ALLOCATOR_FUNCTIONS = {
    "cuda": ("_cuda_memoryStats", "_cuda_resetPeakMemoryStats"),
    "xpu": ("_xpu_memoryStats", "_xpu_resetPeakMemoryStats"),
    "any": ("_accelerator_getDeviceStats", "_accelerator_resetPeakStats"),
}
PAGE_BYTES = resource.getpagesize()
POLL_SECONDS = 0.01

# Peak allocated, peak reserved and held bytes. -1 is unknown.
Reading = tuple[int, int, int]


def statistics_in(nested: dict[str, Any]) -> Iterator[tuple[tuple[str, str], dict[str, int]]]:
    for name, value in nested.items():
        if isinstance(value, dict):
            for pool, statistic in [("", value)] if "peak" in value else value.items():
                if isinstance(statistic, dict) and "peak" in statistic:
                    yield (name, pool), statistic


class SharedPeaks:
    """An allocator has one set of peaks, which both we and the script reset. Each gets what the other's reset hid."""

    def __init__(self) -> None:
        self.originals: dict[str, tuple[Any, Any]] = {}
        # By device index.
        self._owed_to_script: dict[int, dict[tuple[str, str], int]] = {}
        self._owed_to_us: dict[int, tuple[int, int]] = {}
        for kind, (read, reset) in ALLOCATOR_FUNCTIONS.items():
            if hasattr(C, read) and hasattr(C, reset):
                self.originals[kind] = (getattr(C, read), getattr(C, reset))
                setattr(C, read, self._reader_for_script(kind))
                setattr(C, reset, self._resetter_for_script(kind))

    def _reader_for_script(self, kind: str) -> Callable[[int], Any]:
        def read(index: int) -> Any:
            nested = self.originals[kind][0](index)
            owed = self._owed_to_script.get(index, {})
            for key, statistic in statistics_in(nested):
                statistic["peak"] = max(statistic["peak"], owed.get(key, 0))
            return nested

        hide_from_compiler(read)
        return read

    def _resetter_for_script(self, kind: str) -> Callable[[int], None]:
        def reset(index: int) -> None:
            read_statistics, reset_peaks = self.originals[kind]
            with contextlib.suppress(RuntimeError, KeyError):  # the reset below raises what the script expects
                self._owed_to_us[index] = self._peaks_in(read_statistics(index), index)
            reset_peaks(index)
            self._owed_to_script.pop(index, None)

        hide_from_compiler(reset)
        return reset

    def _peaks_in(self, nested: dict[str, Any], index: int) -> tuple[int, int]:
        allocated, reserved = self._owed_to_us.pop(index, (0, 0))
        return (
            max(allocated, nested["allocated_bytes"]["all"]["peak"]),
            max(reserved, nested["reserved_bytes"]["all"]["peak"]),
        )

    def take(self, kind: str, index: int) -> Reading:
        """The peaks since the last call."""
        read_statistics, reset_peaks = self.originals[kind]
        nested = read_statistics(index)
        owed = self._owed_to_script.setdefault(index, {})
        for key, statistic in statistics_in(nested):
            if statistic["peak"] > owed.get(key, 0):
                owed[key] = statistic["peak"]
        reset_peaks(index)
        return (*self._peaks_in(nested, index), nested["allocated_bytes"]["all"]["current"])


@functools.cache
def shared_peaks() -> SharedPeaks:
    return SharedPeaks()


def highest_resident_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


class HeapFigures(ctypes.Structure):
    """glibc's struct mallinfo2."""

    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in NAMES.split()]


def heap_bytes() -> tuple[int, int] | None:
    """What malloc has handed out, and what it keeps free. It takes glibc 2.33, which walks every free block."""
    if not (read := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        return None
    read.restype = HeapFigures
    heap = read()
    return heap.uordblks + heap.hblkhd, heap.fordblks


def trim_heap() -> None:
    """Gives the pages of the heap's free blocks back to the system."""
    with contextlib.suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


class Gauge:
    """For memory that keeps no peak that we may reset: it is read now and then, and the highest reading counts."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._highest = -1
        self._polls = False

    def held(self) -> int:
        return int(torch.mps.current_allocated_memory()) if self.device.type == "mps" else -1

    def reserved(self) -> int:
        return int(torch.mps.driver_allocated_memory()) if self.device.type == "mps" else -1

    def free(self) -> int:
        """What could still be had beyond the reserved memory."""
        return -1

    def peak(self) -> int:
        """Of the allocator, in this iteration so far."""
        return -1

    def glance(self) -> None:
        held = self.held()  # first, since another thread may take the peak meanwhile
        self._highest = max(self._highest, held)

    def start_polling(self) -> None:
        """From now on it also glances inside phases, until stop_polling()."""

    def stop_polling(self) -> None:
        self._polls = False

    def forget_own_use(self) -> None:
        """The collector has just used and freed much memory of the host."""

    def forget_since_take(self) -> None:
        """Only the collector has used the device since the last take(), and that is no part of anyone's peak."""

    def take(self) -> Reading:
        held = self.held()
        highest, self._highest = max(self._highest, held), held
        return highest, self.reserved(), held

    def describe(self) -> dict[str, Any]:
        """As the protocol's Device."""
        kind = "gpu" if self.device.type in ("cuda", "xpu", "mps") else "plug-in"
        return {"id": str(self.device), "name": self.device.type, "kind": kind}


class ProcessGauge(Gauge):
    """The resident memory of this process. Resetting its peak would change what the script reads from the kernel."""

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"))
        self._file = os.open("/proc/self/statm", os.O_RDONLY) if os.path.exists("/proc/self/statm") else None
        self._record = highest_resident_bytes()

    def __del__(self) -> None:
        if self._file is not None and os:
            os.close(self._file)

    def held(self) -> int:
        return -1 if self._file is None else int(os.pread(self._file, 64, 0).split()[1]) * PAGE_BYTES

    def free(self) -> int:
        if self._file is None:
            return -1
        available = int(value_in("/proc/meminfo", "MemAvailable").split()[0]) * 1024
        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        mapped = int(os.pread(self._file, 64, 0).split()[0]) * PAGE_BYTES
        return available if limit == resource.RLIM_INFINITY else max(0, min(available, limit - mapped))

    def start_polling(self) -> None:
        """On a thread that `threading` does not list. It gets to run while an operator has let go of the GIL."""

        def poll() -> None:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            with contextlib.suppress(OSError):
                while self._polls:
                    self.glance()
                    sleep(POLL_SECONDS)

        self._polls = self._file is not None
        with contextlib.suppress(RuntimeError):  # no more threads are allowed
            _thread.start_new_thread(poll, ())

    def forget_own_use(self) -> None:
        trim_heap()
        self._highest = -1
        self._record = highest_resident_bytes()

    def take(self) -> Reading:
        # Whenever the process sets a new record, the kernel knows the true peak.
        record = highest_resident_bytes()
        if record > self._record and self._file is not None:
            self._highest = max(self._highest, record)
        self._record = record
        return super().take()

    def describe(self) -> dict[str, Any]:
        name = value_in("/proc/cpuinfo", "model name") or platform.machine()
        return {"id": "cpu", "name": name, "kind": "cpu", "memory_bytes": os.sysconf("SC_PHYS_PAGES") * PAGE_BYTES}


class AllocatorGauge(Gauge):
    """The statistics of a device's allocator. They are kept on the host, so reading them waits for nothing."""

    def __init__(self, device: torch.device, kind: str) -> None:
        super().__init__(device)
        self._kind = kind
        self._index = device.index or 0

    def _read(self, name: str, figure: str = "current") -> int:
        return int(shared_peaks().originals[self._kind][0](self._index)[name]["all"][figure])

    def _free_and_total(self) -> tuple[int, int]:
        module = getattr(torch, self.device.type, None)
        try:
            read = getattr(module, "mem_get_info", None) or C._accelerator_getMemoryInfo
            free, total = read(self._index)
        except (AttributeError, RuntimeError):  # not every backend tells
            return -1, 0
        return free, total

    def held(self) -> int:
        return self._read("allocated_bytes")

    def reserved(self) -> int:
        return self._read("reserved_bytes")

    def free(self) -> int:
        return self._free_and_total()[0]

    def peak(self) -> int:
        return self._read("allocated_bytes", "peak")

    def glance(self) -> None:
        """The allocator keeps the peak."""

    def forget_since_take(self) -> None:
        shared_peaks().originals[self._kind][1](self._index)

    def take(self) -> Reading:
        return shared_peaks().take(self._kind, self._index)

    def describe(self) -> dict[str, Any]:
        described = super().describe()
        if self._kind == "any":
            return {**described, "memory_bytes": self._free_and_total()[1]}
        card = getattr(torch, self._kind).get_device_properties(self._index)
        return {**described, "name": card.name, "memory_bytes": card.total_memory}


def value_in(path: str, key: str) -> str:
    """From a file of "key: value" lines; "" if there is none."""
    with contextlib.suppress(OSError), open(path, encoding="utf-8") as file:
        return next((line.partition(":")[2].strip() for line in file if line.startswith(key)), "")
    return ""


def gauge_for(device: torch.device) -> Gauge:
    """Only for a device that the script has used: touching any other would start its driver."""
    if device.type == "cpu":
        return ProcessGauge()
    kind = device.type if device.type in ALLOCATOR_FUNCTIONS else "any"
    if device.type != "mps" and kind in shared_peaks().originals:
        gauge = AllocatorGauge(device, kind)
        with contextlib.suppress(RuntimeError, KeyError):  # a backend whose allocator keeps no statistics
            gauge.held()
            return gauge
    return Gauge(device)
