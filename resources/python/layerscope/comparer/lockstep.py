"""Runs the reference in a second thread, just as far as the candidate has come. So no layer's output is stored."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

from . import side


@dataclasses.dataclass
class Offer:
    """A tensor of the reference's, which rests meanwhile."""

    key: Hashable
    tensor: Tensor
    # The layer that has made it.
    maker: str


Offering = Callable[[Offer], None]


class Abandoned(BaseException):
    """Ends a reference that is no longer needed."""


def shared_state() -> tuple[Any, bool]:
    return side.random_states(), torch.backends.mha.get_fastpath_enabled()


def set_shared_state(state: tuple[Any, bool]) -> None:
    side.set_random_states(state[0])
    torch.backends.mha.set_fastpath_enabled(state[1])


class Lockstep:
    """Only one of the two threads runs at a time, and each has the process's settings as it left them."""

    def __init__(self, reference: Callable[[Offering], Any], keys: list[Hashable]) -> None:
        """`keys` are those that the reference has offered in an earlier pass, in order."""
        self._places = {key: place for place, key in enumerate(keys)}
        self._wanted = -1
        self._offer: Offer | None = None
        self._error: BaseException | None = None
        self._has_ended = self._is_abandoned = False
        self._to_reference, self._to_candidate = threading.Semaphore(0), threading.Semaphore(0)
        self._thread = threading.Thread(target=self._run, args=(reference,), daemon=True)

    def __enter__(self) -> Lockstep:
        self._thread.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._is_abandoned = True
        self._to_reference.release()
        self._thread.join()

    def meet(self, key: Hashable) -> Offer | None:
        """None if the reference has no such tensor, or has gone past it."""
        place = self._places.get(key, -1)
        is_behind = self._offer is None or self._places[self._offer.key] < place
        if place >= 0 and is_behind and not self._has_ended:
            self._wanted, self._offer = place, None
            self._hand_over(self._to_reference, self._to_candidate)
            if self._error:
                raise self._error
        return self._offer if self._offer and self._offer.key == key else None

    @staticmethod
    def _hand_over(other: threading.Semaphore, own: threading.Semaphore) -> None:
        state = shared_state()
        other.release()
        own.acquire()
        set_shared_state(state)

    def _take(self, offer: Offer) -> None:
        if self._places.get(offer.key, -1) >= self._wanted and not self._is_abandoned:
            self._offer = offer
            self._hand_over(self._to_candidate, self._to_reference)
        if self._is_abandoned:
            raise Abandoned

    def _run(self, reference: Callable[[Offering], Any]) -> None:
        self._to_reference.acquire()
        try:
            if not self._is_abandoned:
                reference(self._take)
        except BaseException as error:
            self._error = error
        self._has_ended = True
        self._to_candidate.release()
