"""Does work in a forked process with a time limit, so that a crash or a slow compiler ends only that."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from ..helper import channel


class Lost(Exception):
    """The process has crashed, or has been ended for taking too long."""

    def __init__(self, text: str, is_late: bool = False) -> None:
        super().__init__(text)
        self.is_late = is_late


class Apart:
    """Its parent must not have started threads for operators, or woken a GPU: neither survives a fork."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._pid = os.fork()
        if not self._pid:
            self._serve(theirs, work)
        theirs.close()

    @staticmethod
    def _serve(pipe: Any, work: Callable[[Any], Any]) -> NoReturn:
        try:
            os.setpgid(0, 0)  # a compiler's processes end with it
            channel.die_with_parent()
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
