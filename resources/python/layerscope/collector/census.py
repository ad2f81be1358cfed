"""Finds what stays by comparing one walk over the script's objects with the next: whole models, and growing tensors."""

from __future__ import annotations

import collections
import heapq
import sys
from typing import Any

import torch

from . import holders, models, reach, sources, storages, tracer
from .holders import Holder
from .reach import Reach

MOST_NAMED = 50
JOINING = frozenset(("cat", "concat", "concatenate", "append", "vstack", "hstack", "row_stack"))


def place_of(line: tracer.Line, holder: Holder | None, maker: tracer.Line | None = None) -> dict[str, Any]:
    """The line to change, the holder, and the line that makes what stays if that is another."""
    changed = (holder and holder.line) or line
    made = maker or line
    place: dict[str, Any] = {"file": changed[0], "line": changed[1]}
    if holder:
        place.update(holder=holder.name_at(line), holder_kind=holder.kind)
    return place if made == changed else {**place, "made": {"file": made[0], "line": made[1]}}


def occasion(step: int, size: int, earlier_step: int, device: str) -> dict[str, Any]:
    """As a probe writes what has stayed once, with the exact distance from the time before."""
    earlier = {"earlier_steps": step - earlier_step, "earlier_bytes": size}
    return {"steps": 1, "first_step": step, "last_step": step, "bytes": size, "device": device, **earlier}


class ModelsThatStay:
    """A sweep or a cross-validation makes one model after another, and something may keep the old ones."""

    def __init__(self) -> None:
        # Their number and their bytes, by the name of their holder.
        self._sizes: dict[str, tuple[int, int]] = {}
        self._step = 0

    def count(self, found: Reach, step: int) -> list[dict[str, Any]]:
        children = {id(child) for module in found.modules for _, child in models.children_of(module)}
        by_holder: dict[Holder, list[Any]] = collections.defaultdict(list)
        for model in [each for each in found.modules if id(each) not in children][: 20 * MOST_NAMED]:
            weights = models.parameters_in(models.modules_in(model).values())
            container = holders.container_of(found, model) if weights else None
            if container is not None and (holder := holders.holder_of(found, container)):
                by_holder[holder].append(model)
        files = [
            holders.file_of(it.f_code) for it in reach.running_frames() if tracer.is_users_file(it.f_code.co_filename)
        ]
        rows, sizes = [], {}
        for holder, kept in by_holder.items():
            weights_kept = [it for each in models.modules_in(*kept).values() for _, it, _ in models.own_weights(each)]
            device = weights_kept[0].device
            blocks = storages.blocks_of(
                [*weights_kept, *(it for each in kept for it in models.gradients_in(each))], device
            )
            count, size = sizes[holder.name] = len(kept), sum(each.nbytes() for each in blocks.values())
            count_before, size_before = self._sizes.get(holder.name, (0, 0))
            if not self._step or count <= count_before or size <= size_before:
                continue
            own_files = [file for _, file, _ in holders.methods_of(holder.owner)] if holder.owner else []
            line = holder.line or sources.line_that_adds_to(holder.word, dict.fromkeys(own_files + files))
            line = line or tracer.users_line(next(iter(reach.running_frames())))
            if line:
                what = {"keeps": "models", "item": storages.class_attribute(type(kept[0]), "__name__")}
                rows.append(
                    {**place_of(line, holder), **what, **occasion(step, size - size_before, self._step, str(device))}
                )
        self._sizes, self._step = sizes, step
        return rows


def size_of(value: Any) -> tuple[int, str]:
    """The bytes of a tensor or an array, and its device."""
    if not storages.is_a(value, torch.Tensor):
        return sys.modules["numpy"].ndarray.nbytes.__get__(value), "cpu"
    storage = storages.storage_of(value)
    return (0, "") if storage is None else (storage.nbytes(), str(storage.device))


class RebuiltTensors:
    """After `seen = torch.cat([seen, new])` no container grows, and no block stays. The variable is just larger."""

    def __init__(self) -> None:
        self._sizes: dict[tuple[tracer.Line, str], int] = {}
        self._step = 0
        self.has_suspects = False

    def count(self, found: Reach, lines: set[tracer.Line], step: int) -> list[dict[str, Any]]:
        """`lines` are those that a step runs."""
        joining = [line for line in lines if not JOINING.isdisjoint(sources.calls_on(line))]
        carried = {name: line for line in joining for name in sources.carried_on(line)}
        weights = models.parameters_in(found.modules) if carried else set()
        values = [each for each in found.tensors[:2000] + found.arrays[:2000] if carried and id(each) not in weights]
        rows, sizes = [], {}
        for value in heapq.nlargest(4 * MOST_NAMED, values, key=size_of):
            if (holder := holders.holder_of(found, value)) and (line := carried.get(holder.word)):
                size, device = size_of(value)
                sizes[line, holder.name] = size
                if (added := size - self._sizes.get((line, holder.name), size)) > 0:
                    rows.append(
                        {**place_of(line, holder), "keeps": "copies", **occasion(step, added, self._step, device)}
                    )
        self.has_suspects = bool(rows) or bool(sizes.keys() - self._sizes.keys())
        self._sizes, self._step = sizes, step
        return rows
