"""Serves calls until the link ends, and then ends all that they started."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

from .cache import store
from .files import list_files, read_file
from .link import Call, Cancelled, Refusal, read_frame
from .login import adopt_login_environment
from .processes import run
from .pythons import find_pythons
from .scripts import signal_script, start_script

# Layerscope sends a frame every few seconds. A link can be lost without either side being told.
SILENCE_SECONDS = 60
SERVICES: dict[str, Callable[..., dict[str, Any]]] = {
    each.__name__: each for each in (store, find_pythons, run, list_files, read_file, start_script, signal_script)
}


def serve(call: Call, service: str, arguments: dict[str, Any]) -> None:
    try:
        call.send(done=SERVICES[service](call, **arguments))
    except Cancelled:
        pass
    except Refusal as refusal:
        call.send(refused=str(refusal), remedy=refusal.remedy)
    except Exception as error:
        traceback.print_exc()
        call.send(refused=f"could not serve Layerscope: {type(error).__name__}: {error}.", remedy="show diagnostics")


def end_link(*_: Any) -> None:
    raise Cancelled


def main() -> None:
    adopt_login_environment()
    endings = (signal.SIGALRM, signal.SIGHUP, signal.SIGTERM)
    for number in endings:
        signal.signal(number, end_link)
    calls: dict[int, tuple[Call, threading.Thread]] = {}
    with contextlib.suppress(Cancelled, OSError):
        signal.alarm(SILENCE_SECONDS)
        while frame := read_frame():
            signal.alarm(SILENCE_SECONDS)
            header, number = frame[0], frame[0]["call"]
            calls = {key: each for key, each in calls.items() if each[1].is_alive()}
            if "service" in header or "ping" in header:  # an answer may have to wait, and reading must not
                call = Call(number)
                work = (call, header["service"], header["arguments"]) if "service" in header else ()
                calls[number] = (call, threading.Thread(target=serve if work else call.send, args=work, daemon=True))
                calls[number][1].start()
            elif number in calls and "cancel" in header:
                calls[number][0].cancel()
            elif number in calls:
                calls[number][0].deliver(frame)
    for number in endings:
        signal.signal(number, signal.SIG_IGN)
    for call, _ in calls.values():
        call.cancel()
    for _, thread in calls.values():
        thread.join(30)
    sys.stderr.flush()
    os._exit(0)
