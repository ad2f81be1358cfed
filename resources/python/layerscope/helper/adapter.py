"""Adds the matrices of a LoRA adapter to its base model, as peft does."""

from __future__ import annotations

import types
from typing import Any

from torch import Tensor, nn

from .built import Built
from .channel import Problem
from .weights import Checkpoint


def adapted_forward(self: Any, inputs: Tensor) -> Any:
    result = type(self).forward(self, inputs)
    change = self.lora_B(self.lora_A(inputs.to(self.lora_A.weight.dtype))) * self.lora_scale
    return result + change.to(result.dtype)


def as_linear(weight: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight.clone())
    return layer


def add_to(built: Built, adapter: Checkpoint, scale: float) -> None:
    """Only the adapter is then trainable."""
    built.model.requires_grad_(False)
    built.names = {}  # an adapter names layers as transformers does, whatever the base's file calls them
    modules: dict[str, Any] = dict(built.model.named_modules())
    tensors = adapter.tensors()
    for name, down in tensors.items():
        stem, found, _ = name.partition(".lora_A.")
        up = tensors.get(name.replace(".lora_A.", ".lora_B."))
        if not found or up is None or down.dim() != 2:
            continue
        path = stem.removeprefix("base_model.model.")
        weight = getattr(modules.get(path), "weight", None)
        if weight is None or sorted(weight.shape) != sorted([down.shape[1], up.shape[0]]):
            raise Problem(f"This adapter does not fit that base model, at {path}.", "choose base", "needs base")
        layer = modules[path]
        layer.lora_A, layer.lora_B, layer.lora_scale = as_linear(down), as_linear(up), scale
        layer.forward = types.MethodType(adapted_forward, layer)
    built.how += ", with this adapter"
