"""Does work in a forked process with a time limit, so that a crash or a slow compiler ends only that."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from ..helper import channel
from .timing import Switches

# For the recursion of a compiler.
STACK_BYTES = 1 << 26


class Lost(Exception):
    """The process has crashed, or has been ended for taking too long."""

    def __init__(self, text: str, is_late: bool = False) -> None:
        super().__init__(text)
        self.is_late = is_late


class Apart:
    """Its parent must not have woken the GPU that it is to use, which does not survive a fork."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._pid = os.fork()
        if not self._pid:
            try:  # OpenMP would wait for ever for the pool that the parent's thread had, so a new thread does the work
                os.setpgid(0, 0)  # a compiler's processes end with it
                channel.die_with_parent()
                threading.stack_size(STACK_BYTES)
                worker = threading.Thread(target=self._serve, args=(theirs, work))
                worker.start()
                worker.join()
            finally:
                os._exit(0)
        theirs.close()

    @staticmethod
    def _serve(pipe: Any, work: Callable[[Any], Any]) -> NoReturn:
        try:
            while True:
                question = pipe.recv()
                try:
                    pipe.send(("answer", work(question)))
                except channel.Problem as problem:
                    pipe.send(("problem", problem.notice))
                except Exception as error:
                    traceback.print_exc()  # for the diagnostic log
                    failure = error.message if isinstance(error, channel.Failure) else None
                    pipe.send(
                        ("failure", failure) if failure else ("problem", {"text": channel.error_summary(error) + "."})
                    )
        finally:
            os._exit(0)

    def ask(self, question: Any, seconds: float) -> Any:
        """Raises Lost, or the Problem or Failure that the work has met."""
        try:
            self._pipe.send(question)
            if not self._pipe.poll(seconds):
                self.end()
                raise Lost(f"It was ended after {seconds:.0f} s.", is_late=True)
            kind, body = self._pipe.recv()
        except (EOFError, OSError):
            status = self.end()
            cause = signal.strsignal(os.WTERMSIG(status)) if os.WIFSIGNALED(status) else "it ended by itself"
            raise Lost(f"Its process crashed ({cause}).") from None
        if kind == "problem":
            raise channel.Problem(**body)
        if kind == "failure":
            raise channel.Failure(body.pop("kind"), body.pop("notice")["text"], **body)
        return body

    def end(self) -> int:
        """Returns its status, as os.waitpid() gives it."""
        pid, self._pid = self._pid, 0
        if not pid:
            return 0
        self._pipe.close()
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(pid, signal.SIGKILL)
        return os.waitpid(pid, 0)[1]


class Together:
    """Does the work in this process, for a live module on a GPU. It keeps to no time limit, and a crash ends all."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work
        self._switches = Switches()

    def ask(self, question: Any, seconds: float) -> Any:
        try:
            return self._work(question)
        except (channel.Problem, channel.Failure):
            raise
        except Exception as error:
            raise channel.Problem(channel.error_summary(error) + ".") from error

    def end(self) -> int:
        self._switches.restore()
        return 0
