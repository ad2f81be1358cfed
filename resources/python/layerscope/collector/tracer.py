"""Follows the script's own lines and its calls of modules, during the few steps that are sampled.

It uses sys.settrace, as a debugger does, because that leaves no frame in a traceback and nothing in a module.
"""

from __future__ import annotations

import functools
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from torch import nn

from . import hooks
from .iterations import Iterations

# A file, and a line in it.
Line = tuple[str, int]

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# This package, the standard library, and PyTorch, which may be a checkout.
LIBRARIES = tuple(
    folder + os.sep for folder in (PACKAGE, os.path.dirname(os.__file__), os.path.dirname(nn.__path__[0]))
)
# Entries into a module that do not pass through its __call__.
ENTRIES = ("forward", "training_step")
# Tracing that has cost this much is not worth more of the script's time.
MOST_SECONDS = 5.0
EVENTS_BETWEEN_CHECKS = 64
# A name among a frame's variables that tells it from a later frame at the same address.
FRAME_MARK = "<layerscope>"
COPIES_VARIABLES = sys.hexversion < 0x030D0000
COPIES_AT_EVERY_EVENT = sys.hexversion < 0x030B0000


@functools.lru_cache(maxsize=4096)
def is_users_file(name: str) -> bool:
    if name.startswith("<"):
        return name.startswith(("<string>", "<stdin>", "<ipython"))
    generated_or_installed = ("/site-packages/", "/dist-packages/", "/torchinductor_")
    return not name.startswith(LIBRARIES) and not any(part in name for part in generated_or_installed)


def users_line(frame: FrameType | None) -> Line | None:
    """The innermost line of the user's code, from this frame outwards."""
    while frame and not is_users_file(frame.f_code.co_filename):
        frame = frame.f_back
    if not frame:
        return None
    name = frame.f_code.co_filename
    return name if name.startswith("<") else os.path.abspath(name), frame.f_lineno or 0


def module_of(frame: FrameType) -> nn.Module | None:
    """The module that this frame is a call of, if it is one."""
    code = frame.f_code
    if code.co_argcount and (code is nn.Module._call_impl.__code__ or code.co_name in ENTRIES):
        first = frame.f_locals.get(code.co_varnames[0])
        if issubclass(type(first), nn.Module):
            return first
    return None


def compiled_function_of(frame: FrameType) -> Any:
    """What torch.compile was given, if this frame is its wrapper."""
    code = frame.f_code
    is_wrapper = code.co_name in ("_fn", "compile_wrapper") and code.co_filename.endswith("_dynamo/eval_frame.py")
    if is_wrapper and type(frame.f_locals.get("self")).__name__ == "OptimizeContext":
        return frame.f_locals.get("fn")
    return None


def is_compiler(code: CodeType) -> bool:
    return code.co_name == "_compile" and code.co_filename.endswith("_dynamo/convert_frame.py")


def forget_locals(frame: FrameType) -> None:
    """Before Python 3.13, looking at a function's variables leaves a copy of them in its frame.

    In a training loop that would keep one step's tensors for good. The copy stays in a frame whose event is being
    traced, by us or perhaps by a debugger, since Python writes it back to the variables afterwards.
    """
    is_debugged = frame.f_trace is not None and getattr(frame.f_trace, "__module__", None) != __name__
    is_written_back = is_debugged or frame is Tracer.event_frame
    if COPIES_VARIABLES and frame.f_code.co_flags & inspect.CO_OPTIMIZED and not is_written_back:
        copy: Any = frame.f_locals
        if sys.getrefcount(copy) <= 3:  # else the script has it too, from locals()
            mark = {FRAME_MARK: True} if FRAME_MARK in copy else {}
            copy.clear()
            copy.update(mark)


def variable_names(frame: FrameType | None) -> dict[int, str]:
    """The names that modules have in the user's frames, from this one outwards."""
    names: dict[int, str] = {}
    while frame:
        if is_users_file(frame.f_code.co_filename):
            for name, value in [*frame.f_locals.items(), *frame.f_globals.items()]:
                if issubclass(type(value), nn.Module) and name != "self":
                    names.setdefault(id(value), name)
            forget_locals(frame)
        frame = frame.f_back
    return names


class Listener:
    """What is told of the script's steps."""

    follows_lines = False

    def is_within_budget(self, lines: int) -> bool:
        """Is asked now and then, with the number of the user's lines that have been traced so far."""
        return True

    def line_reached(self, line: Line | None) -> None:
        """From now on the user's code is at this line."""

    def entered(self, frame: FrameType, callee: Any) -> None:
        """A module has been called, or a compiled function."""

    def left(self, result: Any) -> None:
        """The innermost of those calls has ended."""

    def must_end(self, is_over_budget: bool) -> None:
        """Otherwise the script has started to compile."""


class Tracer:
    # That of the event that is being handled.
    event_frame: FrameType | None = None

    def __init__(self, iterations: Iterations) -> None:
        self._iterations = iterations
        self._listener: Listener | None = None
        self._open_calls: list[FrameType] = []
        # Inside compiled code nothing is traced, until this frame returns.
        self._compiled_call: FrameType | None = None
        self._seconds = 0.0
        self._events = self._lines = 0

        def trace(frame: FrameType, event: str, value: Any) -> Any:
            follow = hooks.guarded(self._timed, frame, event, value)
            is_copied = COPIES_AT_EVERY_EVENT or (COPIES_VARIABLES and (follow or event != "call"))
            if is_copied and (event == "line" or frame.f_code.co_cellvars or frame.f_code.co_freevars):
                # This renews the copy of its variables. An older one would keep tensors that the script has let go
                # of, and undo what another thread has since done to a closure.
                _ = frame.f_locals
            return follow

        hooks.hide_from_compiler(trace)
        self._trace = trace

    @property
    def is_free(self) -> bool:
        """Not under a debugger or a coverage tool."""
        return sys.gettrace() is None

    @property
    def can_move(self) -> bool:
        return vars(threading).get("_trace_hook") is None

    @property
    def is_in_event(self) -> bool:
        return Tracer.event_frame is not None

    def start(self, listener: Listener) -> None:
        self._listener = listener
        self._seconds = 0.0
        self._events = self._lines = 0
        frame: FrameType | None = sys._getframe()
        while frame:
            if is_users_file(frame.f_code.co_filename):
                frame.f_trace = self._trace
            frame = frame.f_back
        sys.settrace(self._trace)

    def move_to_thread_of(self, module: nn.Module, arriving: Callable[[], None], leaving: Callable[[], None]) -> None:
        """Until move_back(), only the call of this module is traced, on whichever new thread makes it."""
        sys.settrace(None)

        def wait(frame: FrameType, _event: str, _value: Any) -> Any:
            if frame.f_code is not nn.Module._call_impl.__code__:
                return None
            sys.settrace(None)
            if module_of(frame) is not module:
                return None
            hooks.guarded(arriving)
            sys.settrace(self._trace)
            self._trace(frame, "call", None)
            return follow

        def follow(frame: FrameType, event: str, value: Any) -> Any:
            self._trace(frame, event, value)
            if event == "return":
                sys.settrace(None)
                hooks.guarded(leaving)
            return follow

        threading.settrace(wait)

    def move_back(self) -> None:
        threading.settrace(None)  # type: ignore[arg-type, unused-ignore]
        if self._listener:
            sys.settrace(self._trace)

    def stop(self) -> None:
        self._listener = self._compiled_call = None
        self._open_calls.clear()
        if sys.gettrace() is self._trace:
            sys.settrace(None)
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_trace is self._trace:
                frame.f_trace = None
                forget_locals(frame)
            frame = frame.f_back

    def _timed(self, frame: FrameType, event: str, value: Any) -> Any:
        listener = self._listener
        if not listener:
            return None
        start = time.perf_counter()
        Tracer.event_frame = frame
        self._events += 1
        try:
            if self._events % EVENTS_BETWEEN_CHECKS == 0 and not self._is_within_budget(listener):
                follow = False
                listener.must_end(True)
            elif event == "call":
                follow = self._on_call(frame, listener)
            else:
                follow = self._in_frame(frame, event, value, listener)
        finally:
            Tracer.event_frame = None
        spent = time.perf_counter() - start
        self._iterations.add_own_time(spent)
        self._seconds += min(spent, 0.01)  # starting a profiler takes long, once
        return self._trace if follow and self._listener else None

    def _is_within_budget(self, listener: Listener) -> bool:
        return self._seconds <= MOST_SECONDS and listener.is_within_budget(self._lines)

    def _on_call(self, frame: FrameType, listener: Listener) -> bool:
        code = frame.f_code
        if is_compiler(code):
            listener.must_end(False)
            return False
        if self._compiled_call:
            return False
        follows_lines = is_users_file(code.co_filename)
        callee = module_of(frame)
        if callee is None and (callee := compiled_function_of(frame)) is not None:
            self._compiled_call = frame
        if callee is None:
            return follows_lines
        frame.f_trace_lines = follows_lines
        self._open_calls.append(frame)
        listener.entered(frame, callee)
        return True

    def _in_frame(self, frame: FrameType, event: str, value: Any, listener: Listener) -> bool:
        if event == "line":
            self._lines += 1
            if listener.follows_lines:
                listener.line_reached(users_line(frame))
        elif event == "return":
            if frame is self._compiled_call:
                self._compiled_call = None
            if listener.follows_lines and frame.f_trace_lines:
                listener.line_reached(users_line(frame.f_back))
            if self._open_calls and self._open_calls[-1] is frame:
                self._open_calls.pop()
                listener.left(value)
        return True
