"""Moves a model to the chosen device and precision, along with the constants that are baked into its graph."""

from __future__ import annotations

import math
import re
from typing import Any

import torch
from torch import Tensor

from . import devices

PRECISIONS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
AUTOCAST_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
TRAINING_FLAGS = ("train", "training")
RECURRENT = ("aten::lstm", "aten::gru", "aten::rnn_tanh", "aten::rnn_relu")
MAKE_DEFAULT_FLOATS = tuple(f"aten::{name}" for name in ("zeros", "ones", "empty", "rand", "randn", "eye", "linspace"))

# These take a number that 16 bits do not hold, as it is.
ARITHMETIC = tuple(f"aten::{name}{end}" for name in ("add", "sub", "rsub", "mul", "div") for end in ("", "_"))


class Placement:
    """core/engine/program/placement.h has the reasons for its rules."""

    def __init__(self, device: torch.device, plan: dict[str, Any], settings: dict[str, Any]) -> None:
        training = settings["task"].get("train", {}).get("training")
        self.device = device
        self.for_training = training is not None
        self.for_values = "verify" in settings["task"]
        self.switches_to_training = False
        self.precision: torch.dtype | None = getattr(torch, settings["dtype"]) if "dtype" in settings else None
        self.autocast = AUTOCAST_TYPES.get(training["amp"] if training else settings.get("autocast", "off"))
        # Of all copies to the device so far, without any change of precision.
        self.move_milliseconds = 0.0
        self._saved_precision = getattr(torch, plan["precision"], None)
        self.was_float32 = self._saved_precision is torch.float32
        self._saved_on_host = plan["saved_on_host"]
        self._highest = torch.finfo(self.precision or torch.float64).max
        self._lowest = -min(self._highest, torch.finfo(self.autocast or torch.float64).max)

    def place(self, tensor: Tensor) -> Tensor:
        placed = [tensor.detach()]
        if self.precision and tensor.dtype in PRECISIONS:
            placed[0] = placed[0].to(self.precision)
        if tensor.device != self.device:
            self.move_milliseconds += devices.milliseconds_of(
                self.device, lambda: placed.append(placed[0].to(self.device))
            )
        return placed[-1]

    def adapt(self, constant: Any, operator: str, argument: Any, code: str = "") -> Any:
        """What a graph should pass in place of `constant`. A dtype must be given as one, and not by its number.

        `code` is the line of Python that the operator comes from, if that is known.
        """
        if isinstance(constant, torch.device):
            return constant if constant.type == "cpu" and not self._saved_on_host else self.device
        if constant is False and argument.name in TRAINING_FLAGS:
            return self.switches_to_training or (self.for_training and operator in RECURRENT)
        if self.precision and argument.name == "dtype":
            follows = operator in MAKE_DEFAULT_FLOATS if constant is None else constant == self._saved_precision
            if self.for_values and self.was_float32:  # an upcast must stay one
                follows = follows and bool(re.search("dtype|type_as", code)) and "float" not in code
            return self.precision if follows else constant
        if self.for_values and operator in ARITHMETIC and isinstance(constant, float) and abs(constant) < 1e30:
            return constant
        if isinstance(constant, float) and math.isfinite(constant) and str(argument.type) != "float":
            return min(max(constant, self._lowest), self._highest)
        return constant


def training_mode(flags: list[Any]) -> str:
    """From the values that a graph passes as `train` or `training`."""
    return "faithful" if any(flag is not False for flag in flags) else "switched" if flags else "unknown"
