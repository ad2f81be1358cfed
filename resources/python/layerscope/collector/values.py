"""Checks a script's batches, gradients and weights for NaN and infinity, and writes their norms now and then.

All weights and gradients are read in as many steps as a small share of the time allows, and a few of them in the rest.
On an accelerator the figures are fetched later, so no step waits for it.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator
from typing import Any

import torch

from . import births, loaders, models, norms
from .hooks import C
from .iterations import Iterations
from .journal import Journal
from .optimizers import Optimizers
from .storages import attributes_of, is_a
from .value_watch import ValueWatch

TIME_SHARE = 0.006
# Beyond that share, so that a short script of a small model is checked whole in every step.
SPARE_SECONDS = 0.03
# An accelerator's time is not seen here. This is the least that it is taken to read in a second.
DEVICE_BYTES_PER_SECOND = 2e11
# Norms are written in each of the first steps, and then this often while the number of steps doubles.
LINES_PER_DOUBLING = 32
MOST_FAULTS = 40
MOST_UNANSWERED = 1024


@dataclasses.dataclass
class Check:
    iteration: int
    line: dict[str, Any] = dataclasses.field(default_factory=dict)
    # For each of the figures: what it is of, and the place of its layer or -1.
    meanings: list[tuple[str, int]] = dataclasses.field(default_factory=list)
    # A list of numbers, or the pinned memory that they are on their way to.
    figures: Any = ()
    event: Any = None
    is_whole: bool = False
    writes_norms: bool = False


def floats_of(batch: Any, depth: int = 0) -> list[torch.Tensor]:
    parts = None if is_a(batch, torch.Tensor) or depth > 2 else loaders.parts_of(batch)
    return births.floats_in(batch) if parts is None else [each for part in parts for each in floats_of(part, depth + 1)]


class Values:
    def __init__(self, journal: Journal, iterations: Iterations, optimizers: Optimizers, watches: bool) -> None:
        self._journal, self._iterations, self._optimizers = journal, iterations, optimizers
        self.watch = ValueWatch() if watches else None
        self._layers: norms.Layers | None = None
        self._start = time.perf_counter()
        self._spent = self._cost_of_whole = 0.0
        self._updates: collections.Counter[int] = collections.Counter()
        self._overdue: set[int] = set()
        self._faults: collections.Counter[str] = collections.Counter()
        self._unanswered: collections.deque[Check] = collections.deque()
        # What is known of the update that is under way.
        self._line: dict[str, Any] = {}
        self._batch_sums: list[torch.Tensor] = []
        self._scale: Any = None
        self._was_whole = True
        self._had_gradient: set[int] = set()
        self._first_norms: dict[int, float] = {}
        self._changed: set[int] = set()
        self._is_outside: set[int] = set()
        self._said: dict[str, Any] = {}

    def training_began(self, found: models.Models) -> None:
        self._layers = norms.Layers(found)
        self._start, self._spent = time.perf_counter(), 0.0
        if self.watch:
            self.watch.paths = {key: found.path_in_tree(each) for key, each in models.modules_in(*found.roots).items()}

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        start = time.perf_counter()
        with torch.no_grad(), C._DisableTorchDispatch():
            yield
        seconds = time.perf_counter() - start
        self._spent += seconds
        self._iterations.add_own_time(seconds)

    def _can_afford(self, seconds: float) -> bool:
        return bool(self.watch) or self._spent + seconds <= SPARE_SECONDS + TIME_SHARE * (
            time.perf_counter() - self._start
        )

    def batch_given(self, batch: Any, replaces: bool) -> None:
        """Unless it `replaces` those so far, which were not trained on, it is one more batch of the same update."""
        if replaces:
            self._batch_sums.clear()
            self._line.pop("bad_input", None)
            self._line.pop("input_birth", None)
        is_slow_on_host = self._iterations.has_device_clock and not self._can_afford(0)
        if self._faults["bad_input"] >= MOST_FAULTS or is_slow_on_host or not (tensors := floats_of(batch)):
            return
        with self._working():
            for tensor in tensors:
                if not (tensor.is_cpu or self.watch):
                    self._batch_sums[16:] = [tensor.sum(dtype=torch.float32)]
                elif not math.isfinite(tensor.sum()) and births.level_of(tensor):
                    self._line["bad_input"] = True
                    if self.watch and (birth := self.watch.origin_of(tensor)):
                        self._line["input_birth"] = birth

    def backward_starting(self, roots: Any, loss: float | None) -> None:
        if self.watch:
            with self._working():
                if birth := self.watch.backward_starting(roots):
                    self._line.setdefault("forward_birth", birth)
        if loss is None or math.isfinite(loss) or "bad_loss" in self._line:
            return
        self._line["bad_loss"] = True
        if not self._was_whole and self._layers and self._faults["bad_loss"] < MOST_FAULTS:
            with self._working():
                weights = ((place, norms.readable(each)) for place, each in self._layers.parameters())
                bad = next((place for place, each in weights if each is not None and births.level_of(each)), None)
            if bad is not None:
                self._line.update(bad_weights=True, before_update=True, layer=self._layers.paths[bad])

    def backward_ended(self) -> None:
        if self.watch and (birth := self.watch.backward_ended()):
            self._line.setdefault("backward_birth", birth)

    def scaler_stepping(self, scale: Any) -> None:
        self._scale = scale

    def update_skipped(self) -> None:
        self._line["skipped"] = True

    def update_ended(self, optimizer: Any, number: int, iteration: int) -> None:
        """Without an optimizer, the weights are as they were before the update."""
        check, self._line = Check(iteration, self._line), {}
        if self._layers and max(self._faults["bad_weights"], self._faults["skips_in_a_row"]) < MOST_FAULTS:
            with self._working():
                self._measure(check, optimizer, number)
            self._unanswered.append(check)
        self._batch_sums, self._scale = [], None
        self.answer()

    def _measure(self, check: Check, optimizer: Any, number: int) -> None:
        extras = [("input", each) for each in self._batch_sums]
        if (overflow := attributes_of(optimizer).get("found_inf")) is not None:  # a fused optimizer skips by itself
            extras.append(("overflow", overflow))
        if self._scale is not None and (check.line.get("skipped") or overflow is not None):
            extras.append(("scale", self._scale))
        if check.line.get("skipped"):
            return self._take(check, [], extras)
        if optimizer is None:
            check.line["before_update"] = True
        count = self._updates[number] = self._updates[number] + 1
        if count % (1 << max(0, (count // LINES_PER_DOUBLING).bit_length() - 1)) == 0:
            self._overdue.add(number)
        own = [each for group in optimizer.param_groups for each in group["params"]] if optimizer else None
        is_suspect = "bad_loss" in check.line and self._faults["bad_loss"] < MOST_FAULTS
        if not (count <= 2 or is_suspect or self._can_afford(self._cost_of_whole)):
            some = norms.quick_parts(own or [each for _, each in self._parameters()])
            parts = [(kind, -1, norms.head_of(each)) for it in some for kind, each in self._parts_of(it)]
            self._take(check, parts, extras)
            self._was_whole = False
            if check.event or all(map(math.isfinite, check.figures)):
                return None
        check.writes_norms = number in self._overdue
        self._overdue.discard(number)
        return self._measure_whole(check, own, extras)

    def _parameters(self) -> list[tuple[int, Any]]:
        return list(self._layers.parameters()) if self._layers else []

    @staticmethod
    def _parts_of(parameter: Any) -> list[tuple[str, Any]]:
        parts = (("weight", norms.readable(parameter)), ("gradient", norms.readable(parameter.grad)))
        return [(kind, each) for kind, each in parts if each is not None]

    def _measure_whole(self, check: Check, own: list[Any] | None, extras: list[tuple[str, Any]]) -> None:
        start = time.perf_counter()
        known = self._parameters()
        stepped = {id(each) for _, each in known} if own is None else {id(each) for each in own}
        optimized = {id(each) for each in self._optimizers.parameters()}
        places = {id(each) for _, each in known}
        self._had_gradient.update(place for place, each in known if each.grad is not None)
        # A wrapper may optimize copies of the weights, or one flat tensor. Then it is not known which are left out.
        is_plain = own is not None and all([id(each) in places or not each.requires_grad for each in own])
        self._is_outside = {place for place, each in known if is_plain and id(each) not in optimized}
        parts = [
            (kind, place, tensor)
            for place, each in known + [(-1, each) for each in own or () if id(each) not in places and each.is_leaf]
            for kind, tensor in self._parts_of(each)
            if id(each) in stepped or (kind == "weight" and check.writes_norms and place in self._is_outside)
        ]
        check.is_whole = self._was_whole = True
        self._take(check, parts, extras)
        self._cost_of_whole = time.perf_counter() - start
        if check.event:
            self._spent += sum([each.numel() * each.element_size() for *_, each in parts]) / DEVICE_BYTES_PER_SECOND

    def _take(self, check: Check, parts: list[tuple[str, int, Any]], extras: list[tuple[str, Any]]) -> None:
        parts = parts + [(kind, -1, each) for kind, each in extras if births.floats_in(each)]
        tensors = [each for *_, each in parts]
        check.meanings = [(kind, place) for kind, place, _ in parts]
        if not tensors:
            return
        if self.watch or all([each.is_cpu for each in tensors]):
            check.figures = norms.norms_of(tensors).tolist()
            for place, figure in enumerate(check.figures):
                if math.isinf(figure):
                    check.figures[place] = norms.exact_norm(tensors[place])
                if self.watch and parts[place][0] == "weight" and not math.isfinite(check.figures[place]):
                    check.line.setdefault("optimizer_birth", self.watch.origin_of(tensors[place]))
        elif sent := self._iterations.send_home([each for each in tensors if not each.is_cpu], norms.norms_of):
            check.meanings = [meaning for meaning, each in zip(check.meanings, tensors) if not each.is_cpu]
            check.figures, check.event = sent
        else:
            check.meanings = []

    # The lines

    def answer(self, is_last: bool = False) -> None:
        """Writes what the device has finished."""
        deadline = time.perf_counter() + (1 if is_last else 0)
        while self._unanswered and not self._iterations.is_capturing:
            check = self._unanswered[0]
            if not check.event or (check.event.query() and not self._iterations.awaits(check.iteration)):
                self._write(self._unanswered.popleft())
            elif len(self._unanswered) > MOST_UNANSWERED:
                self._unanswered.popleft()
            elif time.perf_counter() >= deadline:
                return

    def _write(self, check: Check) -> None:
        line = check.line
        with C._DisableTorchDispatch():
            figures = check.figures.tolist() if check.event else check.figures
        squares: dict[str, dict[int, float]] = {"weight": {}, "gradient": {}}
        for (kind, place), figure in zip(check.meanings, figures):
            if kind in squares:
                squares[kind][place] = squares[kind].get(place, 0.0) + figure * figure
            elif kind == "scale":
                line["scale"] = figure if math.isfinite(figure) else None
            elif figure != 0 if kind == "overflow" else math.isnan(figure):
                line["skipped" if kind == "overflow" else "bad_input"] = True
        if not line.get("skipped"):
            line.pop("scale", None)
            self._judge(check, squares)
        self._faults["skips_in_a_row"] = self._faults["skips_in_a_row"] + 1 if line.get("skipped") else 0
        faults = [key for key in line if key.startswith("bad_") and self._faults[key] < MOST_FAULTS]
        self._faults.update(faults)
        if faults or line.get("skipped") or "gradients" in line:
            self._journal.write("values", {"iteration": check.iteration, **line})
        if self.watch and "bad_weights" in line:
            self.watch.is_on = False

    def _judge(self, check: Check, squares: dict[str, dict[int, float]]) -> None:
        assert self._layers
        line, paths = check.line, self._layers.paths
        # On an accelerator an infinite norm may be only that of large values. It counts once a weight has become NaN.
        is_sure = not check.event or any(map(math.isnan, squares["weight"].values()))
        for kind, by_layer in squares.items():
            bad = [place for place, it in by_layer.items() if math.isnan(it) or (is_sure and math.isinf(it))]
            if bad:
                line[f"bad_{kind}s"] = True
            if bad and kind == "weight" and bad[0] >= 0:
                line.setdefault("layer", paths[bad[0]])
        if not (
            check.is_whole
            and paths
            and (check.writes_norms or "bad_weights" in line and not self._faults["bad_weights"])
        ):
            return
        for kind, by_layer in squares.items():
            line[kind + "s"] = [norms.rounded(by_layer.get(place)) for place in range(len(paths))]
        for place, square in squares["weight"].items():
            if self._first_norms.setdefault(place, square) != square:
                self._changed.add(place)
        places = set(range(len(paths)))
        facts = {
            "layers": paths,
            "without_gradient": sorted({place for place, _ in self._parameters()} - self._had_gradient),
            "not_optimized": sorted((self._is_outside & self._had_gradient & places) - self._changed),
        }
        line.update({key: fact for key, fact in facts.items() if self._said.get(key) != fact})
        self._said = facts
