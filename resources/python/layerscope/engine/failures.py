"""Turns what a model raises into the protocol's Failure."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from ..helper.channel import Failure, Problem, message_of
from .layers import Layers

# As in core/engine/runtime/task_failure.cpp. The first that matches wins.
KINDS = {
    "memory": "allocate memory|out of memory|_status_alloc_failed",
    "busy": "busy or unavailable",
    "no kernels": "no kernel image",
    "index": "out of range|out of bounds",
}


def text_of(error: BaseException) -> str:
    """TorchScript puts a traceback of its own before the message."""
    text = message_of(error)
    if "Traceback of TorchScript" in text:
        text = re.findall(r"^(?:[\w.]*Error|[\w.]*Exception): (.*)", text, re.MULTILINE)[-1:][0]
    return text.partition("\n")[0][:600] or type(error).__name__


def kind_of(error: BaseException) -> str:
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "memory"
    return next((kind for kind, words in KINDS.items() if re.search(words, text_of(error).lower())), "model")


@contextlib.contextmanager
def located(layers: Layers | None = None, **details: Any) -> Iterator[None]:
    """Whatever is raised inside leaves as a Failure that says where `layers` was."""
    try:
        yield
    except (Failure, Problem):
        raise
    except Exception as error:
        place = layers.place() if layers else None
        if layers and layers.failed:
            details["layer_inputs"] = layers.failed[1]
        raise Failure(kind_of(error), text_of(error), place=place, **details) from error
