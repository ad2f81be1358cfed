"""Loads both sides, and carries out the trials of a check. core/model/recording/value_trials.h has them."""

from __future__ import annotations

import gc
import math
import time
import traceback
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

from ..collector.models import dtype_name
from ..engine import failures, profile
from ..engine.autocast_program import AutocastProgram, cover_traced_convolutions
from ..engine.devices import Device, select
from ..engine.layers import WHOLE_MODEL
from ..engine.loaded import Loaded
from ..engine.placement import Placement
from ..engine.program import Inputs, Loader, Program, tensors_in
from ..helper import channel
from ..helper.channel import Problem
from . import compiled, measures, side
from .exchange import Crossings, Exchange
from .lockstep import Lockstep, Offer
from .passes import Pass
from .side import Side
from .survey import Comparison, Outputs
from .swap import Swap, Swapped

Trial = dict[str, Any]
Answer = dict[str, Any]


class Trials:
    def __init__(self, load: Loader, load_other: Loader | None, plan: Trial, settings: Trial, device: Device) -> None:
        self._load, self._load_other = load, load_other
        self._plan, self._settings, self._device = plan, settings, device
        plain = {"task": settings["task"], "dtype": "float32"}
        self.loaded = Loaded(load, plan, plain, select("cpu", device.described["host"]))
        self._reference = Side(self.loaded.program, self.loaded.placement, self.loaded.inputs)
        self._states = side.random_states()
        self._reference.draws_as(self._states)
        channel.progress("Loading the candidate")
        self._loaded_candidate: Side | None = None
        self._reference.mode = self._candidate.mode
        self._weights: dict[int, Tensor] = {}
        self._keys: list[Hashable] = []
        self._crossing_keys: list[Hashable] = []
        self._computing: set[str] = set()
        self._first = Outputs(self._reference, lambda offer: self._keys.append(offer.key))
        self._wanted: list[Tensor] = []
        self._makers: list[str] = []

    # The candidate

    @property
    def _candidate(self) -> Side:
        if not self._loaded_candidate:
            self._loaded_candidate = self._side_for(self._settings, self._settings["quantize"] == "int8")
        return self._loaded_candidate

    def _side_for(self, settings: Trial, quantizes: bool, change: Callable[[Any], None] | None = None) -> Side:
        plan = {**self._plan, **self._plan["other"]}
        placement = Placement(self._device.place, plan, {**settings, "dtype": "float32"} if quantizes else settings)
        if placement.autocast and placement.device.type == "cpu":
            cover_traced_convolutions()
        program: Program = (self._load_other or self._load)(placement)
        if not self._load_other:
            self._share_weights(program)
        if change:
            change(program)
        placement.precision = side.precision_of(program) if change or not placement.precision else placement.precision
        if change and "dtype" in self._settings:
            placement.precision = getattr(torch, self._settings["dtype"])
        if placement.autocast:
            program = AutocastProgram(program, placement.device, placement.autocast)
        made = Side(program, placement, self._inputs_for(program, placement), quantizes)
        made.draws_as(self._states)
        made.fuses = not quantizes
        made.mode = torch.no_grad if placement.autocast else made.mode
        return made

    def _share_weights(self, program: Program) -> None:
        """Code that builds a model may not give it the same weights twice. Equal ones take memory only once."""
        for (_, ours), (_, theirs) in zip(program.parameters(), self._reference.program.parameters()):
            if measures.is_real(ours) and ours.shape == theirs.shape and ours.dtype is not torch.float64:
                if (ours.dtype, ours.device) == (theirs.dtype, theirs.device):
                    ours.data = theirs.data
                else:
                    ours.copy_(theirs)

    def _inputs_for(self, program: Program, placement: Placement) -> Inputs:
        """Another file may call them otherwise, and then they go by their order."""
        given = self._reference.inputs
        names = (self._plan["other"].get("inputs") or getattr(program, "input_names", None)) or list(given)
        names = list(given) if set(given) <= set(names) or len(names) < len(given) else names
        return {name: placement.place(it) if isinstance(it, Tensor) else it for name, it in zip(names, given.values())}

    def conditions(self) -> Answer:
        precision = self._candidate.placement.precision or torch.float32
        return {
            **self.loaded.conditions(),
            "device": self._device.described,
            "dtype": dtype_name(precision),
            "converted": "dtype" in self._settings,
            "quantize": self._plan["other"].get("quantize", self._settings["quantize"]),
        }

    # The trials

    def carry_out(self, trial: Trial) -> Answer:
        answer: Answer = getattr(self, "_" + trial["kind"])(trial)
        return answer

    def _judged(self, outputs: list[Tensor]) -> Answer:
        with torch.inference_mode():
            described = [measures.describe_output(got, wanted) for got, wanted in zip(outputs, self._wanted)]
        for each, maker in zip(described, self._makers):
            each["made_by"] = maker
        return {"outputs": described, "output_counts": [len(outputs), len(self._wanted)]}

    def _unwatched(self, candidate: Side, trial: Trial) -> list[Tensor]:
        if trial["compiled"]:
            return compiled.run_compiled(candidate, set(trial.get("exact", ())), self._first.has_drawn)
        watcher = Pass(candidate, trial["widened"])
        watcher.deadline = time.monotonic() + (trial["most_seconds"] or math.inf)
        try:
            if not candidate.is_live or candidate.quantizes or self._first.has_drawn or trial["widened"]:
                return watcher.run()
            with candidate.ready() as arguments, failures.located(watcher):
                watcher.begin("forward", WHOLE_MODEL)  # it only follows the layers, for the place of a failure
                return tensors_in(candidate.program.run(arguments, watcher))
        except channel.Failure:
            if time.monotonic() > watcher.deadline:
                return []
            raise

    def _plain(self, trial: Trial) -> Answer:
        if not self._wanted:
            outputs, makers = self._first.run(), self._first.makers
            self._makers = [makers.get(measures.memory_of(it), "") if measures.is_real(it) else "" for it in outputs]
            self._wanted = [each.clone() for each in outputs]  # a model may write to the same memory in its next pass
        if not self._wanted:
            raise Problem("It returns no tensor, so there are no values to compare.")
        answer = self._judged(self._unwatched(self._candidate, trial))
        if self._candidate.quantizes and not self._candidate.packed:
            raise Problem("It has no nn.Linear, and dynamic int8 changes only those layers.")
        return {**answer, "is_random": self._first.has_drawn, "is_live": self._candidate.is_live}

    def _survey(self, trial: Trial) -> Answer:
        with Lockstep(lambda offer: Outputs(self._reference, offer).run(), self._keys) as lockstep:
            comparison = Comparison(lockstep)
            ours = Outputs(self._candidate, comparison.take, trial["widened"], finds_births=True)
            outputs = ours.run()
        changed = [path for path in ours.computing if path in self._candidate.packed or not self._candidate.quantizes]
        self._computing = set(changed)
        layers = comparison.layers
        for order, path in enumerate(changed):
            layers[path]["order"] = order
        for born_in in ours.births.layers if ours.births else ():
            layers[born_in or ""]["has_birth"] = True
        for path, error in self._weight_errors().items():
            layers[path]["weight_error"] = error
        answer = {**self._judged(outputs), "layers": listed(layers)}
        if any(measures.is_real(each) and each.isnan().any() or is_infinite(each) for each in self._wanted):
            theirs = Outputs(self._reference, lambda _: None, finds_births=True)
            theirs.run()
            answer["reference_birth"] = theirs.origin
        return answer

    def _weight_errors(self) -> dict[str, float]:
        """Beyond the rounding to the candidate's type. A weight that only one side has counts as wholly different."""
        if not self._load_other:
            return {}
        ours, theirs = (dict(each.program.named_weights()) for each in (self._candidate, self._reference))
        errors: dict[str, float] = {}
        for name in {**ours, **theirs}:
            got, wanted, error = ours.get(name), theirs.get(name), 1.0
            if got is not None and wanted is not None and got.shape == wanted.shape:
                are_real = measures.is_real(got) and measures.is_real(wanted)
                error = measures.error_of(got, wanted.to(got.dtype)) if are_real else 0.0
            elif name not in self._candidate.parameters and name not in self._reference.parameters:
                continue
            layer = name.rpartition(".")[0]
            errors[layer] = max(errors.get(layer, 0.0), error)
        return errors

    def _exchange(self, trial: Trial) -> Answer:
        if not self._crossing_keys:
            Crossings(self._reference, lambda offer: self._crossing_keys.append(offer.key)).run()
        lowered = set(trial.get("lowered", ()))
        listed_layer, theirs = trial.get("inspected"), []

        def run_reference(offer: Callable[[Offer], None]) -> None:
            theirs.append(Crossings(self._reference, offer, listed=listed_layer))
            theirs[0].run()

        with Lockstep(run_reference, self._crossing_keys) as lockstep:
            exchange = Exchange(lockstep, lambda path: path not in lowered)
            ours = Crossings(self._candidate, exchange.take, trial["widened"], listed_layer)
            outputs = [exchange.outputs.get(place, each) for place, each in enumerate(ours.run())]
        return {
            **self._judged(outputs),
            "layers": [] if lowered else listed({path: {"own_error": it} for path, it in exchange.own_errors.items()}),
            "operators": ours.operators,
            "reference_operators": theirs[0].operators if theirs else [],
        }

    def _swap(self, trial: Trial) -> Answer:
        pairs = zip(self._candidate.program.weights(), self._reference.program.weights())
        weights = {id(ours): theirs for ours, theirs in pairs if ours.shape == theirs.shape and measures.is_real(ours)}
        exact = set(trial.get("exact", ()))
        swapped = Swapped(exact, self._computing, weights, trial["on_host"], trial.get("inspected"))
        swap = Swap(self._candidate, swapped, trial["widened"])
        answer = self._judged(swap.run())
        names = getattr(self._candidate.program, "live_names", {})
        return {
            **answer,
            "operators": swap.operators,
            "wide": sorted(swap.wide),
            "forced": sorted(swap.forced),
            "live_names": {path: names[path] for path in exact if names.get(path, path) != path},
        }

    def _code(self, trial: Trial) -> Answer:
        """Runs the very lines that the user is given, on a model that is built afresh in the candidate's place."""

        def convert(program: Any) -> None:
            namespace: dict[str, Any] = {}
            exec(trial["code"], namespace)
            namespace["convert"](program.model)

        self._loaded_candidate = None
        gc.collect()
        try:
            with failures.located():
                converted = self._side_for({**self._settings, "dtype": "float32"}, False, convert)
            converted.fuses = self._settings["quantize"] != "int8"
            return self._judged(self._unwatched(converted, trial))
        except channel.Failure:
            traceback.print_exc()  # for the diagnostic log
            return {}


def is_infinite(tensor: Tensor) -> bool:
    """Minus infinity may be a mask."""
    return measures.is_real(tensor) and bool(tensor.isposinf().any())


def listed(layers: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    def plain(value: Any) -> Any:
        return measures.number(value) if isinstance(value, float) else value

    return [{"path": path, **{key: plain(each) for key, each in it.items()}} for path, it in layers.items()]


def verify(load: Loader, load_other: Loader | None, plan: Trial, settings: Trial, device: Device) -> None:
    trials = Trials(load, load_other, plan, settings, device)
    channel.send("conditions", trials.conditions())
    while trial := channel.ask():
        channel.send("values", trials.carry_out(trial))
    torch.backends.mha.set_fastpath_enabled(False)
    profile.count(trials.loaded)
