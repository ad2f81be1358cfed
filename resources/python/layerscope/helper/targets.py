"""Makes up labels or targets for a model that takes them. Without them it may skip most of its work."""

from __future__ import annotations

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from . import capture, inputs


def wanted_name(model: nn.Module, arguments: dict[str, Any]) -> str | None:
    """None for transformers' models: they do the same work without labels, and the engines add their loss."""
    if type(model).forward.__module__.startswith("transformers.") or any(it in arguments for it in inputs.TARGETS):
        return None
    parameters = inspect.signature(model.forward).parameters.values()
    unset = (None, inspect.Parameter.empty)
    return next((it.name for it in parameters if it.name in inputs.TARGETS and it.default in unset), None)


@contextlib.contextmanager
def trying(model: nn.Module) -> Iterator[None]:
    """In training mode, and with no lasting change to its buffers. A loss that warns of its sizes has wrong targets."""
    buffers = [(each, each.clone()) for each in model.buffers()]
    with torch.no_grad(), warnings.catch_warnings():
        warnings.filterwarnings("error", "Using a target size")
        model.train()
        try:
            yield
        finally:
            for buffer, before in buffers:
                if buffer.shape == before.shape:
                    buffer.copy_(before)


def outputs_of(model: nn.Module, arguments: dict[str, Any]) -> list[Tensor] | None:
    """None if it does not run with them."""
    device = next((each.device for each in model.parameters()), torch.device("cpu"))
    try:
        wrapped, example = inputs.wrap(model, tree_map_only(Tensor, lambda each: each.to(device), arguments))
        return list(wrapped(*example))
    except Exception:
        return None


def usual_forms(model: nn.Module, first: Tensor, output: Tensor | None) -> list[tuple[list[int], torch.dtype]]:
    """Each without its batch size, and the likeliest first. `output` is what the model gives without targets."""
    given = list(first.shape[1:])
    floats = next((each.dtype for each in model.parameters() if each.is_floating_point()), torch.float32)
    widths = [each.shape[0] for each in model.parameters() if each.dim() > 1][-1:]
    scores = widths if output is None else list(output.shape[1:])
    classes = [] if first.is_floating_point() else [given]
    if output is None:
        classes += [[], given[1:], given[:-1]]
    elif output.dim() > 1:  # with the classes last, or as channels
        classes += [scores[:-1]] * (scores[-1] > 1) + [scores[1:]] * (scores[0] > 1)
    return [(shape, torch.int64) for shape in classes] + [(shape, floats) for shape in (scores, [], given)]


def added_to(model: nn.Module, arguments: dict[str, Any], any_batch: bool) -> dict[str, Any]:
    """Tries the usual forms of targets. The arguments stay as they are if the model takes none of those."""
    name, batch = wanted_name(model, arguments), capture.batch_size(arguments)
    if not name or not any(each.dim() > 0 for each in inputs.tensors_in(arguments)):
        return arguments
    # With three samples, wrong targets are unlikely to be broadcast.
    samples = 3 if any_batch else batch
    trial = tree_map_only(Tensor, lambda it: it[[0] * samples] if capture.is_batched(it, batch) else it, arguments)
    first = next(each for each in inputs.tensors_in(trial) if each.dim() > 0)
    with trying(model):
        plain = outputs_of(model, trial)
        for shape, dtype in usual_forms(model, first, plain[0] if plain else None):
            outputs = outputs_of(model, {**trial, name: torch.ones(samples, *shape, dtype=dtype)})
            # A "y" may as well be a second input, so it must bring a loss.
            if outputs and (name != "y" or any(each.dim() == 0 for each in outputs)):
                return {**arguments, name: torch.ones(batch, *shape, dtype=dtype)}
    return arguments
