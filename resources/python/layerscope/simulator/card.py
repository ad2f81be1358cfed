"""Stands in for the GPU: a dispatch mode that gives each operator's results their shapes and their memory."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from ..collector import tracer
from ..collector.hooks import C
from . import kernels, values
from .ledger import Block, Ledger
from .operators import Operator, facts_of
from .step_log import StepLog
from .values import Recipe, View, mapped, tensors_in

META = torch.device("meta")
MOST_LINES = 20


class ThreadState(threading.local):
    # The script itself has asked for the meta device, as libraries do to build a model without weights.
    wants_meta = False
    # Whether all that has been read from the card since this was last set is real.
    read_real = True


def form_of(value: Any) -> Any:
    """All that the shapes of an operator's results can depend on."""
    if isinstance(value, torch.Tensor):
        return value.shape, value.stride(), value.dtype, value.is_meta
    if type(value) is list or type(value) is tuple:
        return tuple([form_of(each) for each in value])
    return type(value), value


def sizes_of(tensor: torch.Tensor) -> tuple[int, ...]:
    """The same for a weight and for its gradient, which may be transposed or have further dimensions of 1."""
    return tuple(sorted(size for size in tensor.shape if size != 1))


class Result:
    """The form of a new tensor."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._form = tensor.shape, tensor.stride(), tensor.dtype

    def made(self) -> torch.Tensor:
        return torch.empty_strided(*self._form[:2], dtype=self._form[2], device=META)


class Card(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call, unused-ignore]
        self.ledger = Ledger()
        self.log = StepLog(self.ledger)
        self.state = ThreadState()
        # The lines at which a shape or a branch has rested on made-up values.
        self.made_up_at: dict[tracer.Line, None] = {}
        # How often the host has read from the card, and so has waited for it.
        self.reads = 0
        self._is_aside = False
        self._results: dict[Any, Any] = {}
        self._weight_shapes: set[tuple[int, ...]] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports its compiler, which takes seconds."""
        return False

    def step_aside(self) -> None:
        """Until the script asks for the GPU. Under a dispatch mode, the profiler would see each operator twice."""
        self._is_aside = C._len_torch_dispatch_stack() == 1
        if self._is_aside:
            C._pop_torch_dispatch_stack(None)

    def be_there(self) -> None:
        if self._is_aside:
            self._is_aside = False
            C._push_on_torch_dispatch_stack(self)

    def has(self, tensor: Any) -> bool:
        with C.DisableTorchFunction():
            return isinstance(tensor, torch.Tensor) and self.ledger.block_of(tensor) is not None

    def note_made_up(self) -> None:
        if len(self.made_up_at) < MOST_LINES and (line := tracer.users_line(sys._getframe())):
            self.made_up_at[line] = None

    @contextlib.contextmanager
    def as_one(self, operator: Any, arguments: Any, keywords: Any) -> Iterator[list[Any]]:
        """For operators that together are one kernel on a GPU. It is given their result."""
        results: list[Any] = []
        self.log.begin()
        self.log.depth += 1
        try:
            yield results
        finally:
            self.log.depth -= 1
            with C.DisableTorchFunction():
                self.log.add(facts_of(operator), arguments, keywords, tensors_in(results), [])

    def __torch_dispatch__(self, operator: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        with C.DisableTorchFunction():
            inputs = tensors_in((*arguments, *keywords.values()))
            is_meta = [each.is_meta for each in inputs]
            if not (any(is_meta) or keywords.get("device") == META):
                return operator(*arguments, **keywords)
            facts = facts_of(operator)
            if facts.is_composite:  # in inference mode, where autograd has not taken it apart
                with self:
                    return kernels.composite(self, operator, arguments, keywords)
            blocks = [self.ledger.block_of(each) for each in inputs]
            if self.state.wants_meta or (any(is_meta) and not any(blocks)):
                return operator(*arguments, **keywords)
            if facts.only_checks:
                return None
            return self._run(operator, facts, arguments, keywords, inputs, blocks)

    def _run(
        self,
        operator: Any,
        facts: Operator,
        arguments: Any,
        keywords: Any,
        inputs: list[torch.Tensor],
        blocks: list[Block | None],
    ) -> Any:
        self.log.begin()
        for tensor, block in zip(inputs, blocks):
            if block and not block.is_of_weights and isinstance(tensor, nn.Parameter):
                self._note_weight(tensor, block)
        device = keywords.get("device")
        is_for_host = (device and device != META) or (facts.is_in_place and inputs and not inputs[0].is_meta)
        known = None
        if facts.reads_values or (is_for_host and not facts.keeps_values):
            result, self.state.read_real = self._on_host(operator, arguments, keywords)
        elif facts.only_writes:
            result = arguments[0] if facts.returns else None
        else:
            result, known = self._results_of(operator, facts, arguments, keywords)
        outputs = tensors_in([result])
        fresh = [] if facts.is_view and "resize" not in facts.name else self._allocate(facts, arguments, outputs)
        if fresh:
            self._trace_origin(facts, inputs, blocks, outputs, fresh)
        if known:
            for (value, is_real), output in zip(known, outputs):
                self._block(output).value = Recipe.known(value, output, is_real)
        elif not (facts.is_view or facts.keeps_values or is_for_host):
            self._write_recipes(operator, facts, arguments, keywords, inputs, outputs, fresh)
        self.log.add(facts, arguments, keywords, outputs, fresh)
        return result

    def _block(self, tensor: torch.Tensor) -> Block:
        return self.ledger.live[tensor.untyped_storage()._cdata]

    def _note_weight(self, tensor: torch.Tensor, block: Block) -> None:
        block.is_of_weights, block.follows_batch, block.role = True, False, "weight"
        self._weight_shapes.add(sizes_of(tensor))

    def _results_of(self, operator: Any, facts: Operator, arguments: Any, keywords: Any) -> tuple[Any, Any]:
        """Also their values, each with whether it is real, if those had to be worked out for the shapes."""
        if facts.is_view or facts.is_in_place:
            return operator(*arguments, **keywords), None
        key = (operator, form_of(arguments), form_of(tuple(keywords.items())))
        if (forms := self._results.get(key)) is not None:  # PyTorch's shape rules are slow, and layers repeat
            return mapped(forms, Result, Result.made), None
        try:
            result = kernels.results_of(operator, arguments, keywords)
        except (NotImplementedError, RuntimeError) as error:
            if not kernels.needs_values(operator, error):
                raise
            return self._results_by_values(operator, arguments, keywords)
        if all(each.is_meta and each.layout is torch.strided for each in tensors_in([result])):
            self._results[key] = forms = mapped(result, torch.Tensor, Result)
            return mapped(forms, Result, Result.made), None
        if any(each.layout is not torch.strided for each in tensors_in([result])):
            raise RuntimeError(f"Layerscope cannot forecast {facts.name}: it simulates only dense tensors on the GPU.")
        return result, None  # partly on the host, as the lengths of packed sequences are

    def _results_by_values(self, operator: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
        on_host, is_real = self._on_host(operator, arguments, keywords)
        deciding = arguments[1] if operator is torch.ops.aten.index.Tensor else arguments  # its masks
        if not all(each.is_real for each in self._views_in(deciding)):
            self.note_made_up()
        result = mapped(on_host, torch.Tensor, lambda each: torch.empty_like(each, device=META))
        return result, [(each, is_real) for each in tensors_in([on_host])]

    def _views(self, value: Any) -> Any:
        return mapped(
            value, torch.Tensor, lambda each: View(each, self.ledger.block_of(each)) if each.is_meta else each
        )

    def _views_in(self, arguments: Any) -> list[View]:
        return [View(each, self.ledger.block_of(each)) for each in tensors_in(arguments) if each.is_meta]

    def _on_host(self, operator: Any, arguments: Any, keywords: Any) -> tuple[Any, bool]:
        self.reads += 1
        read = mapped(self._views((arguments, keywords)), View, View.read)
        result = operator(*read[0], **values.on_host(read[1]))
        return result, all(each.is_real for each in self._views_in(arguments))

    def _allocate(self, facts: Operator, arguments: Any, outputs: list[torch.Tensor]) -> list[Block | None]:
        """The block of each output that has got a new one."""
        before, after = kernels.scratch_of(facts.name, arguments)
        scratch = [self.ledger.allocate(size) for size in before]
        fresh: list[Block | None] = []
        for output in outputs:
            block = self.ledger.block_of(output)
            is_new = output.is_meta and (not block or block.bytes != output.untyped_storage().nbytes())
            fresh.append(self.ledger.add(output) if is_new else None)
        scratch += [self.ledger.allocate(size) for size in after]
        if facts.is_product:
            self.ledger.need_workspace("backward" if self.log.phase == "backward" else "forward")
        for block in reversed(scratch):
            block.follows_batch = True
            self.ledger.free(block)
        return fresh

    def _trace_origin(
        self,
        facts: Operator,
        inputs: list[torch.Tensor],
        blocks: list[Block | None],
        outputs: list[torch.Tensor],
        fresh: list[Block | None],
    ) -> None:
        """Tells the blocks that would be larger in a larger batch from those that would not."""
        sized = [
            block.is_of_weights if block else isinstance(tensor, nn.Parameter)
            for tensor, block in zip(inputs, blocks)
            if tensor.dim()
        ]
        is_from_weights = bool(sized) and all(sized)
        may_be_gradient = self.log.phase == "backward" and facts.sums_over_batch
        is_in_pass = self.log.has_begun and self.log.phase != "optimizer"
        for output, block in zip(outputs, fresh):
            if block:
                is_gradient = may_be_gradient and sizes_of(output) in self._weight_shapes
                block.is_of_weights = is_from_weights or is_gradient
                is_multiple = output.dim() > 0 and output.numel() % self.log.batch == 0
                block.follows_batch = is_in_pass and is_multiple and not block.is_of_weights

    def _write_recipes(
        self,
        operator: Any,
        facts: Operator,
        arguments: Any,
        keywords: Any,
        inputs: list[torch.Tensor],
        outputs: list[torch.Tensor],
        fresh: list[Block | None],
    ) -> None:
        targets: list[tuple[int | None, torch.Tensor, Block | None]]
        if facts.only_writes:
            targets = [(None, each, self.ledger.block_of(each)) for each in tensors_in(arguments[:1])]
        else:
            targets = [(place, each, self.ledger.block_of(each)) for place, each in enumerate(outputs)]
        is_followed = not facts.is_costly and self.log.phase not in ("backward", "optimizer")
        is_followed = is_followed and (facts.only_writes or not facts.is_in_place)
        # A recipe keeps the host's tensors that it starts from.
        is_followed = is_followed and all(
            each.is_meta or (values.is_small(each, each.nbytes) and not isinstance(each, nn.Parameter))
            for each in inputs
        )
        # A loss over large logits is made up either way, and working it out would take their whole memory.
        follows_floats = is_followed and all(values.is_small(it, it.numel() * it.element_size()) for it in inputs)
        for place, tensor, block in targets:
            if not block:
                continue
            recipe = None
            follows = follows_floats if tensor.is_floating_point() else is_followed
            if follows and values.is_small(tensor, block.bytes) and (place is None or fresh[place]):
                call = (operator, self._views(arguments), self._views(keywords), place, View(tensor, None))
                recipe = Recipe(call, self._views_in(inputs))
                if recipe.is_too_deep and recipe.is_real and block.bytes <= values.MOST_BYTES_OF_COUNTERS:
                    recipe.settle()
            block.value = None if not recipe or recipe.is_too_deep else recipe
