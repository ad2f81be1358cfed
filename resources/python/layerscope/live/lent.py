"""A live module with its inputs, in the form in which the helper has any model that it builds."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from ..collector import gauges
from ..collector.storages import local_part
from ..engine.placement import PRECISIONS, Placement
from ..errors import Error
from ..helper import capture, detectors, inputs, patching, targets
from ..helper.built import Built
from .arguments import Arguments, repeated_to
from .copier import wrapped_in
from .stand_in import StandIn

Request = dict[str, Any]

# Weights are copied if they take no more than this, and no more than a quarter of the free memory.
MOST_COPIED_BYTES = 1 << 31
# The helper puts its own in this one's place, which a model that is built already does not see.
CHECKPOINT = torch.utils.checkpoint.checkpoint


class LentCall(inputs.Call):
    given: Arguments
    stand_in: StandIn
    has_run = False

    def arguments_for(self, varying: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return self.given.rebuilt(varying)

    def own_tensors(self) -> list[Tensor]:
        """All that the model holds. The other tensors of this process are the user's."""
        return self.stand_in.tensors

    def needs_first_pass(self) -> bool:
        """That pass is guarded, so it must not be the one that is recorded."""
        return bool(self.stand_in.shared) and not self.has_run

    def train(self, mode: bool = True) -> LentCall:
        self.stand_in.guarded(functools.partial(super().train, mode))  # some adapters merge their weights in it
        return self

    def call(self, **varying: Any) -> tuple[Tensor, ...]:
        if not self.needs_first_pass():
            return super().call(**varying)
        self.has_run = True
        return self.stand_in.guarded(functools.partial(super().call, **varying))  # type: ignore[no-any-return]


def to_meta(tensor: Tensor) -> Tensor:
    """A single number stays on the CPU, since code often reads it."""
    return tensor.to("meta" if tensor.dim() or tensor.is_meta else "cpu")


class Lent:
    def __init__(self, model: nn.Module, given: Any) -> None:
        self.original = model
        while (inner := wrapped_in(model)) is not None:
            model = inner
        self.name = type(model).__name__
        weights = [it for it in itertools.chain(model.parameters(), model.buffers()) if not nn.parameter.is_lazy(it)]
        if any(local_part(it) is not it or "_param_infos" in vars(it) for it in weights):
            raise Error(f"{self.name} is sharded, so this process has only a part of it. Pass it before it is sharded.")
        self._bytes: collections.Counter[torch.device] = collections.Counter()
        for each in weights:
            self._bytes[each.device] += each.numel() * each.element_size()
        self._arguments = Arguments(model, given, next((it for it, _ in self._bytes.most_common(1)), None))
        self.device = self._arguments.home
        self.has_values = not self._arguments.are_meta and all(each.type != "meta" for each in self._bytes)
        self._model = self.original

    def fits(self, free_bytes: int) -> bool:
        return 2 * sum(self._bytes.values()) < free_bytes

    def complete_plan(self, plan: dict[str, Any]) -> None:
        """Gives the engine's plan the user's own values."""
        tensors = self._arguments.dotted()
        plan.update(is_lent=True, may_index_badly=False)
        for leaf in (leaf for attempt in plan["attempts"] for leaf in attempt["inputs"]):
            leaf["given"] = tensors[leaf["name"]]

    def build(self, request: Request, with_values: bool) -> Built:
        """For the engine's `placement`, or else for a graph, or else only to be described."""
        self._materialize()
        placement, is_for_graph = request.get("placement"), bool(request.get("graph"))
        if placement:
            copies = request["for_values"] or placement.autocast or self._is_worth_copying(request["available_bytes"])
            stand_in = StandIn(self._model, functools.partial(self._placed, placement), shares=not copies)
        elif is_for_graph:
            move: Callable[[Tensor], Tensor] = Tensor.cpu if with_values else to_meta
            stand_in = StandIn(self._model, move, False, {id(CHECKPOINT): torch.utils.checkpoint.checkpoint})
            for names in (getattr(type(it).forward, "__globals__", {}) for it in stand_in.model.modules()):
                for name in [name for name, value in names.items() if value is CHECKPOINT]:
                    patching.replace_item(names, name, torch.utils.checkpoint.checkpoint)
        else:
            stand_in = StandIn(self._model, lambda it: it, shares=True)
        built = Built(stand_in.model, "")
        built.wrap = functools.partial(self._wrap, built, stand_in, request, with_values, is_for_graph)
        if stand_in.was_compiled:
            built.assumptions.append("These figures are of the model without torch.compile, which hides its layers.")
        others = [str(it) for it in self._bytes if it != self.device and it.type != "cpu"]
        if others and not is_for_graph:
            built.assumptions.append(f"Its memory on {self.device} is counted, and not that on {', '.join(others)}.")
        return built

    def _materialize(self) -> None:
        """Lazy layers get their weights once, in a copy that then takes the place of the original."""
        if any(map(nn.parameter.is_lazy, itertools.chain(self._model.parameters(), self._model.buffers()))):
            model = StandIn(self._model, lambda it: it, shares=False).model
            positional, keywords = self._arguments.rebuilt(tree_map_only(Tensor, torch.clone, self._arguments.plain()))
            with torch.no_grad():
                model.eval()(*positional, **keywords)
            self._model = model

    def _is_worth_copying(self, free_on_host: int) -> bool:
        free = free_on_host if self.device.type == "cpu" else gauges.gauge_for(self.device).free()
        return sum(self._bytes.values()) <= min(MOST_COPIED_BYTES, free // 4)

    def _placed(self, placement: Placement, tensor: Tensor) -> Tensor:
        """What the user has put beside the model's own device stays there, unless the whole model moves."""
        if tensor.device == self.device or (placement.device != self.device and tensor.device.type != "cpu"):
            return placement.place(tensor)
        return tensor.to(placement.precision) if placement.precision and tensor.dtype in PRECISIONS else tensor

    def _wrap(
        self, built: Built, stand_in: StandIn, request: Request, with_values: bool, is_for_graph: bool
    ) -> tuple[inputs.Call, tuple[Any, ...]]:
        plain = self._arguments.plain()
        if is_for_graph:
            plain = self._for_graph(built.model, plain, request, with_values)
            if detectors.is_detector(built.model):
                images = next(iter(plain.values()))
                listed = {"images": list(images.values()) if isinstance(images, dict) else images}
                return inputs.wrap(built.model, detectors.with_images(listed, as_batch=request["any_batch"]))
        call: Any
        call, example = inputs.wrap(built.model, plain, LentCall)
        call.given, call.stand_in = self._arguments, stand_in
        return call, example

    def _for_graph(
        self, model: nn.Module, plain: dict[str, Any], request: Request, with_values: bool
    ) -> dict[str, Any]:
        mask = plain.get("attention_mask")
        if hasattr(model, "main_input_name") and isinstance(mask, Tensor) and (mask.is_meta or bool(mask.all())):
            del plain["attention_mask"]  # transformers drops a mask that hides nothing, but not in an export
        if tokens := request["tokens"]:
            plain = {
                name: repeated_to(it, 1, tokens) if capture.is_text(it) and "decoder" not in name else it
                for name, it in plain.items()
            }
        device = "cpu" if with_values else "meta"
        plain = tree_map_only(Tensor, lambda it: it.detach().to(device, copy=True), plain)
        if request["training"] and not detectors.is_detector(model):
            plain = targets.added_to(model, plain, request["any_batch"])
        return tree_map_only(Tensor, lambda it: it.to(device), plain)  # type: ignore[no-any-return]
