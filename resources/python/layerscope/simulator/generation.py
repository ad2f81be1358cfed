"""Follows the first call of generate(), and carries its memory on to the last token that it may make."""

from __future__ import annotations

import contextlib
import sys
import time
from types import FrameType
from typing import Any

import torch

from ..collector import tracer
from . import loops
from .step_log import Step

# The rest of the call is worked out once this many passes have run, and they have taken this long.
LEAST_PASSES, LEAST_SECONDS = 8, 3


def planned_passes() -> int | None:
    """From the loop of the script's own generate(), or from the configuration of transformers'."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "generate":
        frame = frame.f_back
    if not frame:
        return None
    if own := [each for each in loops.running_loops() if each.frame is frame]:
        return own[-1].rounds()
    try:
        return int(frame.f_locals["generation_config"].max_length - frame.f_locals["input_ids"].shape[-1])
    except (KeyError, AttributeError, TypeError):
        return None
    finally:
        tracer.forget_locals(frame)


def stop_only_at_the_limit() -> None:
    """Tokens are made up, so one that ends a text says nothing, and the longest answer is what has to fit."""

    def is_done(criteria: Any, tokens: torch.Tensor, *_arguments: Any, **_keywords: Any) -> torch.Tensor:
        return torch.full(tokens.shape[:1], tokens.shape[-1] >= criteria.max_length, device=tokens.device)

    with contextlib.suppress(KeyError):
        sys.modules["transformers.generation.stopping_criteria"].StoppingCriteriaList.__call__ = is_done


class Generation:
    def __init__(self) -> None:
        self.last_pass: Step | None = None
        self._planned = planned_passes()
        self._started = time.perf_counter()
        self._peaks: list[int] = []
        if self._planned:
            stop_only_at_the_limit()

    def note_pass(self, step: Step, peak_bytes: int) -> None:
        """Any but the first."""
        self.last_pass = step
        self._peaks.append(peak_bytes)

    @property
    def has_limit(self) -> bool:
        return bool(self._planned)

    @property
    def passes(self) -> int:
        return max(len(self._peaks) + 1, self._planned or 0)

    @property
    def has_shown_enough(self) -> bool:
        is_long = len(self._peaks) >= LEAST_PASSES and time.perf_counter() - self._started > LEAST_SECONDS
        return self.has_limit and is_long

    def bytes_to_come(self) -> int:
        """What the passes that have not run would add, at the rate of the later half of those that have."""
        later = self._peaks[len(self._peaks) // 2 - 1 :]
        rate = max(0, later[-1] - later[0]) / max(1, len(later) - 1)
        return round(rate * (self.passes - 1 - len(self._peaks)))
