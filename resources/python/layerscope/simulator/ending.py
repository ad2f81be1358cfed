"""Ends a forecast's command, with all that it has started, and without its exit handlers."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys

from ..collector import startup
from . import request

# They were made for checkpoints. One that has got a file after all stays.
folders_to_remove: list[str] = []


def parents() -> dict[int, int]:
    """Of every process."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
            found[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
    return found


def was_started_with(process: int, variable: bytes) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{process}/environ", "rb") as file:
        return variable in file.read().split(b"\0")
    return False


def send(processes: set[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process, number)


def stop_processes(recording: str | None) -> set[int]:
    """Those that this one has started. With a `recording`, also all others that record to it, such as its shell."""
    variable = os.fsencode(f"{startup.VARIABLE}={recording}")
    ended = {os.getpid()}
    while True:
        new = {
            process
            for process, parent in parents().items()
            if process not in ended and (parent in ended or (recording and was_started_with(process, variable)))
        }
        if not new:
            return ended - {os.getpid()}
        send(new, signal.SIGSTOP)
        ended |= new


def end_processes(recording: str | None) -> None:
    """They are stopped first, so that none sees another end, or starts a new one."""
    send(stop_processes(recording), signal.SIGKILL)


def end_command(recording: str, status: int = 0) -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    others = stop_processes(recording)
    shutil.rmtree(request.scratch_folder(recording), ignore_errors=True)
    for folder in reversed(folders_to_remove):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    send(others, signal.SIGKILL)  # last, since Layerscope ends this process once its shell has gone
    os._exit(status)
