"""Reads what torch.compile has noted of its graph breaks and recompilations. It turns none of its logs on."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from . import secrets, tracer

MOST_EVENTS = 500
# A failed guard names the line that it is for, as in "# train.py:12 in forward".
GUARDED_LINE = re.compile(r"# (\S+\.py):(\d+) in ")


def first_line_of(reason: Any) -> str:
    text = re.sub(r"^[\d/]+: ", "", str(reason).strip().partition("\n")[0]).partition("  # ")[0]
    return secrets.masked_text(text)[:200]


def place(file: str, line: int) -> dict[str, Any]:
    return {"file": file if file.startswith("<") else os.path.abspath(file), "line": line}


class Compiles:
    def __init__(self) -> None:
        self._breaks = self._events = 0
        self._last_compiled: Any = None
        # The latest recompilation, until the compiler has given up.
        self._again: dict[str, Any] | None = None

    def given_up(self) -> list[dict[str, Any]]:
        """Reaching the limit of recompilations leaves only a count."""
        counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
        again = self._again
        if not again or not any("limit" in str(key)[:80] for key in list(counters.get("unimplemented", ()))):
            return []
        self._again = None
        return [{**again, "kind": "limit", "seconds": 0}]

    def news(self) -> list[dict[str, Any]]:
        """Since the last call, which costs next to nothing if there is none."""
        notes = sys.modules.get("torch._dynamo.utils")
        compiled = getattr(notes, "_compilation_metrics", None)
        if not compiled or compiled[-1] is self._last_compiled or self._events >= MOST_EVENTS:
            return []
        metrics = list(compiled)
        start = next((place + 1 for place, each in enumerate(metrics) if each is self._last_compiled), 0)
        self._last_compiled = metrics[-1]
        found = [*self._graph_breaks(notes), *(it for each in metrics[start:] for it in self._compiled(notes, each))]
        self._events += len(found)
        return found

    def _graph_breaks(self, notes: Any) -> Iterator[dict[str, Any]]:
        reasons = notes.graph_break_reasons
        new, self._breaks = reasons[min(self._breaks, len(reasons)) :], len(reasons)
        for each in new:
            stack = list(each.user_stack or ())
            frame = next(
                (it for it in reversed(stack) if tracer.is_users_file(it.filename)), stack[-1] if stack else None
            )
            if frame and not frame.filename.startswith(tracer.LIBRARIES):  # PyTorch's optimizers break on purpose
                yield {"kind": "break", **place(frame.filename, frame.lineno), "reason": first_line_of(each.reason)}

    def _compiled(self, notes: Any, metrics: Any) -> Iterator[dict[str, Any]]:
        name, file = getattr(metrics, "co_name", None), getattr(metrics, "co_filename", None)
        if not name or not file:  # a backward graph
            return
        where = place(file, metrics.co_firstlineno)
        seconds = metrics.entire_frame_compile_time_s or (getattr(metrics, "duration_us", 0) or 0) / 1e6
        is_resumed = name.startswith("torch_dynamo_resume_in_")
        function = re.sub(r"^(torch_dynamo_resume_in_)+|(_at_\d+)+$", "", name) if is_resumed else name
        event = {"function": function, "defined": where, "seconds": seconds}
        key = (name, file, metrics.co_firstlineno)
        failures = [
            it
            for code, it in list(notes.guard_failures.items())
            if (code.co_name, code.co_filename, code.co_firstlineno) == key
        ]
        if metrics.cache_size and failures:
            reason = str(getattr(metrics, "recompile_reason", None) or failures[0][-1])
            if (guarded := GUARDED_LINE.search(reason)) and file.endswith(guarded[1].rpartition("/")[2]):
                where = place(file, int(guarded[2]))
            self._again = {"kind": "again", **where, **event, "reason": first_line_of(reason)}
            yield self._again
        elif metrics.fail_reason and tracer.is_users_file(metrics.fail_user_frame_filename or file):
            where = place(metrics.fail_user_frame_filename or file, metrics.fail_user_frame_lineno or where["line"])
            yield {"kind": "break", **where, **event, "reason": first_line_of(metrics.fail_reason)}
        else:
            yield {"kind": "resumed" if is_resumed else "first", **where, **event}
