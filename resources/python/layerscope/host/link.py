"""The frames that pass over ssh, and the calls that they belong to. core/jobs/hosts/host_link.h is the other end.

A frame is a line of JSON with the number of its call, and then as many bytes as its key "bytes" says.
"""

from __future__ import annotations

import contextlib
import json
import queue
import sys
import threading
from typing import Any

Frame = tuple[dict[str, Any], bytes]

_writing = threading.Lock()


class Refusal(Exception):
    """Its text goes on from the host's name. core/base/notice.h lists the remedies."""

    def __init__(self, text: str, remedy: str = "none") -> None:
        super().__init__(text)
        self.remedy = remedy


class Cancelled(Exception):
    """Layerscope no longer wants the call, or the link is lost."""


def read_frame() -> Frame | None:
    """None at the end of the link."""
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return None
    header = json.loads(line)
    return header, sys.stdin.buffer.read(header.get("bytes", 0))


class Call:
    def __init__(self, number: int) -> None:
        self.cancelled = threading.Event()
        self._number = number
        self._inbox: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()

    def send(self, payload: bytes = b"", **fields: Any) -> None:
        header = json.dumps({"call": self._number, "bytes": len(payload), **fields}, ensure_ascii=False)
        with _writing, contextlib.suppress(OSError):  # reading finds out that the link has gone
            sys.stdout.buffer.write(header.encode(errors="replace") + b"\n" + payload)  # a name may not be UTF-8
            sys.stdout.buffer.flush()

    def deliver(self, frame: Frame) -> None:
        self._inbox.put(frame)

    def receive(self) -> Frame:
        frame = self._inbox.get()
        if frame is None:
            raise Cancelled
        return frame

    def cancel(self) -> None:
        self.cancelled.set()
        self._inbox.put(None)
