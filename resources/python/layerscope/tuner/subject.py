"""The model as plain PyTorch has it, which is what the written code is given, and the way to call it."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ..engine import devices
from ..engine.export_program import ExportProgram
from ..engine.placement import Placement
from ..engine.program import Inputs, Loader, tensors_in
from ..engine.script_program import ScriptProgram
from ..helper.channel import Problem
from ..helper.inputs import answers_in
from .graph_module import graph_module

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Subject:
    def __init__(self, load: Loader, placement: Placement, program: Any = None) -> None:
        self._load, self._placement = load, placement
        self.program: Any = program or load(placement)
        self.model: Any = self._module_of(self.program)

    def _module_of(self, program: Any) -> Any:
        if isinstance(program, ExportProgram):
            return graph_module(program, self._placement)
        return program.module if isinstance(program, ScriptProgram) else program.model

    def copy(self) -> Any:
        try:
            return copy.deepcopy(self.model)
        except Exception:  # as with a weight that a hook computes
            return self._module_of(self._load(self._placement))

    def arguments(self, inputs: Inputs) -> Arguments:
        if isinstance(self.program, ExportProgram):
            return tuple(inputs.get(name) for name, _ in self.program.export["user_inputs"]), {}
        if isinstance(self.program, ScriptProgram):
            return tuple(self.program.arguments(inputs)[1:]), {}
        if self.program.call.feed:
            raise Problem("Its processor makes its inputs, so give those as saved tensors.", "enter input")
        return self.program.call.arguments_for(self.program.arguments(inputs))  # type: ignore[no-any-return]


def outputs_of(model: Any, arguments: Arguments) -> list[Tensor]:
    """On copies of the inputs, and with the same random numbers each time."""
    positional, keywords = pytree.tree_map_only(Tensor, torch.clone, arguments)
    for device in {torch.device("cpu"), *(each.device for each in tensors_in((positional, keywords)))}:
        devices.seed(device)
    return [each.to("cpu", copy=True) for each in tensors_in(answers_in(model(*positional, **keywords)))]
