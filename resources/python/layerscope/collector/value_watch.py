"""For --watch-values: looks at the result of every operator, to name the one that makes a NaN or an infinity.

It is a function mode, since PyTorch takes other formulas under a dispatch mode. A compiled region is left as it is.
"""

from __future__ import annotations

import bisect
import collections
import sys
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from . import births, graphs, hooks, tracer
from .births import Birth
from .hooks import C, is_being_compiled, notify

IN_PLACE = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__", "__ipow__")
NOT_COMPUTING = ("__get__", "__set__", "backward", "size", "dim", "numel", "item", "__repr__", "__format__", "__hash__")
MOST_PLACES = 200_000

# A line, and the ids of the modules that were running, from the innermost.
Place = tuple["tracer.Line | None", tuple[int, ...]]


class Operators(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_being_compiled():
            return func(*args, **(kwargs or {}))
        token = notify("operator_starting", func, (args, kwargs or {}))
        result = func(*args, **(kwargs or {}))
        if token is not None:
            notify("operator_ended", token, result)
        return result


_mode: list[Operators] = []


def has_other_torch_function(arguments: Any) -> bool:
    """PyTorch's transformer layers leave their fused path under any function mode, which would change their values."""
    if is_being_compiled() or not _mode or C._len_torch_function_stack() != 1:
        return bool(C._has_torch_function(arguments))
    C._pop_torch_function_stack()
    try:
        return bool(C._has_torch_function(arguments))
    finally:
        C._push_on_torch_function_stack(_mode[0])


def start() -> None:
    for function in (Operators.__torch_function__, has_other_torch_function):
        hooks.hide_from_compiler(function)
    torch.jit._builtins._register_builtin(has_other_torch_function, "aten::has_torch_function")
    vars(torch.overrides)["has_torch_function"] = has_other_torch_function
    _mode.append(Operators())
    C._push_on_torch_function_stack(_mode[0])


def stop() -> None:
    if _mode and C._len_torch_function_stack() == 1:
        C._pop_torch_function_stack()
    _mode.clear()


def place_of(start: FrameType) -> Place:
    modules = []
    frame: FrameType | None = start
    while frame:
        if frame.f_code is nn.Module._call_impl.__code__:
            modules.append(id(frame.f_locals.get("self")))
            tracer.forget_locals(frame)
        frame = frame.f_back
    return tracer.users_line(start), tuple(modules)


class ValueWatch:
    def __init__(self) -> None:
        self.is_on = True
        # The path of each module of the model, by its id.
        self.paths: dict[int, str] = {}
        self._births = births.Births()
        # For each operator with a gradient: autograd's sequence number after it, its name and its place.
        self._made: collections.deque[tuple[int, str, Place]] = collections.deque(maxlen=MOST_PLACES)
        self._handles: list[Any] = []
        self._last_in_backward: Birth | None = None
        self._in_gradient: Birth | None = None

    def operator_starting(self, function: Any, arguments: Any, phase: str) -> Any:
        name = getattr(function, "__name__", "")
        if not self.is_on or name in NOT_COMPUTING or "empty" in name or C._is_tracing():
            return None
        is_in_place = (
            name in IN_PLACE or (name.endswith("_") and not name.endswith("__")) or arguments[1].get("inplace")
        )
        with torch.no_grad(), C._DisableTorchDispatch():
            before = self._births.state_of(arguments) if is_in_place else None
        return name.partition(".")[0].strip("_"), arguments, phase, before, graphs.next_sequence()

    def operator_ended(self, token: Any, result: Any) -> None:
        name, arguments, phase, before, sequence = token
        frame = sys._getframe(1)
        if graphs.next_sequence() != sequence:
            self._made.append((graphs.next_sequence(), name, place_of(frame)))

        def birth() -> Birth:
            is_data = any([not each.requires_grad and births.level_of(each) for each in births.floats_in(arguments)])
            return {"operator": name, "phase": phase, "place": place_of(frame), "layer": None, "is_data": is_data}

        written = arguments[0][:1] if before else result
        if not before and {births.memory_of(each) for each in births.floats_in(result)} <= {
            births.memory_of(each) for each in births.floats_in(arguments[0][:1])
        }:
            return  # a view
        with torch.no_grad(), C._DisableTorchDispatch():
            self._births.note(arguments, written, birth, before)

    def origin_of(self, value: Any) -> Birth | None:
        return self._described(self._births.origin_of(value))

    def _described(self, birth: Birth | None) -> Birth | None:
        """As the recording has it."""
        if birth is None:
            return None
        line, modules = birth["place"]
        layer = next((self.paths[each] for each in modules if each in self.paths), None)
        described = {key: each for key, each in birth.items() if key != "place"}
        return {**described, "layer": layer, **({"file": line[0], "line": line[1]} if line else {})}

    def backward_starting(self, roots: Any) -> Birth | None:
        """Returns where the loss stopped being finite, if it has."""
        self._last_in_backward = self._in_gradient = None
        if not self.is_on or self._births.state_of(roots)[0]:
            return self.origin_of(roots) if self.is_on else None
        made, seen = list(self._made), set[Any]()
        sequences = [each[0] for each in made]
        oldest = len(made)
        for node in (node for root in births.floats_in(roots) for node in graphs.graph_of(root, seen)):
            place = bisect.bisect_right(sequences, node._sequence_nr())
            oldest = min(oldest, place)
            # A compiled region is one node, which no operator has been seen to make.
            is_known = place < len(made) and not node.name().startswith("CompiledFunction")
            name, where = made[place][1:] if is_known else (node.name(), (None, ()))
            leaves = [at for at, (earlier, _) in enumerate(node.next_functions) if graphs.is_of_leaf(earlier)]
            self._handles.append(node.register_hook(self._hook_for(name, where, leaves)))
        for _ in range(max(0, oldest - MOST_PLACES // 20)):  # an earlier graph may still be to come
            self._made.popleft()
        return None

    def _hook_for(self, name: str, place: Place, leaves: list[int]) -> Any:
        def look(results: Any, given: Any) -> None:
            birth = {"operator": name, "phase": "backward", "place": place, "layer": None}
            with torch.no_grad(), C._DisableTorchDispatch():
                self._births.note((given, {}), results, lambda: birth)
                origin = self._births.origin_of(results)
                # Where gradients are added up, the sum is a new tensor whose origin is not known.
                if origin and not origin["was_given"]:
                    self._last_in_backward = origin
                if leaves and not self._in_gradient and self._births.state_of([results[at] for at in leaves])[0]:
                    self._in_gradient = self._last_in_backward or origin

        return lambda results, given: hooks.guarded(look, results, given)

    def backward_ended(self) -> Birth | None:
        """Returns where the gradient of some weight stopped being finite, if one has."""
        while self._handles:
            self._handles.pop().remove()
        return self._described(self._in_gradient)
