"""Appends to a recording: JSON lines that every process of a job writes to. docs/run-format.md has the format."""

from __future__ import annotations

import base64
import contextlib
import errno
import fcntl
import json
import os
import time
import zlib
from typing import Any

from . import secrets

MARK = "layerscope-recording"
VERSION = 1


def say(text: str) -> None:
    """Past sys.stderr, which the script may have replaced with a log of its own."""
    with contextlib.suppress(OSError):
        os.write(2, f"Layerscope: {text}\n".encode(errors="replace"))


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:2000]}"
    try:
        return secrets.masked_text(cause)
    except (OSError, MemoryError):  # the script may have used up its files or its memory
        return type(error).__name__


def say_stopped(error: BaseException) -> None:
    say(f"Recording is off, and the script goes on. ({cause_of(error)})")


def new_name(script: str) -> str:
    stem = os.path.splitext(os.path.basename(script))[0] + time.strftime("-%Y%m%d-%H%M%S")
    # The tasks of one job may start in the same second, in one shared folder.
    return f"{stem}-{os.getpid()}.lsrec" if os.path.exists(stem + ".lsrec") else stem + ".lsrec"


def add_launch(path: str, command: list[str]) -> bool:
    """Starts a recording, or a further part of one. Says why, and returns False, if it cannot."""
    launch = {
        "command": secrets.masked_command(command),
        "folder": os.getcwd(),
        "host": os.uname().nodename,
        "pid": os.getpid(),
        "date": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime()),
    }
    start = f'{{"{MARK}":{VERSION},'
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                if file.read(64).lstrip()[: len(start)] not in (b"", start.encode()):
                    raise OSError(errno.EEXIST, "It is not a recording of this version, so it is left as it is", path)
        journal = Journal(path, os.O_CREAT)
        journal.write_line(f'{start}"launch":{json.dumps(launch)}}}')
        journal.close()
    except OSError as error:
        say_stopped(error)
        return False
    return True


def packed(value: Any) -> dict[str, Any]:
    """A large value, compressed as saved runs keep it."""
    text = json.dumps(value, separators=(",", ":")).encode()
    return {"bytes": len(text), "zlib": base64.b64encode(zlib.compress(text, 4)).decode()}


class Journal:
    """Each line is one unbuffered write, so it is there after a kill and the lines of two processes do not mix."""

    def __init__(self, path: str, flags: int = 0) -> None:
        self.path = path
        # Tells this process's lines from those of the others. A pid would not, across machines.
        self.process = int.from_bytes(os.urandom(4), "big")
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | flags, 0o666)
        # A crash may have left half a line.
        self._prefix = "\n" if os.fstat(self._file).st_size else ""
        # On NFS, appends from two machines overwrite each other unless they hold a lock.
        self._locks = os.environ.get("SLURM_NNODES", "1") != "1" or os.environ.get("GROUP_WORLD_SIZE", "1") != "1"

    def write(self, kind: str, body: dict[str, Any]) -> None:
        self.write_line(json.dumps({kind: body, "process": self.process}, separators=(",", ":")))

    def write_line(self, line: str) -> None:
        data = f"{self._prefix}{line}\n".encode()
        self._prefix = ""
        self._lock(fcntl.LOCK_EX)
        try:
            if os.write(self._file, data) < len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path) from None
        finally:
            self._lock(fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._file)
        self._file = -1

    def _lock(self, operation: int) -> None:
        if self._locks:
            with contextlib.suppress(OSError):  # Lustre is often mounted without locks, and needs none
                fcntl.lockf(self._file, operation)
