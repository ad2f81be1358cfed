"""Makes the tensors and values that a model is run on, after Layerscope's plan."""

from __future__ import annotations

import time
from typing import Any

import torch
from torch import Tensor

from ..collector.models import dtype_name
from . import stored
from .placement import Placement
from .program import Inputs

PLAIN_VALUES: dict[str, Any] = {"int": int, "float": float, "bool": "true".__eq__, "str": str, "none": lambda _: None}


class Batches:
    """Values come from the user, else from an export's example, else from a seeded normal distribution."""

    def __init__(self, attempt: dict[str, Any], placement: Placement, fill: int, batch: int | None = None) -> None:
        self.size: int = batch or attempt["batch"]
        self.is_batched = {leaf["name"]: leaf["batched"] for leaf in attempt["inputs"]}
        # Spent on the host, in making values.
        self.seconds = 0.0
        self._placement = placement
        self._fill = fill
        self._generator = torch.Generator().manual_seed(0)
        self._given = 0
        self._leaves = [
            {**leaf, "shape": [self.size, *leaf["shape"][1:]]} if leaf["batched"] else leaf
            for leaf in attempt["inputs"]
        ]
        files = stored.Files()
        self._values = {
            leaf["name"]: files.tensor(leaf["saved"])
            for leaf in self._leaves
            if leaf["saved"] and not (leaf["is_example"] and leaf["saved"]["shape"] != leaf["shape"])
        }
        self._target = files.tensor(attempt["target"]) if attempt["target"] else None

    def next(self) -> Inputs:
        """On the device."""
        self._given += 1
        start = time.perf_counter()
        values = {leaf["name"]: self._value_of(leaf) for leaf in self._leaves}
        self.seconds += time.perf_counter() - start
        return {name: self._placement.place(it) if isinstance(it, Tensor) else it for name, it in values.items()}

    def target(self) -> Tensor | None:
        """For the batch that next() gave last."""
        return None if self._target is None else self._placement.place(self._rows_of(self._target, self.size))

    def describe(self, inputs: Inputs) -> list[str]:
        return [
            f"{leaf['name']}={'x'.join(map(str, value.shape)) or 'scalar'}:{dtype_name(value.dtype)}"
            if isinstance(value, Tensor)
            else leaf["text"]
            for leaf, value in zip(self._leaves, inputs.values())
        ]

    def _value_of(self, leaf: dict[str, Any]) -> Any:
        name, shape = leaf["name"], leaf["shape"]
        if leaf["kind"] != "tensor":
            return PLAIN_VALUES[leaf["kind"]](leaf["value"])
        if "given" in leaf:  # a copy, since a model may write to its input
            given = leaf["given"].detach()
            is_whole = list(given.shape) == shape
            return given.clone() if is_whole else given[torch.arange(shape[0], device=given.device) % len(given)]
        dtype = getattr(torch, leaf["dtype"])
        is_real = dtype.is_floating_point or dtype.is_complex
        if name in self._values:
            # Random integers might be invalid for the model, so integer examples serve every batch.
            saved = self._values.pop(name) if leaf["is_example"] and is_real else self._values[name]
            return self._rows_of(saved, shape[0]) if shape else saved
        if is_real:
            return torch.randn(shape, generator=self._generator).to(dtype)
        return torch.full(shape, 0 if "token_type" in name else 1 if "mask" in name else self._fill, dtype=dtype)

    def _rows_of(self, samples: Tensor, count: int) -> Tensor:
        """Cycles through the full batches."""
        if count == 0 or len(samples) <= count:
            return samples
        return samples.narrow(0, (self._given - 1) % (len(samples) // count) * count, count)
