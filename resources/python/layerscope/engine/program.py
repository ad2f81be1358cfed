"""A loaded model that can be run, whichever kind of file it came from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable, Protocol

from torch import Tensor

from .layers import Layers
from .placement import Placement

# The leaves of the inputs, by their dotted names.
Inputs = dict[str, Any]


class Program(Protocol):
    # As the protocol's TrainingMode.
    mode: str

    def arguments(self, inputs: Inputs) -> Any:
        """Raises Problem if they do not fit."""

    def run(self, arguments: Any, layers: Layers | None) -> Any:
        """One forward pass."""

    def weights(self) -> list[Tensor]:
        """Parameters, buffers and constants."""

    def named_weights(self) -> list[tuple[str, Tensor]]:
        """Parameters and buffers."""

    def parameters(self) -> list[tuple[str, Tensor]]:
        """A tied one is there under each of its names."""


Loader = Callable[[Placement], Program]


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, (Mapping, list, tuple)):
        return [each for item in (value.values() if isinstance(value, Mapping) else value) for each in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []
