"""A pass of the candidate in which some layers are exact: they compute in float32, with the reference's weights.

What such a layer hands on goes back to 16 bits if it fits there. If not, it stays wide, and a layer that cannot mix
the two types is forced to float32 as well. The lines of Python that Layerscope writes for a cure do the same.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ..collector import births
from ..collector.hooks import C
from ..collector.models import dtype_name
from . import measures, operators
from .operators import SIXTEEN_BITS, Arguments, Traits
from .passes import Call, Pass, has_mixed_types, is_float32
from .side import Side

# The attribute of a tensor that is float32 only because an exact layer has made it. It holds that layer's path.
MAKER = "_layerscope_maker"
MOST_INSPECTED = 400


@dataclasses.dataclass
class Swapped:
    exact: set[str]
    # Those that have operators of their own. Any other layer is exact if its caller is.
    computing: set[str]
    # The reference's weights, by the id of the candidate's.
    weights: dict[int, Tensor]
    # Exact layers run on the CPU, and not on the candidate's device.
    on_host: bool
    # Each operator of this layer is also run exactly, and set against that.
    inspected: str | None


class Swap(Pass):
    def __init__(self, side: Side, swapped: Swapped, widens: bool) -> None:
        super().__init__(side, widens)
        self._swapped = swapped
        self._exactness = ["" in swapped.exact]
        lower = side.placement.precision
        self._lower = lower if lower in SIXTEEN_BITS and not side.placement.autocast else None
        self.wide: set[str] = set()
        self.forced: set[str] = set()
        self.operators: list[dict[str, Any]] = []
        # The memory of each result in which the inspected layer has lost values to zero, with that operator's place.
        self._flushed: dict[int, int] = {}

    def entered(self) -> None:
        path, swapped = self.call.path, self._swapped
        self._exactness.append(path in swapped.exact or (self._exactness[-1] and path not in swapped.computing))
        torch.backends.mha.set_fastpath_enabled(self.side.fuses and not self._exactness[-1])

    def leaving(self, call: Call) -> None:
        self._exactness.pop()
        torch.backends.mha.set_fastpath_enabled(self.side.fuses and not self._exactness[-1])

    def run_on(self, arguments: Any) -> list[Tensor]:
        torch.backends.mha.set_fastpath_enabled(self.side.fuses and not self._exactness[0])
        return super().run_on(arguments)

    def crossing(self, value: Any, is_result: bool) -> Any:
        """Python code looks at types, so those of a live model change right at the edge of an exact layer."""
        if not self._lower or not self._began[-1] or self._exactness[-1] == self._exactness[-2]:
            return value
        maker = self.call.path if is_result else self.stack[-2].path
        goes_exact = self._exactness[-2 if is_result else -1]
        with C._DisableTorchDispatch():
            leaves, structure = pytree.tree_flatten(value)
            changed = [self._raised(each) if goes_exact else self._lowered(each, maker) for each in leaves]
        is_same = all(new is old for new, old in zip(changed, leaves))
        return value if is_same else pytree.tree_unflatten(changed, structure)

    def _raised(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        raised = self._swapped.weights.get(id(value), value).to(value.device)
        return value if raised is value and value.dtype not in SIXTEEN_BITS else self._marked(operators.widened(raised))

    def _marked(self, value: Any) -> Any:
        if is_float32(value):
            setattr(value, MAKER, self.call.path)
        return value

    def _lowered(self, value: Any, maker: str | None) -> Any:
        if not self._lower or maker is None or not is_float32(value) or not measures.is_real(value):
            return value
        if not measures.fits(value, self._lower) or 0 < measures.largest_of(value) < torch.finfo(self._lower).tiny:
            self.wide.add(maker)
            setattr(value, MAKER, maker)
            return value
        limit = torch.finfo(self._lower).max
        is_mask = measures.MASKING <= measures.peak_of(value) < math.inf
        return (value.clamp(-limit, limit) if is_mask else value).to(self._lower)

    def operate(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        if self._exactness[-1]:
            return self._run_exactly(operator, traits, arguments)
        if not traits.written and not self.side.is_live:  # a graph's layers have no edges but their operators
            arguments = operators.mapped(arguments, self._lowered_if_exact)
        if self.call.path == self._swapped.inspected and not traits.is_view and not traits.is_blank:
            return self._inspect(operator, traits, arguments)
        return self._run_as_candidate(operator, traits, arguments)

    def _lowered_if_exact(self, value: Any) -> Any:
        return self._lowered(value, getattr(value, MAKER, None) or None) if isinstance(value, Tensor) else value

    def _run_as_candidate(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        has_wide = any(hasattr(each, MAKER) for each in operators.reals_in(arguments))
        try:
            if not has_wide:
                return super().operate(operator, traits, arguments)
            result = self.compute(operator, traits, arguments)
        except RuntimeError:
            if not has_mixed_types(arguments) or not self._swapped.exact:
                raise
            if self._can_narrow(traits, arguments):
                narrowed = operators.mapped(arguments, lambda it: it.to(self._lower) if is_float32(it) else it)
                return self.compute(operator, traits, narrowed)
            self.forced.add(self.call.path)
            return self._run_exactly(operator, traits, arguments)
        for each in operators.reals_in(result):
            if is_float32(each) and not hasattr(each, MAKER):
                setattr(each, MAKER, "")  # it is wide too, and stays so
        return result

    def _can_narrow(self, traits: Traits, arguments: Arguments) -> bool:
        """The cure gives PyTorch's linear and convolutional layers a hook that casts their input."""
        given = operators.reals_in(arguments)
        is_plain = traits.name == "aten::linear" or "conv" in traits.name
        is_own = any(each is self.side.parameters.get(self.call.path + ".weight") for each in given)
        return is_plain and is_own and self._lower is not None and measures.fits(given[0], self._lower)

    def _exact_argument(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return operators.widened(operators.on_host(value) if self._swapped.on_host else value)
        exact = operators.widened(self._swapped.weights.get(id(value), value))
        return exact.cpu() if self._swapped.on_host else exact.to(value.device)

    def _run_exactly(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        given = [each for each in pytree.tree_leaves(arguments) if isinstance(each, (Tensor, torch.device))]
        is_of_weight = any(id(each) in self._swapped.weights for each in given)
        if traits.is_view and not is_of_weight:  # a copy would not see what is written to the original
            view = operator(*arguments[0], **arguments[1])
            return operators.mapped(view, self._marked) if hasattr(given[0], MAKER) else view
        exact = operators.mapped(arguments, self._exact_argument)
        result = self.compute(operator, traits, exact, is_exact=True)
        if traits.written:
            pairs = list(zip(operators.written_by(traits, arguments), operators.written_by(traits, exact)))
            for own, copy in pairs:
                if isinstance(own, Tensor) and own is not copy:
                    own.copy_(copy)
            return operators.mapped(result, lambda each: next((own for own, copy in pairs if copy is each), each))
        asked = [each for each in given if isinstance(each, torch.device)]
        places = asked or [each.device for each in given if isinstance(each, Tensor)]
        device = next((each for each in places if each.type != "cpu"), torch.device("cpu"))
        return operators.mapped(result, lambda it: self._marked(it.to(device)) if isinstance(it, Tensor) else it)

    def _inspect(self, operator: Any, traits: Traits, arguments: Arguments) -> Any:
        if len(self.operators) >= MOST_INSPECTED or traits.is_random and "attention" not in traits.name:
            return self._run_as_candidate(operator, traits, arguments)
        given = operators.reals_in(arguments)

        def copy_of(value: Any) -> Any:
            exact = operators.on_host(self._exact_argument(value))
            return exact.clone() if traits.written and isinstance(exact, Tensor) else exact

        twin = operators.reals_in(self.compute(operator, traits, operators.mapped(arguments, copy_of), is_exact=True))
        flushed = [self._flushed[key] for key in map(measures.memory_of, given) if key in self._flushed]
        was_finite = not any(map(measures.nonfinite_in, given)) and not births.has_infinite_number(arguments)
        had_nan = any(each.isnan().any() for each in given)
        result = self._run_as_candidate(operator, traits, arguments)
        made = operators.reals_in(result)
        if made and twin and made[0].shape == twin[0].shape:
            got, wanted = made[0].cpu(), twin[0]
            lost = int(((got == 0) & (wanted != 0)).sum())
            self.operators.append(
                {
                    **self.place_of(traits),
                    "dtype": dtype_name(got.dtype),
                    "error": measures.number(measures.error_of(got, wanted)),
                    "max_abs": measures.largest_of(wanted),
                    "elements": got.numel(),
                    "infinities": int((got.isinf() & (wanted.abs() < measures.MASKING)).sum()),
                    "nans": int((got.isnan() & ~wanted.isnan()).sum()),
                    "undefined": measures.nonfinite_in(wanted) if was_finite else 0 if had_nan else nans_in(wanted),
                    "flushed": lost,
                    "reads_flushed": flushed[-1] if flushed else None,
                    "reads_infinite_weight": any(self._is_overflowed_weight(each) for each in given),
                }
            )
            self._flushed.pop(measures.memory_of(made[0]), None)
            if lost or flushed:
                self._flushed[measures.memory_of(made[0])] = len(self.operators) - 1 if lost else flushed[-1]
        return result

    def _is_overflowed_weight(self, tensor: Tensor) -> bool:
        original = self._swapped.weights.get(id(tensor))
        return original is not None and not measures.fits(original, tensor.dtype)


def nans_in(tensor: Tensor) -> int:
    return int(tensor.isnan().sum())
