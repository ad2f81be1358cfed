"""A model on its device, with inputs that it is known to run on: where both profiling and training start."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ..helper import channel
from ..helper.channel import Failure, Problem
from . import failures
from .autocast_program import AutocastProgram, cover_traced_convolutions
from .batches import Batches
from .devices import Device
from .layers import WHOLE_MODEL, Layers
from .microbatches import Microbatched
from .placement import Placement
from .program import Inputs, Loader, Program, tensors_in


def settle(program: Program, placement: Placement, attempts: list[Any], smallest: bool) -> tuple[Any, int]:
    """Returns the first attempt that runs, and what its integers are filled with. Raises the first one's failure."""
    first: Failure | None = None
    for attempt in attempts:
        for fill in (1, 0):
            batches = Batches(attempt, placement, fill, attempt["smallest_batch"] if smallest else None)
            inputs, layers = batches.next(), Layers()
            arguments = program.arguments(inputs)
            try:
                with failures.located(layers, inputs=batches.describe(inputs)):
                    layers.begin("forward", WHOLE_MODEL)
                    program.run(arguments, layers)
                return attempt, fill
            except Failure as failure:
                first = first or failure
                if failure.kind not in ("model", "index"):
                    raise
                if failure.kind != "index":
                    break
        channel.progress("Trying another input size")
    assert first
    raise first


class Loaded:
    def __init__(self, load: Loader, plan: dict[str, Any], settings: dict[str, Any], device: Device) -> None:
        self.plan = plan
        self.device = device.place
        self.placement = Placement(self.device, plan, settings)
        self.fixed_conditions: dict[str, Any] = {
            "engine": "python",
            "device": device.described,
            "dtype": settings.get("dtype", plan["precision"]),
            "converted": "dtype" in settings,
            "threads": torch.get_num_threads(),
            "input_source": plan["input_source"],
            "libtorch": torch.__version__,
        }
        attempts = plan["attempts"]
        # A live module comes with inputs that are meant to run, and the user waits for each pass.
        self.is_lent: bool = plan.get("is_lent", False)
        settled = (attempts[0], 1) if self.is_lent else None
        if self.device.type != "cpu" and plan["may_index_badly"]:  # which a GPU does not recover from
            channel.progress("Trying the input on the CPU")
            on_host = Placement(torch.device("cpu"), plan, {"task": {}})
            with contextlib.suppress(Problem), self._unless_only_the_cpu_fails():
                settled = settle(load(on_host), on_host, attempts, smallest=True)
        if self.placement.autocast and self.device.type == "cpu":
            cover_traced_convolutions()
        self.program: Program = load(self.placement)
        # For a live module: its LentCall.
        self.lent_call: Any = getattr(self.program, "call", None)
        if self.placement.autocast and "train" not in settings["task"]:
            self.program = AutocastProgram(self.program, self.device, self.placement.autocast)
        self.weight_move_milliseconds = self.placement.move_milliseconds
        channel.progress("Trying the input")
        self.attempt, self.fill = settled or settle(self.program, self.placement, attempts, smallest=False)
        self._microbatch = settings.get("microbatch")
        self.inputs: Inputs = {}
        self.outputs: list[torch.Tensor] = []
        self.resize(None)

    @staticmethod
    @contextlib.contextmanager
    def _unless_only_the_cpu_fails() -> Iterator[None]:
        """It may lack a kernel or the memory, so only a bad index counts."""
        try:
            yield
        except Failure as failure:
            if failure.kind == "index":
                raise

    def resize(self, batch: int | None) -> None:
        """Replaces `inputs`, and tries the model on them."""
        self.inputs = {}
        self.batches = Batches(self.attempt, self.placement, self.fill, batch)
        self.inputs = self.batches.next()
        self.described_inputs = self.batches.describe(self.inputs)
        self.microbatch = self._microbatch if self._microbatch and self._microbatch < self.batches.size else None
        # The program that takes whole batches.
        self.whole: Any = self.program
        if self.is_lent and not self.microbatch:
            return
        with self.following() as layers:
            layers.begin("forward", WHOLE_MODEL)
            if self.microbatch:
                self.whole = Microbatched(self.program, self.inputs, self.batches, self.microbatch, layers)
            outputs = tensors_in(self.whole.run(self.whole.arguments(self.inputs), layers))
        self.outputs = [
            torch.empty(each.shape, dtype=each.dtype, device="meta") for each in outputs if not each.is_nested
        ]

    @contextlib.contextmanager
    def following(self, layers: Layers | None = None, **details: Any) -> Iterator[Layers]:
        """A failure inside says in which layer it happened."""
        layers = layers or Layers()
        with failures.located(layers, inputs=self.described_inputs, **details):
            yield layers

    def conditions(self) -> dict[str, Any]:
        return {**self.fixed_conditions, "inputs": self.described_inputs, "microbatch": self.microbatch}
