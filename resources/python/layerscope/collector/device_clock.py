"""Times phases and reads losses on an accelerator without ever waiting for it: the answers are fetched later."""

from __future__ import annotations

import collections
from typing import Any

import torch

from .hooks import C


class DeviceClock:
    """Raises RuntimeError for a device that has no timed events."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._spare_events: list[Any] = []
        self._spare_slots: dict[torch.dtype, list[torch.Tensor]] = collections.defaultdict(list)
        self._can_pin = True
        self.recycle(self.stamp())

    def stamp(self) -> Any:
        """An event that completes when the device has done all that has been asked of it so far."""
        if self.device.type == "cuda":
            event: Any = self._spare_events.pop() if self._spare_events else torch.cuda.Event(enable_timing=True)
            event.record(torch.cuda.current_stream(self.device))
        else:
            event = self._spare_events.pop() if self._spare_events else torch.Event(self.device, enable_timing=True)
            event.record()
        return event

    def recycle(self, event: Any) -> None:
        self._spare_events.append(event)

    def send_home(self, loss: torch.Tensor) -> torch.Tensor | None:
        """Starts a copy to pinned memory, which is whole once a later event has completed.

        Keeping the loss itself would add to the memory that the script sees in use.
        """
        if not self._can_pin or loss.device != self.device:
            return None
        spare = self._spare_slots[loss.dtype]
        try:
            slot = spare.pop() if spare else torch.empty((), dtype=loss.dtype, device="cpu", pin_memory=True)
        except RuntimeError:
            self._can_pin = False
            return None
        return slot.copy_(C.TensorBase.detach(loss).view(()), non_blocking=True)

    def send_all_home(self, figures: torch.Tensor) -> tuple[torch.Tensor, Any] | None:
        """The pinned memory, and an event after which that is whole."""
        try:
            slots = torch.empty(figures.shape, dtype=figures.dtype, device="cpu", pin_memory=self._can_pin)
        except RuntimeError:
            self._can_pin = False
        return (slots.copy_(figures, non_blocking=True), self.stamp()) if self._can_pin else None

    def receive(self, slot: torch.Tensor) -> float:
        self._spare_slots[slot.dtype].append(slot)
        with C._DisableTorchDispatch():
            value: Any = slot.tolist()
        return float(value)
