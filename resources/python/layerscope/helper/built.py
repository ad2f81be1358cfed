"""A model that has been built, with what is known about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch import nn

# An input as Layerscope describes it: name, kind, shape, dtype and value.
Spec = dict[str, Any]


@dataclass
class Built:
    model: nn.Module
    # What it was built from, as the end of "Built ..."; empty for a live module.
    how: str
    # For each name in the model's state dict, its name in the checkpoint.
    names: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    unexpected: list[str] = field(default_factory=list)
    # The architecture that was used, and then the others that match the weights.
    architectures: list[str] = field(default_factory=list)
    usual_inputs: list[Spec] = field(default_factory=list)
    # What has been made up or assumed, in sentences for the user.
    assumptions: list[str] = field(default_factory=list)
    # It has quantized layers, which only tracing captures.
    quantized: bool = False
    # Its library renames layers as it loads them, so a script or a trace knows them by the model's paths.
    has_live_paths: bool = False
    # It is called in place of the model, and makes the model's arguments from the inputs.
    feed: Callable[..., Any] | None = None
    # Its image is not the user's, so it may do without.
    has_own_image: bool = False
    # A live module comes with its inputs. This gives it wrapped, and their tensors.
    wrap: Callable[[], tuple[Any, tuple[Any, ...]]] | None = None


def tensor_spec(name: str, *shape: int, dtype: str | None = None) -> Spec:
    return {"name": name, "kind": "tensor", "shape": list(shape), "dtype": dtype}
