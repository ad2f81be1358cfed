"""Starts the user's own script so that it outlives the window and the link, and finds it again."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from typing import Any

from .cache import make_private_folder, size_of
from .link import Call, Refusal
from .slurm import Job

DEFAULT_STORE_MIB = 2048


def supervisor_of(recording: str) -> tuple[str, int] | None:
    """Its machine and its process id, if it is one of ours."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError), open(recording, "rb") as file:
        launch = json.loads(file.readline(1 << 20))["launch"]
        return launch["host"], int(launch["pid"])
    return None


def is_running(recording: str) -> bool | None:
    """None where that cannot be told: for a script that Layerscope did not start, or on another login node."""
    supervisor = supervisor_of(recording) if os.path.exists(recording + ".log") else None
    if not supervisor or supervisor[0] != os.uname().nodename:
        return None
    command = ["ps", "-ww", "-o", "args=", "-p", str(supervisor[1])]
    with contextlib.suppress(OSError):
        if not os.path.isdir("/proc/self"):
            return os.fsencode(recording) in subprocess.run(command, capture_output=True, check=False).stdout
        with open(f"/proc/{supervisor[1]}/cmdline", "rb") as file:
            return os.fsencode(recording) in file.read().split(b"\0")
    return False


def signal_script(_call: Call, path: str, name: str) -> dict[str, Any]:
    """`name` is as in "XCPU" or "RTMIN+2", since the numbers differ between systems."""
    base, _, offset = name.partition("+")
    number = getattr(signal, "SIG" + base, None)
    if number and (supervisor := supervisor_of(path)) and is_running(path):
        os.kill(supervisor[1], number + int(offset or 0))
    return {}


def environment_for(order: dict[str, Any]) -> dict[str, str]:
    path = ":".join(filter(None, [os.path.dirname(order["python"]), *os.get_exec_path()]))
    # Its output goes to a file, and is to show at once.
    return {**os.environ, "PYTHONUNBUFFERED": "1", "PATH": path, **order["variables"]}


def make_recording(order: dict[str, Any], folder: str) -> str:
    """Makes its files, empty and private: in the store, or in the script's folder if that is full or cannot be had."""
    store = os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "layerscope")
    bound = int(os.environ.get("LAYERSCOPE_STORE_MIB") or DEFAULT_STORE_MIB) << 20

    def make_in(place: str) -> str:
        recording = os.path.abspath(os.path.join(place, order["name"]))
        for suffix in ("", ".log", ".err") if order["errors_apart"] else ("", ".log"):
            os.close(os.open(recording + suffix, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        return recording

    with contextlib.suppress(OSError):
        for each in (store, os.path.join(store, "recordings")):
            make_private_folder(each)
        if size_of(store) < bound and shutil.disk_usage(store).free > 0:
            return make_in(os.path.join(store, "recordings"))
    return make_in(folder)


def start_script(_call: Call, order: dict[str, Any], code: str) -> dict[str, Any]:
    folder = os.path.expanduser(order["folder"] or "~")
    if not os.path.isdir(folder):
        raise Refusal(f"has no folder {order['folder']}.")
    job = None if order["srun"] is None else [order["srun"], Job(order["srun"]).name]
    spec = {"command": order["command"], "errors_apart": order["errors_apart"], "job": job}
    try:
        recording = make_recording(order, folder)
        with open(recording + ".log", "ab") as output:
            supervisor = subprocess.Popen(
                # The profile's PYTHONPATH and PYTHONHOME are for the script's Python, which may be another.
                [sys.executable, "-BES", os.path.join(code, "supervise.py"), recording],
                cwd=folder,
                env=environment_for(order),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        assert supervisor.stdin
        with supervisor.stdin as pipe:  # other users can read a command line
            pipe.write(json.dumps(spec).encode())
    except OSError as error:
        raise Refusal(f"cannot write {error.filename or 'the recording'}: {error.strerror}.") from None
    while not supervisor_of(recording):
        if supervisor.poll() is not None and not supervisor_of(recording):
            raise Refusal(f"cannot write {recording}, so the script was not started. Its disk may be full.")
        time.sleep(0.02)
    return {"path": recording}
