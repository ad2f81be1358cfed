"""One training step: forward, loss, backward and the optimizer."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import torch
from torch import Tensor

from ..helper.channel import Problem
from .layers import WHOLE_MODEL, Layers
from .loaded import Loaded
from .loss import Loss
from .microbatches import chunks_of, inputs_of
from .program import tensors_in

LEARNING_RATE = 1e-3
OPTIMIZERS: dict[str, Any] = {
    "sgd": torch.optim.SGD,
    "momentum": functools.partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
}


def trainable_parameters(loaded: Loaded) -> list[Tensor]:
    """Lists a tied parameter once, and treats it as frozen if any of its names is."""
    named = loaded.program.parameters()
    frozen_names = set(loaded.plan["frozen"])
    frozen = {id(tensor) for name, tensor in named if name in frozen_names}
    for _, tensor in named:
        tensor.requires_grad_(tensor.is_floating_point() and id(tensor) not in frozen)
    trainable = list({id(tensor): tensor for _, tensor in named if tensor.requires_grad}.values())
    if not trainable:
        why = " once those layers are frozen. Freeze fewer." if named else ". Save it before freezing or quantizing it."
        raise Problem(f"It has no parameters to train{why}")
    return trainable


class Trainer:
    def __init__(self, loaded: Loaded, settings: dict[str, Any], operators: set[str]) -> None:
        self._loaded = loaded
        self._parameters = trainable_parameters(loaded)
        self._optimizer = OPTIMIZERS[settings["optimizer"]](self._parameters, lr=LEARNING_RATE)
        self._loss = Loss(loaded.plan, operators)
        self._target: Tensor | None = None
        self._loss_sum = torch.zeros((), device=loaded.device)
        self._summed_steps = 0
        # State that the model keeps between calls.
        self._buffers = [each for each in loaded.program.weights() if not each.requires_grad]
        loaded.fixed_conditions["training"] = {
            "settings": settings,
            "mode": "faithful" if loaded.plan["captured_in_training"] else loaded.program.mode,
            "trainable_params": sum(each.numel() for each in self._parameters),
            "data": loaded.attempt["data"],
            "loss": self._loss.describe(loaded.outputs, loaded.batches.target()),
        }

    def load_batch(self) -> None:
        self._optimizer.zero_grad()
        self._loaded.inputs, self._target = {}, None
        self._loaded.inputs = self._loaded.batches.next()
        self._target = self._loaded.batches.target()

    @torch.enable_grad()
    def step(self, layers: Layers, follows_layers: bool = True) -> None:
        loaded, lower = self._loaded, self._loaded.placement.autocast
        for chunk in chunks_of(loaded.batches.size, loaded.microbatch):
            layers.begin("forward")
            arguments = loaded.program.arguments(inputs_of(chunk, loaded.inputs, loaded.batches))
            with torch.autocast(loaded.device.type, lower) if lower else contextlib.nullcontext():
                layers.begin("forward", WHOLE_MODEL)
                output = loaded.program.run(arguments, layers if follows_layers else None)
                layers.begin("forward")
                loss = self._loss.compute(output, chunk, self._target, lower is not None)
                loss = loss * (len(chunk) / loaded.batches.size)  # so that every sample counts equally
            del output
            self._loss_sum.add_(loss.detach())
            layers.begin("backward")
            loss.backward()
            del loss
            for buffer in self._buffers:  # or the next backward pass would reach into a freed graph
                if not buffer.is_leaf:
                    buffer.detach_()
        layers.begin("optimizer")
        self._optimizer.step()
        self._summed_steps += 1

    def take_mean_loss(self) -> float:
        mean = self._loss_sum.item() / max(self._summed_steps, 1)
        self._loss_sum.zero_()
        self._summed_steps = 0
        return mean

    def roles(self) -> dict[str, list[Tensor]]:
        return {
            "input": tensors_in([self._loaded.inputs, self._target]),
            "gradient": tensors_in([each.grad for each in self._parameters]),
            "optimizer": tensors_in(list(self._optimizer.state.values())),
        }
