"""How the script enters our code. Every entry goes through `guarded`. patches.py has the places.

Modules get no hooks. A hook on a module would be saved with it, and a global one would slow every call, change its
tracebacks and make torch.compile compile again.
"""

from __future__ import annotations

import functools
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

import torch

from . import journal

# PyTorch's private interface, whose stubs differ between the versions that we support.
C: Any = torch._C
is_being_compiled = torch.compiler.is_dynamo_compiling
set_frame_compiler = C._dynamo.eval_frame.set_eval_frame

# The Session that is told of events. Without one, the hooks only pass calls on.
active: Any = None
# The sessions of the processes that this one was forked from. Freeing their CUDA events here would abort it.
inherited: list[Any] = []


def hide_from_compiler(function: Callable[..., Any]) -> None:
    """Inside a compiled region, torch.compile takes on every Python function that is called, unless told not to."""
    frames = C._dynamo.eval_frame
    if hasattr(frames, "skip_code"):
        frames.skip_code(function.__code__)
    else:
        strategy = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.DEFAULT)
        frames.set_code_exec_strategy(function.__code__, strategy)


def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls our code so that neither torch.compile nor a __torch_function__ sees it, and its faults go no further."""
    compiler = set_frame_compiler(None)
    try:
        with C.DisableTorchFunction():
            return function(*arguments)
    except Exception as error:
        if is_from_signal_handler(error):
            raise
        turn_off(error)
        return None
    finally:
        set_frame_compiler(compiler)


def is_from_signal_handler(error: Exception) -> bool:
    """A handler of the script's runs wherever Python happens to be, so its exception may start in our code."""
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def turn_off(error: Exception) -> None:
    global active
    session, active = active, None
    if session:
        journal.say_stopped(error)
        session.abandon(error)


def notify(event: str, *arguments: Any) -> Any:
    """Calls the session's method of that name, and returns its answer."""
    if is_being_compiled() or active is None:
        return None
    return guarded(getattr(active, event), *arguments)


def watched(original: Callable[..., Any], before: str, after: str | None = None) -> Callable[..., Any]:
    """Tells the session of each call. If `before` answers with something, `after` is told of the call's end.

    `after` may answer with what the script is to get in place of the result.
    """

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        token = notify(before, arguments, keywords)
        try:
            result = original(*arguments, **keywords)
        except BaseException as error:
            if after and token is not None:
                notify(after, token, None, error)
            if error.__traceback__:
                error.__traceback__ = error.__traceback__.tb_next  # without this frame
            raise
        if after and token is not None and (replacement := notify(after, token, result, None)) is not None:
            return replacement
        return result

    hide_from_compiler(wrapper)
    return wrapper


def wrap(owner: Any, name: str, before: str, after: str | None = None) -> None:
    setattr(owner, name, watched(getattr(owner, name), before, after))


def wrap_own(kind: type, name: str, before: str, after: str | None = None) -> None:
    """Wraps the method that this class has, in the class that defines it, unless that has been done."""
    owner = next((each for each in kind.__mro__ if name in vars(each)), None)
    method: Any = vars(owner)[name] if owner else None
    if type(method) is type(wrap) and method.__code__.co_filename != __file__:
        wrap(owner, name, before, after)


def generator_for(generator: Any, send: Callable[[Any], Any]) -> Any:
    """Stands in for a generator of the script's, and asks `send` for each of its values."""
    method, argument = send, None
    try:
        while True:
            try:
                argument = yield method(argument)
                method = send
            except StopIteration as end:
                return end.value
            except GeneratorExit:
                generator.close()
                raise
            except BaseException as error:
                if generator.gi_frame is None:
                    raise
                method, argument = generator.throw, error
    except BaseException as error:
        if error.__traceback__:
            error.__traceback__ = error.__traceback__.tb_next
        raise


def hide_frames_from_tracebacks() -> None:
    """Before Python 3.11 a bare `raise` puts the wrapper's frame back, so it is taken out again at the top."""
    show = sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, first: Any) -> None:
        link: BaseException | None = error
        seen = set()
        while link is not None and id(link) not in seen:
            seen.add(id(link))
            entry = link.__traceback__
            while entry and entry.tb_next:
                if entry.tb_next.tb_frame.f_code.co_filename == __file__:
                    entry.tb_next = entry.tb_next.tb_next
                else:
                    entry = entry.tb_next
            link = link.__cause__ or link.__context__
        show(kind, error, first)

    sys.excepthook = excepthook
