"""Looks at the training thread's stack now and then, to tell which lines take the time outside the model."""

from __future__ import annotations

import collections
import gc
import itertools
import operator
import sys
import time
import traceback
from types import CodeType
from typing import Any

from torch import nn

from . import holders, hooks, sources, tracer

# A sample takes the interpreter from the script for some tens of microseconds, so later ones are further apart.
FIRST_PERIOD, LATER_PERIOD, FIRST_SAMPLES = 0.02, 0.1, 500
MOST_LINES_IN_STACK = 6
MOST_STACKS, MOST_WRITTEN = 2000, 40
MOST_PENDING = 100_000
IN_MODEL = ("_call_impl", "training_step", "compile_wrapper", "_engine_run_backward")
# Before 3.11.9, a garbage collection inside sys._current_frames() can deadlock.
MUST_AVOID_COLLECTING = 0x030B0000 <= sys.hexversion < 0x030B0900

# The user's lines from the outermost inwards, the function of a package that they are in, and whether that is a fetch.
Stack = tuple[tuple[tracer.Line, ...], str, bool]


def places_in(thread: int) -> list[tuple[CodeType, int | None]]:
    """Innermost first. It is all one call into C, so the script never runs while we hold a frame and its tensors."""
    innermost = map(operator.methodcaller("get", thread), itertools.starmap(sys._current_frames, [()]))
    frames: Any = itertools.accumulate(itertools.chain(innermost, itertools.repeat("f_back")), getattr)
    return list(map(operator.attrgetter("f_code", "f_lineno"), itertools.takewhile(bool, frames)))


class Stacks:
    """`take` is for the collector's own thread, and the rest for the script's."""

    def __init__(self) -> None:
        # The functions that a backward pass is called from. Their lines are the loop, and no part of a step.
        self._loop: set[CodeType] = set()
        self._last = time.perf_counter()
        self._samples = 0
        # What has been seen since the last step. After the script's last step it is no part of the training.
        self._pending: collections.deque[tuple[Stack | str, float]] = collections.deque(maxlen=MOST_PENDING)
        self._seconds: dict[Any, float] = collections.defaultdict(float)

    @property
    def period(self) -> float:
        return FIRST_PERIOD if self._samples < FIRST_SAMPLES else LATER_PERIOD

    def note_loop(self) -> None:
        self._loop = self._loop | {frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())}

    def restart(self) -> None:
        self._last = time.perf_counter()
        self._pending.clear()

    def take(self, thread: int, phase: str | None) -> None:
        """It stands for all the time since the last one, since a call that holds the interpreter delays it."""
        if MUST_AVOID_COLLECTING and gc.isenabled() and 0 < gc.get_threshold()[0] - gc.get_count()[0] < 64:
            return
        now = time.perf_counter()
        seconds, self._last = now - self._last, now
        self._samples += 1
        if stack := self._stack_of(places_in(thread), phase):
            self._pending.append((stack, seconds))

    def _stack_of(self, places: list[tuple[CodeType, int | None]], phase: str | None) -> Stack | str | None:
        """None for the collector's own work."""
        lines: list[tracer.Line] = []
        function, is_in_step, is_formatting = "", True, False
        for code, number in places:
            if code is hooks.guarded.__code__:
                return None
            is_formatting |= code is traceback.format_list.__code__ or code is traceback.extract_stack.__code__
            is_call = code.co_name in IN_MODEL and (
                code.co_name != "_call_impl" or code is nn.Module._call_impl.__code__
            )
            if phase != "data" and is_call and code not in self._loop:
                phase = "model"
            is_users = tracer.is_users_file(code.co_filename)
            is_loop = code in self._loop and not code.co_filename.startswith(tracer.LIBRARIES)
            if is_users and (is_in_step or not lines):
                lines.append((holders.file_of(code), number or 0))
            elif is_in_step and not is_loop and not lines and not code.co_filename.startswith(tracer.PACKAGE):
                function = code.co_name
            if is_loop and is_in_step and not is_users and not lines:
                function = function and f"{function}()"  # of a package's own loop, such as a trainer's
            is_in_step &= not is_loop
        if phase not in (None, "data") or not lines:
            return "tracebacks" if is_formatting else "model"
        return tuple(lines[:MOST_LINES_IN_STACK][::-1]), function if function.endswith("()") else "", phase == "data"

    def step_ended(self) -> None:
        while self._pending:
            stack, seconds = self._pending.popleft()
            self._seconds[stack if stack in self._seconds or len(self._seconds) < MOST_STACKS else "other"] += seconds

    def describe(self, model_lines: set[tracer.Line]) -> dict[str, Any]:
        """`model_lines` add to the autograd graph, as those of a loss do, and so are not outside the model."""
        stacks = sorted((it for it in self._seconds.items() if not isinstance(it[0], str)), key=lambda it: -it[1])
        outside = [each for each in stacks if each[0][2] or each[0][1] or each[0][0][-1] not in model_lines]
        return {
            "seconds": sum(self._seconds.values()),
            "traceback_seconds": self._seconds["tracebacks"],
            "stacks": [
                {
                    "lines": [{"file": it[0], "line": it[1], "calls": sources.calls_on(it)[:8]} for it in lines],
                    "function": function,
                    "in_loader": in_loader,
                    "seconds": seconds,
                }
                for (lines, function, in_loader), seconds in outside[:MOST_WRITTEN]
            ],
        }
