"""Marks the operators that the model's code runs under torch.utils.checkpoint, which an export would forget."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
import torch.fx.traceback
import torch.utils.checkpoint

from . import patching

OWN_OPTIONS = ("use_reentrant", "context_fn", "determinism_check", "debug", "early_stop", "preserve_rng_state")


class Marker:
    """Takes the place of checkpoint(), so it must be installed before the model's code is imported."""

    def __init__(self) -> None:
        self.calls = 0
        self.is_inside = False

    def install(self) -> None:
        patching.replace(torch.utils.checkpoint, "checkpoint", self)

    def __call__(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        kwargs = {key: value for key, value in kwargs.items() if key not in OWN_OPTIONS}
        if self.is_inside:
            return function(*args, **kwargs)
        self.calls += 1
        self.is_inside = True
        try:
            with contextlib.ExitStack() as marks:
                if annotate := getattr(torch.fx.traceback, "annotate", None):  # PyTorch 2.10 and later
                    marks.enter_context(annotate({"layerscope_checkpoint": self.calls}))
                return function(*args, **kwargs)
        finally:
            self.is_inside = False
