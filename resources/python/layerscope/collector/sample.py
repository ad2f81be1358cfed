"""Watches one step with PyTorch's profiler, and marks in it where each module and each phase starts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from types import FrameType, MethodType
from typing import Any

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

from . import graphs, loaders, models, profilers, storages, tracer
from .budget import Budget
from .events import MARK, NO_CALL, Mark
from .optimizers import Optimizers
from .reach import Reach
from .storages import attributes_of, is_a, shape_of

MOST_INPUTS = 32


def tensors_in(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, torch.Tensor]]:
    if is_a(value, torch.Tensor) and shape_of(value) is not None:
        yield name, value
    elif depth < 4:
        for place, (key, item) in enumerate((loaders.items_of(value) or [])[:MOST_INPUTS]):
            part = key if type(key) is str else str(place)
            yield from tensors_in(item, f"{name}.{part}" if name else part, depth + 1)


def input_texts(inputs: list[tuple[str, torch.Tensor]]) -> list[str]:
    return [
        f"{re.sub(r'[^A-Za-z0-9_.]', '_', name)}={'x'.join(map(str, shape_of(tensor) or ())) or 'scalar'}"
        f":{models.dtype_name(tensor.dtype)}"
        for name, tensor in inputs[:MOST_INPUTS]
    ]


def arguments_of(frame: FrameType) -> dict[str, Any]:
    """Of a call of a module."""
    variables = frame.f_locals
    code = frame.f_code
    named = {name: variables.get(name) for name in code.co_varnames[1 : code.co_argcount]}
    given = variables.get("args", ())
    if given:
        named["input"] = given[0] if len(given) == 1 else given
    return {**named, **variables.get("kwargs", {})}


def samples_in(frame: FrameType) -> int:
    """By the first argument of a call that has any; 0 if none tells."""
    for argument in arguments_of(frame).values():
        is_list_of_samples = type(argument) is list and all(is_a(each, torch.Tensor) for each in argument)
        is_batch = frame.f_code.co_name == "training_step" or not is_list_of_samples
        if samples := loaders.size_of(argument, None)[0] if is_batch else len(argument):
            return samples
    return 0


def is_optimizer_step(compiled: Any) -> bool:
    return type(compiled) is MethodType and is_a(compiled.__self__, torch.optim.Optimizer)


def plain(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """Those that the profiler can describe."""
    return [storages.local_part(each) for each in tensors if storages.storage_of(each) is not None]


class Sample(tracer.Listener):
    """A detailed sample notes every operator's tensors and every allocation. A timed one is lighter, for its times.

    It waits for the first call of a module, so that logging, saving and validation before the step are no part of it.
    """

    def __init__(
        self, detailed: bool, device: torch.device, optimizers: Optimizers, budget: Budget, end: Callable[[], None]
    ) -> None:
        self.detailed = detailed
        self.follows_lines = not detailed and device.type != "cpu"
        self.device = device
        self.profilers: profilers.Profilers | None = None
        # Its last optimizer has stepped. A timed sample goes on a little, to see the script read the loss.
        self.is_complete = False
        self.has_backward = False
        self.is_over_budget = False
        # Under DataParallel it follows the first replica, and `batch` is that one's share of `whole_batch`.
        self.replicas = self.whole_batch = 0
        self._originals: dict[int, nn.Module] = {}
        self._budget = budget
        self._first_sequence = self._lines = self._lines_before = 0
        self.marks: list[Mark] = []
        # Each a module or a compiled function, and the index of its caller.
        self.calls: list[tuple[Any, int]] = []
        self.variables: dict[int, str] = {}
        self.inputs: list[str] = []
        self.sparse_counts: dict[int, int] = {}
        self.autocast = "off"
        self.batch = 0
        self._has_trained_batch = False
        # Until the loader has been asked, a call of the model still belongs to the step before.
        self.awaits_batch = False
        # The size of an epoch's last batch, if that is smaller. Such a step is not sampled.
        self.short_batch: int | None = None
        # The indices of the marks that carry these tensors.
        self.inputs_mark = self.outputs_mark = self.weights_mark = -1
        self.blocks_at_start: dict[int, tuple[int, str]] = {}
        self._older_blocks: dict[int, StorageWeakRef] = {}
        self._optimizers = optimizers
        self._trained = {id(each) for each in optimizers.parameters()}
        self._end = end
        self._phase: str | None = "forward"
        self._line: tracer.Line | None = None
        # For each open call, its index and whether the calls inside it are passed over.
        self._stack: list[tuple[int, bool]] = []
        self._is_validating = False

    def set_phase(self, phase: str | None) -> None:
        self._phase = phase
        self.has_backward |= phase == "backward" and self.profilers is not None
        self._mark()
        if self.profilers and self.profilers.is_running and self.detailed:
            # The CPU's allocator does not report it when a block from before the step is freed.
            self.marks[-1].freed = [key for key, block in self._older_blocks.items() if block.expired()]
            for key in self.marks[-1].freed:
                del self._older_blocks[key]

    def note_roles(self) -> None:
        """After an optimizer's step, when its gradients and its state are there."""
        if self.profilers and self.profilers.is_running and self.detailed:
            self._mark()
            self.marks[-1].roles = {key: role for key, (_, role) in self._known_blocks().items()}

    def note_weights(self, weights: list[torch.Tensor]) -> None:
        self._phase = None
        self.weights_mark = self._mark(weights)
        for key, storage in storages.blocks_of(weights, self.device).items():
            self.blocks_at_start[key] = (storage.nbytes(), "weight")

    def line_reached(self, line: tracer.Line | None) -> None:
        self._line = line
        if self._phase in ("forward", "optimizer"):
            self._mark()

    def is_within_budget(self, lines: int) -> bool:
        self._lines = lines
        if not self.profilers:
            return True
        nodes = graphs.next_sequence() - self._first_sequence
        return self._budget.admits(nodes, lines - self._lines_before) and self._budget.has_memory

    def follow_replica(self, original: nn.Module, replicas: list[nn.Module]) -> None:
        """The next call of a module, on another thread, is of the first of these copies."""
        self._originals = models.originals_of(replicas[0], original)
        self.replicas, self.whole_batch = len(replicas), self.whole_batch or self.batch
        self.inputs_mark = -1 if len(self._stack) == 1 else self.inputs_mark

    def entered(self, frame: FrameType, callee: Any) -> None:
        callee = self._originals.get(id(callee), callee)
        caller, is_opaque = self._stack[-1] if self._stack else (NO_CALL, False)
        if self.is_complete:
            self._end()
        elif is_opaque or self.awaits_batch or self._phase in (None, "backward") or is_optimizer_step(callee):
            self._stack.append((caller, True))  # checkpointing calls modules in the backward pass
        elif caller != NO_CALL and self.calls[caller][0] is callee and frame.f_code.co_name in tracer.ENTRIES:
            self._stack.append((caller, False))  # __call__ has reached forward
        elif not self._stack and self._is_validated(callee):
            self._is_validating = True
            self._stack.append((caller, True))
            self._mark()
        else:
            self._enter(frame, callee, caller)

    def left(self, result: Any) -> None:
        if not self._stack:
            return
        call, _ = self._stack.pop()
        if self._is_validating and not self._stack:
            self._is_validating = False
            self._mark()
        elif not self._stack and call != NO_CALL and self._is_model(self.calls[call][0]):
            self.outputs_mark = self._mark([tensor for _, tensor in tensors_in(result)])
        elif call != (self._stack[-1][0] if self._stack else NO_CALL):
            self._mark()

    def must_end(self, is_over_budget: bool) -> None:
        self.is_over_budget = is_over_budget
        self._end()

    def _enter(self, frame: FrameType, callee: Any, caller: int) -> None:
        inputs = None
        if self.inputs_mark < 0 and self._is_model(callee):
            inputs = list(tensors_in(arguments_of(frame)))
            self.batch, self._has_trained_batch = samples_in(frame), torch.is_grad_enabled()
        elif not (self._has_trained_batch or self._stack) and torch.is_grad_enabled() and self._is_model(callee):
            # The call before it was a teacher's, or that of an agent on a single state.
            self.batch, self._has_trained_batch = samples_in(frame) or self.batch, True
            self.inputs = input_texts(list(tensors_in(arguments_of(frame)))) or self.inputs
        if not self.profilers and self.batch == self.short_batch:
            self._end()
            return
        if not self.profilers:
            self._start([tensor for _, tensor in tensors_in(arguments_of(frame))])
        if not self._stack and self.detailed and id(callee) not in self.variables:
            self.variables = {**tracer.variable_names(frame.f_back), **self.variables}
        if self.autocast == "off" and torch.is_autocast_enabled(self.device.type):
            self.autocast = "fp16" if torch.get_autocast_dtype(self.device.type) == torch.float16 else "bf16"
        self._phase = "forward"  # an optimizer may call the model through a closure
        self._stack.append((len(self.calls), not is_a(callee, nn.Module) or models.is_compiled(callee)))
        self.calls.append((callee, caller))
        place = self._mark([tensor for _, tensor in inputs or []])
        if inputs is not None:
            self.inputs_mark = place
            self.inputs = input_texts(inputs)

    def _start(self, inputs: list[torch.Tensor]) -> None:
        if self.detailed:
            self.sparse_counts = storages.sparse_value_counts([*inputs, *Reach.of_script().tensors])
            blocks = {key: (storage, "input") for key, storage in storages.blocks_of(inputs, self.device).items()}
            for key, (storage, role) in {**blocks, **self._known_blocks()}.items():
                self.blocks_at_start[key] = (storage.nbytes(), role)
                if self.device.type == "cpu":
                    self._older_blocks[key] = StorageWeakRef(storage)
        self._first_sequence, self._lines_before = graphs.next_sequence(), self._lines
        self.profilers = profilers.Profilers(self.device, self.detailed)
        self.profilers.start()

    def _known_blocks(self) -> dict[int, tuple[Any, str]]:
        roles = {"gradient": self._optimizers.gradients(), "optimizer": self._optimizers.state()}
        return {
            key: (storage, role)
            for role, tensors in roles.items()
            for key, storage in storages.blocks_of(tensors, self.device).items()
        }

    def _is_model(self, callee: Any) -> bool:
        """As opposed to a loss or a transform."""
        return not is_a(callee, nn.Module) or bool(models.parameters_in(models.modules_in(callee).values()))

    def _is_validated(self, callee: Any) -> bool:
        """A frozen teacher also runs in eval mode and without gradients, but it belongs to the step."""
        if not is_a(callee, nn.Module) or attributes_of(callee).get("training") or torch.is_grad_enabled():
            return False
        return bool(models.parameters_in(models.modules_in(callee).values()) & self._trained)

    def _mark(self, tensors: list[torch.Tensor] | None = None) -> int:
        if not self.profilers or not self.profilers.is_running:
            return -1
        call = self._stack[-1][0] if self._stack and self._phase == "forward" else NO_CALL
        phase = None if self._is_validating else self._phase
        self.marks.append(Mark(graphs.next_sequence(), call, phase, self._line))
        profilers.mark(f"{MARK}{len(self.marks) - 1}", plain(tensors) if tensors and self.detailed else [])
        return len(self.marks) - 1
