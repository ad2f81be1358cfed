"""The reference or the candidate: a program with its inputs, which gives the same values in every pass."""

from __future__ import annotations

import collections
import contextlib
import functools
import random
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..engine.placement import Placement
from ..engine.program import Inputs, Program
from . import operators

# A model may change its buffers in a pass. They are put back before the next, unless they are larger than this.
MOST_RESTORED_ELEMENTS = 1 << 20


def precision_of(program: Program) -> torch.dtype | None:
    """The type that most of its weights have."""
    counts: collections.Counter[torch.dtype] = collections.Counter()
    for each in program.weights():
        counts[each.dtype] += each.numel() if each.is_floating_point() else 0
    return next((dtype for dtype, count in counts.most_common(1) if count), None)


def random_states() -> tuple[Any, Any]:
    """Python's and NumPy's. PyTorch's operators are seeded one by one."""
    numpy = sys.modules.get("numpy.random")
    return random.getstate(), numpy and numpy.get_state()


def set_random_states(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    if states[1]:
        sys.modules["numpy.random"].set_state(states[1])


class Side:
    def __init__(self, program: Program, placement: Placement, inputs: Inputs, quantizes: bool = False) -> None:
        self.program, self.placement, self.inputs = program, placement, inputs
        self.device = placement.device
        # Whether PyTorch may run a transformer's layer as one fused operator, as it does by default.
        self.fuses = False
        self.is_live = hasattr(program, "model")
        # Only inference mode shows operators as the code calls them, but autocast must see the ones inside those.
        self.mode: Any = torch.inference_mode
        self._random_states: tuple[Any, Any] | None = None
        self.quantizes = quantizes
        self.packed: dict[str, Any] = {}
        parameters = {id(each) for _, each in program.parameters()}
        buffers = (each for each in program.weights() if id(each) not in parameters and not each.is_sparse)
        self._buffers = [(each, each.clone()) for each in buffers if each.numel() <= MOST_RESTORED_ELEMENTS]

    def draws_as(self, states: tuple[Any, Any]) -> None:
        self._random_states = states

    @functools.cached_property
    def parameters(self) -> dict[str, Tensor]:
        return dict(self.program.parameters())

    def packed_weight(self, path: str, weight: Tensor, bias: Tensor | None = None) -> Any:
        """None unless the weight is that of the linear layer itself, since quantize_dynamic replaces only those."""
        if path not in self.packed:
            if not path or self.parameters.get(path + ".weight") is not weight or weight.dim() != 2:
                return None
            self.packed[path] = operators.packed_in_int8(weight, bias)
        return self.packed[path]

    @contextlib.contextmanager
    def ready(self) -> Iterator[Any]:
        """Gives the arguments for one pass, which is to run inside."""
        if self._random_states:
            set_random_states(self._random_states)
        torch.backends.mha.set_fastpath_enabled(self.fuses)
        with self.mode():
            for buffer, saved in self._buffers:
                if buffer.shape == saved.shape and not buffer.is_quantized and not torch.equal(buffer, saved):
                    buffer.copy_(saved)
            copies = {name: each.clone() if isinstance(each, Tensor) else each for name, each in self.inputs.items()}
            yield self.program.arguments(copies)
