"""The connection to Layerscope, and the wording of failures."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, TextIO

_channel: TextIO = sys.stdout
_answers: TextIO = sys.stdin
PIP_NAMES = {"cv2": "opencv-python", "PIL": "pillow", "yaml": "pyyaml", "sklearn": "scikit-learn"}

PROTOCOL = 1
STARTED = time.monotonic()


class Problem(Exception):
    """An error for the user: the cause, and what to do next. It names no menu or flag; front ends map `remedy` to one.

    core/base/notice.h lists the remedies and the codes.
    """

    def __init__(self, text: str, remedy: str = "none", code: str = "other") -> None:
        super().__init__(text)
        self.notice = {"code": code, "text": text, "remedy": remedy}


class Failure(Exception):
    """The protocol's Failure, for Layerscope to put into words."""

    def __init__(self, kind: str, text: str, **details: Any) -> None:
        super().__init__(text)
        self.kind = kind
        self.message = {"kind": kind, "notice": {"text": text}, **details}


def serve(program: str, capabilities: list[str], carry_out: Callable[[Any], None]) -> int:
    """One conversation, as the only work of this process, which dies with its parent. Returns the exit status."""
    writer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that a model's print() cannot get among the messages
    for for_the_parent in (signal.SIGINT, signal.SIGHUP):
        signal.signal(for_the_parent, signal.SIG_IGN)
    die_with_parent()
    # Nothing may be downloaded or installed, whatever a config or a constructor asks for.
    os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_OFFLINE="1", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ.update(USE_HUB_KERNELS="NO")  # or transformers would put code from its hub in place of some layers
    os.environ.update(TRANSFORMERS_DISABLE_TORCH_CHECK="1")  # its checks of inputs would make a graph read values
    return converse(sys.stdin, writer, program, capabilities, carry_out)


def converse(
    reader: TextIO, writer: TextIO, program: str, capabilities: list[str], carry_out: Callable[[Any], None]
) -> int:
    """From the greeting to the last message. Returns 0 if all went well."""
    global _answers, _channel, STARTED
    _answers, _channel, STARTED = reader, writer, time.monotonic()
    send("layerscope", {"protocol": PROTOCOL, "program": program, "capabilities": capabilities})
    try:
        request = json.loads(reader.readline())
        progress("Starting PyTorch")
        carry_out(request)
    except Problem as problem:
        fail(problem)
    except Failure as failure:
        log_error(failure)
        send("error", failure.message)
    except (Exception, SystemExit) as error:
        fail(explain(error))
    else:
        send("done", {})
        return 0
    return 1


def ask(kind: str = "ready") -> Any:
    """Says that this process is ready, or pauses, and waits for Layerscope's answer."""
    send(kind, {})
    return json.loads(_answers.readline())


def log_error(error: BaseException) -> None:
    """For the diagnostic log. Where the process is the user's, they get the exception itself."""
    if _answers is sys.stdin:
        traceback.print_exception(type(error), error, error.__traceback__)


def die_with_parent() -> None:
    with contextlib.suppress(AttributeError, OSError):
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def send(kind: str, body: dict[str, Any]) -> None:
    print(json.dumps({kind: body}), file=_channel, flush=True)


def progress(stage: str, step: int = 0, steps: int = 0, remaining_seconds: float | None = None) -> None:
    send("progress", {"stage": stage, "step": step, "steps": steps, "remaining_seconds": remaining_seconds})


def fail(problem: Problem) -> None:
    send("error", {"kind": "explained", "notice": problem.notice})


def message_of(error: BaseException) -> str:
    """Without a terminal's escape sequences, which could fill its first line or be cut in two."""
    return re.sub(r"\x1b(\[[ -?]*[@-~]|[]P^_][^\a\x1b\n]*\a?|[ -/]*[0-~])?", "", str(error)).strip()


def error_summary(error: BaseException) -> str:
    """The first line of an exception, with the place in the user's own code if it has one."""
    text = f"{type(error).__name__}: {next(iter(message_of(error).splitlines()), '')[:300].rstrip('. ')}"
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    return text + (f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else "")


def is_in_packages(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def is_users_file(path: str) -> bool:
    ours = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    library = os.path.dirname(os.__file__)
    return os.path.isfile(path) and not is_in_packages(path) and not path.startswith((ours, library))


def missing_package(module: str) -> Problem:
    package = module.partition(".")[0]
    if package != module and package in sys.modules:
        return Problem(
            f"The installed {package} has no module {module}. Install the version that the model was made with.",
            "choose python",
        )
    return Problem(
        f"{sys.executable} has no module '{module}'. If it is a package, install it there (pip install "
        f"{PIP_NAMES.get(package, package)}) or choose another Python. If it is the model's own code, put it beside "
        "the file, or name the code that builds the model.",
        "name code",
    )


def explain(error: BaseException) -> Problem:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return missing_package(error.name)
    # PyTorch's allocator raises a plain RuntimeError, so only the message shows that memory ran out.
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        text = "Python ran out of memory. Check the input's size. A dry run or a forecast needs less for the weights."
        return Problem(text, "dry run", "too large")
    log_error(error)
    advice = f"Check that the model builds in {sys.executable}, or choose another."
    return Problem(f"Python failed with {error_summary(error)}. {advice}", "show diagnostics")
