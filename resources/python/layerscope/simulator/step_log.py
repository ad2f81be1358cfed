"""Logs the simulated GPU's operators with their layers, and cuts one step out of them for the protocol."""

from __future__ import annotations

import bisect
import dataclasses
import sys
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as every_module

from ..collector import graphs, models, sample, tracer
from ..collector.events import NO_CALL
from ..collector.hooks import C
from ..collector.sample_writer import Calls
from .ledger import WORKSPACE, Block, Ledger
from .operators import Operator
from .values import tensors_in

# The place of an operation's call in its record, and that of a tensor's block in its use.
CALL, BLOCK = 2, 4


@dataclasses.dataclass
class Step:
    """Its operators are the ledger's from `start` on. With gradient accumulation they are one batch's."""

    start: int
    first_event: int
    blocks_at_start: list[Block]
    operations: list[list[Any]] = dataclasses.field(default_factory=list)
    # Each a module, and the index of its caller.
    calls: list[tuple[Any, int]] = dataclasses.field(default_factory=list)
    inputs: list[Any] = dataclasses.field(default_factory=list)
    outputs: list[Any] = dataclasses.field(default_factory=list)
    input_texts: list[str] = dataclasses.field(default_factory=list)
    variables: dict[int, str] = dataclasses.field(default_factory=dict)
    batch: int = 0
    autocast: str = "off"
    last_event: int = 0


def layout_of(tensor: torch.Tensor) -> str | None:
    if tensor.is_contiguous():
        return None
    if tensor.dim() == 4 and tensor.is_contiguous(memory_format=torch.channels_last):
        return "channels last"
    return "rows" if tensor.stride(-1) <= 1 else "transposed"


class StepLog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # None while the script is in its loader.
        self.phase: str | None = "forward"
        # Above 0 inside operators that are logged as one.
        self.depth = 0
        # Whether a model has been called, and the samples in its last input.
        self.has_begun = False
        self.batch = 1
        self.trained: set[int] = set()
        self.validation_batches = 0
        self._stack: list[int] = []
        self._is_model: dict[int, bool] = {}
        self._is_validating = False
        self._backward_sequence = 0
        self.restart()

    @property
    def is_in_model(self) -> bool:
        return bool(self._stack)

    def watch_modules(self) -> None:
        every_module.register_module_forward_pre_hook(self._entered)
        every_module.register_module_forward_hook(self._left, always_call=True)

    def restart(self) -> None:
        self.step = Step(self._ledger.clock, len(self._ledger.events), list(self._ledger.live.values()))
        self._stack = [NO_CALL] * len(self._stack)
        # Autograd's sequence number at each change of call in the forward pass, and the call from then on.
        self._sequences, self._calls = [graphs.next_sequence()], [NO_CALL]
        self._ids: dict[int, int] = {}
        self._last_id = 0

    def take(self) -> Step:
        step = self.step
        step.last_event = len(self._ledger.events)
        self.restart()
        return step

    def _entered(self, module: nn.Module, _arguments: Any) -> None:
        if self.phase == "backward":  # checkpointing calls modules again
            return
        if not self._stack:
            with C.DisableTorchFunction():
                self._entered_outermost(module)
        self._note_autocast()
        self.step.calls.append((module, self._stack[-1] if self._stack else NO_CALL))
        self._stack.append(len(self.step.calls) - 1)
        self._mark()

    def _entered_outermost(self, module: nn.Module) -> None:
        weights = models.parameters_in(models.modules_in(module).values())
        self._is_model[id(module)] = bool(weights)
        if not weights:  # a loss or a transform
            return
        is_frozen = not torch.is_grad_enabled() and not module.training
        self._is_validating = is_frozen and bool(weights & self.trained)
        frame: Any = sys._getframe()
        while frame.f_code is not nn.Module._call_impl.__code__:
            frame = frame.f_back
        inputs = list(sample.tensors_in(sample.arguments_of(frame)))
        self.has_begun, self.batch = True, sample.samples_in(frame) or 1
        tracer.forget_locals(frame)
        if self.phase:
            self.phase = "forward"  # an optimizer may call the model through a closure
        step = self.step
        if not step.batch:
            step.batch, step.variables = self.batch, tracer.variable_names(frame)
            step.inputs = [self._use_of(tensor) for _, tensor in inputs]
            step.input_texts = sample.input_texts(inputs)
            for block in [each[BLOCK] for each in step.inputs if each[BLOCK] and each[BLOCK].role == "other"]:
                block.role = "input"

    def _left(self, module: nn.Module, _arguments: Any, result: Any) -> None:
        if self.phase == "backward" or not self._stack:
            return
        self._stack.pop()
        self._mark()
        if self._stack or not self._is_model.get(id(module)):
            return
        with C.DisableTorchFunction():
            self.step.outputs = [self._use_of(tensor) for _, tensor in sample.tensors_in(result)]
        if self._is_validating:
            self.validation_batches += 1
            self._ledger.end_batch()
            self.restart()

    def _note_autocast(self) -> None:
        if self.step.autocast == "off" and torch.is_autocast_enabled("cuda"):
            self.step.autocast = "fp16" if torch.get_autocast_dtype("cuda") is torch.float16 else "bf16"

    def _mark(self) -> None:
        self._ledger.call = self._stack[-1] if self._stack else NO_CALL
        self._sequences.append(graphs.next_sequence())
        self._calls.append(self._ledger.call)

    def begin(self) -> None:
        """An operator starts."""
        if self.depth:
            return
        ledger = self._ledger
        ledger.clock += 1
        ledger.operator_peak_bytes = ledger.held_bytes
        if self.phase != "backward":
            ledger.call = self._stack[-1] if self._stack else NO_CALL
        elif (node := C._current_autograd_node()) and node._sequence_nr() < self._backward_sequence:
            # A newer node was made by checkpointing, or adds up a weight's gradient. It goes with the one before.
            ledger.call = self._calls[max(0, bisect.bisect_right(self._sequences, node._sequence_nr()) - 1)]

    def set_phase(self, phase: str | None) -> None:
        self.phase, self._backward_sequence = phase, graphs.next_sequence()
        self._ledger.call = NO_CALL

    def add(self, facts: Operator, arguments: Any, keywords: Any, outputs: list[Any], fresh: list[Any]) -> None:
        """The operator has ended. Its record is an array, in the order of core/protocol/messages.cpp."""
        if self.depth:
            return
        described = []
        for place, (name, default) in enumerate(facts.arguments):
            value = arguments[place] if place < len(arguments) else keywords.get(name, default)
            items = value if type(value) is list or type(value) is tuple else (value,)
            uses = [self._use_of(each) for each in tensors_in(items)]
            numbers = [float(each) for each in items if isinstance(each, (int, float)) and abs(each) < 1e300]
            if uses or numbers:
                described.append([name, uses, numbers])
        results = [
            self._use_of(each, True, place < len(fresh) and bool(fresh[place])) for place, each in enumerate(outputs)
        ]
        self._note_autocast()
        ledger = self._ledger
        phase = self.phase or "forward"
        self.step.operations.append(
            [facts.name, 0, ledger.call, phase, facts.traits, described, results, ledger.operator_peak_bytes]
        )

    def _use_of(self, tensor: torch.Tensor, is_result: bool = False, is_fresh: bool = False) -> list[Any]:
        """Until the step is described, it has the block in place of whether that is a weight's."""
        if is_result or tensor._cdata not in self._ids:
            self._last_id += 1
            self._ids[tensor._cdata] = self._last_id
        shape, layout = tensor.shape, layout_of(tensor)
        count = shape.numel()
        for size, step in zip(shape, tensor.stride()) if layout and count else ():
            count //= size if step == 0 else 1
        block, size = self._ledger.block_of(tensor), count * tensor.element_size()
        dtype = models.dtype_name(tensor.dtype)
        return [shape, dtype, self._ids[tensor._cdata], size, block, not tensor.is_meta, is_fresh, layout]

    def described(self, step: Step, found: models.Models) -> dict[str, Any]:
        """The protocol's OperatorLog. It uses the step up."""
        for block in filter(None, map(self._ledger.block_of, found.tensors)):
            block.role = "weight"
        calls = Calls(step.calls, found.paths)
        uses = [*step.inputs, *step.outputs]
        for operation in step.operations:
            operation[CALL] = calls[operation[CALL]]
            uses += [*(use for argument in operation[5] for use in argument[1]), *operation[6]]
        for use in uses:
            use[BLOCK] = bool(use[BLOCK]) and use[BLOCK].role == "weight"
        return {
            "conditions": {"inputs": step.input_texts},
            "calls": calls.described,
            "operations": step.operations,
            "inputs": step.inputs,
            "outputs": step.outputs,
            "lifetimes": self._lifetimes(step, calls),
        }

    def _lifetimes(self, step: Step, calls: Calls) -> list[list[Any]]:
        end = step.start + len(step.operations)
        lifetimes = []
        for block in dict.fromkeys([*step.blocks_at_start, *self._ledger.events[step.first_event : step.last_event]]):
            if block and block.bytes not in (0, WORKSPACE):
                has_died = 0 <= block.died < end
                caller = calls[block.freed_in] if has_died and block.freed_in < len(step.calls) else NO_CALL
                died = block.died - step.start if has_died else -1
                lifetimes.append([block.bytes, block.role, max(0, block.born - step.start), died, caller])
        return lifetimes
