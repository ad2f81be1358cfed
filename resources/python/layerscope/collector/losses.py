"""Works out the loss of an update: that of the backward passes whose gradients the optimizer goes on to use."""

from __future__ import annotations

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import graphs
from .hooks import C
from .optimizers import Optimizers
from .storages import is_a, is_dispatched_in_python

MOST_PASSES = 4096
MOST_SCALINGS = 16
MOST_NODES_AFTER_SCALING = 32

# A number, or on an accelerator the pinned memory that it is on its way to. None if it cannot be read.
Figure = Any


@dataclasses.dataclass
class Term:
    """One root of a backward pass adds its value times its given gradient, over the scale of a GradScaler."""

    value: Figure
    gradient: Figure = 1.0
    scale: Figure = 1.0

    @property
    def figures(self) -> tuple[Figure, Figure, Figure]:
        return self.value, self.gradient, self.scale


@dataclasses.dataclass
class BackwardPass:
    # None if its loss cannot be known.
    terms: list[Term] | None
    # By their ids, the optimizers that had gradients after it, and those whose gradients have been zeroed since.
    reached: set[int] = dataclasses.field(default_factory=set)
    lost_to: set[int] = dataclasses.field(default_factory=set)


def total_of(terms: list[Term] | None, read: Callable[[Figure], float] = float) -> float | None:
    """`read` is for the figures that are no numbers yet."""
    if not terms or any(figure is None for term in terms for figure in term.figures):
        return None
    numbers = [[each if type(each) is float else read(each) for each in term.figures] for term in terms]
    return sum([value * gradient / scale if scale else math.nan for value, gradient, scale in numbers])


def is_scalar(value: Any) -> bool:
    is_dense = is_a(value, torch.Tensor) and not is_dispatched_in_python(value) and value.layout is torch.strided
    return is_dense and not value.is_nested and value.numel() == 1 and value.is_floating_point()


def last_gradient(optimizer: Any) -> Any:
    for group in reversed(optimizer.param_groups):
        for parameter in reversed(group["params"]):
            if parameter.is_leaf and parameter.grad is not None:
                return parameter.grad
    return None


class Losses:
    def __init__(self, optimizers: Optimizers, read: Callable[[torch.Tensor], Figure]) -> None:
        self._optimizers = optimizers
        self._read = read
        self._passes: list[BackwardPass] = []
        self._terms: list[Term] = []
        # For each optimizer that has gradients, how often the last of them had been written to after the last pass.
        self._versions: dict[int, int] = {}
        # The sequence numbers of the nodes that a GradScaler has made, with its scale.
        self._scalings: collections.deque[tuple[range, Any]] = collections.deque(maxlen=MOST_SCALINGS)
        self.given_gradients: Sequence[bool] = ()
        # The optimizer calls its closure again, as L-BFGS does. The step's loss is that of the first call.
        self._is_searching = self._was_in_optimizer = False

    def scaled(self, first_sequence: int, scale: Any) -> None:
        if scale is not None:
            self._scalings.append((range(first_sequence, graphs.next_sequence()), scale))

    def backward_starting(self, roots: Sequence[Any], gradients: Sequence[Any], in_optimizer: bool) -> None:
        if self._passes and not self._is_searching:
            self._look_for_zeroing(in_optimizer and self._was_in_optimizer)
        self._was_in_optimizer = in_optimizer
        given = self.given_gradients if len(self.given_gradients) == len(roots) else [True] * len(roots)
        if not self._is_searching:
            self._terms = [self._term_of(*each) for each in zip(roots, gradients, given)]

    @property
    def on_host(self) -> float | None:
        """Of the backward pass that is starting, if it can be known without waiting for a device."""
        is_here = all([type(figure) is float for term in self._terms for figure in term.figures])
        return total_of(self._terms) if is_here else None

    def backward_ended(self) -> None:
        self.add(self._terms)

    def add(self, terms: list[Term] | None) -> None:
        """Of a backward pass that has just ended."""
        if self._is_searching:
            return
        gradients = {id(each): last_gradient(each) for each in self._optimizers.alive()}
        self._versions = {key: each._version for key, each in gradients.items() if each is not None}
        self._passes.append(BackwardPass(terms, set(self._versions)))
        if len(self._passes) > MOST_PASSES:
            self._passes = [BackwardPass(None, set(self._versions))]

    def take(self, optimizer: Any) -> tuple[list[Term] | None, int]:
        """The terms of this optimizer's update, and the number of their passes. Without an optimizer, all count."""
        key, others = id(optimizer), {id(each) for each in self._optimizers.alive()} - {id(optimizer)}
        used = [each for each in self._passes if key not in each.lost_to]
        self._passes = [each for each in self._passes if key in each.lost_to and others & each.reached - each.lost_to]
        # A sharded model keeps its gradients elsewhere until the last pass of a step.
        if any(each.reached for each in used) and not is_distributed():
            used = [each for each in used if each.reached]
        self._is_searching = self._was_in_optimizer = False
        if not self._passes:
            self._scalings.clear()
        if any(each.terms is None for each in used):
            return None, len(used)
        return [term for each in used for term in each.terms or ()], len(used)

    def _look_for_zeroing(self, is_closure_repeated: bool) -> None:
        for optimizer in self._optimizers.alive():
            key, gradient = id(optimizer), last_gradient(optimizer)
            if key not in self._versions or (gradient is not None and gradient._version == self._versions[key]):
                continue
            if is_closure_repeated:
                self._is_searching = True
            elif gradient is None or (is_readable(gradient) and not has_values(gradient)):
                for each in self._passes:
                    each.lost_to.add(key)
            elif not is_readable(gradient):  # it was zeroed or clipped, and asking which would wait for the device
                self._passes[-1].terms = None

    def _term_of(self, root: Any, gradient: Any, is_given: bool) -> Term:
        if not is_scalar(root) or (is_given and not is_scalar(gradient)):
            return Term(None)
        term = Term(self._read(root), self._read(gradient) if is_given else 1.0)
        if (scale := self._scale_of(root)) is not None:
            term.scale = None if root.dtype is torch.float16 else self._read(scale)  # scaled, that overflows
        return term

    def _scale_of(self, root: torch.Tensor) -> Any:
        """The script may go on computing with a scaled loss, and may scale one for autograd.grad() alone."""
        nodes = graphs.graph_of(root, set(), self._scalings[0][0].start) if self._scalings else ()
        for node in itertools.islice(nodes, MOST_NODES_AFTER_SCALING):
            for made, scale in self._scalings:
                if node._sequence_nr() in made:
                    return scale
        return None


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def is_readable(tensor: torch.Tensor) -> bool:
    return tensor.is_cpu and tensor.layout is torch.strided and not is_dispatched_in_python(tensor)


def has_values(tensor: torch.Tensor) -> bool:
    with C._DisableTorchDispatch():
        return bool(C.TensorBase.any(tensor))
