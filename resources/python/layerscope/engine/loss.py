"""Picks a loss that suits whatever a model puts out, by the rules of core/engine/training/loss.h."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..helper.channel import Problem
from .program import tensors_in

OWN, CROSS_ENTROPY, SQUARED_ERROR = "the model's own loss", "cross-entropy", "mean squared error"


def misfit(output: Tensor, target: Tensor) -> Problem:
    given, needed = ("x".join(map(str, each.shape)) for each in (target, output))
    return Problem(
        f"The targets in the file ({given}) do not fit the model's output ({needed}). Give class numbers, or values "
        "of the output's shape."
    )


def cross_entropy(scores: Tensor, chunk: range, target: Tensor | None) -> Tensor:
    classes = scores.shape[-1]
    rows = scores.numel() // classes
    if target is None:
        first = chunk.start * (rows // len(chunk))
        target = torch.arange(first, first + rows, device=scores.device).remainder_(classes)
    if target.numel() == rows:
        return functional.cross_entropy(scores.flatten(0, -2), target.flatten().long())
    if target.numel() * scores.shape[1] != scores.numel():  # a label for each pixel, with classes as channels
        raise misfit(scores, target)
    return functional.cross_entropy(scores, target.reshape(scores.select(1, 0).shape).long())


def squared_error(output: Tensor, target: Tensor | None) -> Tensor:
    if target is None:
        return functional.mse_loss(output, output.new_zeros(()).expand_as(output))
    if target.numel() != output.numel():
        raise misfit(output, target)
    return functional.mse_loss(output, target.reshape_as(output).to(output.dtype))


class Loss:
    def __init__(self, plan: dict[str, Any], operators: set[str]) -> None:
        self._vocabularies = plan["vocabularies"]
        self._widens_scores = plan["widens_scores"]
        self._calls_loss_function = any("_loss" in it or "cross_entropy" in it or "kl_div" in it for it in operators)

    def _terms(self, outputs: list[Tensor], target: Tensor | None) -> list[tuple[str, Tensor, Tensor | None]]:
        """The target is for the first output."""
        scalars = [each for each in outputs if each.dim() == 0]
        if scalars and (outputs[0].dim() == 0 or self._calls_loss_function):
            return [(OWN, each, None) for each in scalars]
        terms = []
        for output in outputs:
            if output.dim() < 2 or output.shape[-1] < 2:
                are_scores = False
            elif target is not None:
                are_scores = not target.is_floating_point()
            else:
                are_scores = output.dim() == 2 or output.shape[-1] in self._vocabularies
            terms.append((OWN if output.dim() == 0 else CROSS_ENTROPY if are_scores else SQUARED_ERROR, output, target))
            target = None
        return terms

    def compute(self, output: Any, chunk: range, target: Tensor | None, under_autocast: bool) -> Tensor:
        """The mean over the chunk."""
        outputs = [it for it in tensors_in(output) if it.requires_grad and it.is_floating_point() and it.numel()]
        if not outputs:
            raise Problem(
                "None of its outputs depends on a trainable parameter, so there is nothing to train. Freeze fewer "
                "layers, or save the model without no_grad and post-processing in its forward method."
            )
        values = []
        for term, tensor, own in self._terms(outputs, None if target is None else target[chunk.start : chunk.stop]):
            left_to_autocast = under_autocast and tensor.is_cuda and not self._widens_scores
            wide = tensor.float() if tensor.element_size() < 4 and not left_to_autocast else tensor
            is_scores = term == CROSS_ENTROPY
            values.append(
                wide if term == OWN else cross_entropy(wide, chunk, own) if is_scores else squared_error(wide, own)
            )
        return sum(values[1:], values[0])

    def describe(self, outputs: list[Tensor], target: Tensor | None) -> str:
        terms = self._terms([each for each in outputs if each.is_floating_point()], target)
        return " + ".join(dict.fromkeys(term for term, _, _ in terms))
