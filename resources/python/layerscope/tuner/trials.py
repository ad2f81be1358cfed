"""Carries out the trials of a tuning, each in a process of its own. core/model/recording/tune_trials.h has them."""

from __future__ import annotations

import copy
import functools
import statistics
import time
from typing import Any

import torch
from torch import Tensor, fx

from ..comparer import measures
from ..engine import devices, failures
from ..engine.batches import Batches
from ..engine.loaded import Loaded
from ..engine.placement import Placement
from ..engine.program import Inputs, Loader
from ..helper import channel
from . import survey, timing
from .apart import Apart, Lost, Together
from .subject import Subject, outputs_of
from .timing import Runner

Trial = dict[str, Any]
Answer = dict[str, Any]


def optimized(model: Any, code: str) -> Any:
    """By the very lines that the user is given."""
    namespace: dict[str, Any] = {"__name__": "optimized"}
    exec(code, namespace)
    return namespace["optimize"](model)


class Trials:
    """Its methods run in forked processes. Only `known` is filled in by their parent."""

    def __init__(self, load: Loader, plan: dict[str, Any], request: dict[str, Any], threads: int) -> None:
        self._load, self._plan, self._request, self._threads = load, plan, request, threads
        self._settings = request["settings"]
        # What the survey has found: the input that runs, what its integers are filled with, and the outputs' makers.
        self.known: dict[str, Any] = {}
        self._checker: Any = None

    def carry_out(self, trial: Trial) -> Answer:
        deadline = time.monotonic() + trial["most_seconds"]
        torch.set_num_threads(self._threads)
        self._device = devices.select(self._settings["device"], self._request["host"])
        with torch.no_grad():
            if trial["kind"] in ("survey", "values"):
                with failures.located():
                    return self._survey() if trial["kind"] == "survey" else self._values(trial)
            torch.backends.mha.set_fastpath_enabled(True)
            placement = Placement(self._device.place, self._plan, self._settings)
            self._subject = Subject(self._load, placement)
            self._batches = Batches(self._plan["attempts"][self.known["attempt"]], placement, self.known["fill"])
            answer: Answer = getattr(self, "_" + trial["kind"])(trial, self._batches.next(), deadline)
            return answer

    def _survey(self) -> Answer:
        place = self._device.place
        loaded = Loaded(self._load, self._plan, self._settings, self._device)
        subject = Subject(self._load, loaded.placement, loaded.program)
        arguments = subject.arguments(loaded.inputs)
        facts, makers = survey.survey(subject, arguments, place)
        if not makers:
            raise channel.Problem("It returns no tensor, so nothing could tell whether a change keeps its values.")
        torch.backends.mha.set_fastpath_enabled(True)
        facts["pass_ms"] = statistics.median(timing.samples_of(Runner(subject.model, place), arguments))
        known = {"attempt": self._plan["attempts"].index(loaded.attempt), "fill": loaded.fill, "makers": makers}
        return {"facts": facts, "conditions": loaded.conditions(), "known": known}

    def _values(self, trial: Trial) -> Answer:
        """One process answers all of a search for the harmful layers."""
        from ..comparer import trials

        if not self._checker:
            torch.backends.mha.set_fastpath_enabled(False)
            settings = {
                **self._settings,
                "task": {"verify": {}},
                "quantize": trial["quantize"],
                "autocast": trial["autocast"],
            }
            settings.update({"dtype": trial["dtype"]} if "dtype" in trial else {})
            self._checker = trials.Trials(self._load, None, {**self._plan, "other": {}}, settings, self._device)
        return {"values": self._checker.carry_out(trial["values"])}

    def _timed(self, trial: Trial, inputs: Inputs, deadline: float) -> Answer:
        place, arguments = self._device.place, self._subject.arguments(inputs)
        baseline, second = Runner(self._subject.model, place), self._subject.copy()
        wanted = outputs_of(baseline.model, arguments)
        start = time.perf_counter()
        changed = Runner(optimized(second, trial["code"]), place)
        changed.milliseconds(arguments)
        setup = time.perf_counter() - start
        before, after = timing.in_turns(baseline, changed, arguments, trial["timing_seconds"], deadline)
        changed.switches.restore()
        got = outputs_of(changed.model, arguments)
        outputs = [
            {**measures.describe_output(*each[:2]), "made_by": each[2]}
            for each in zip(got, wanted, self.known["makers"])
        ]
        return {
            "baseline_ms": before,
            "latency_ms": after,
            "setup_seconds": max(0.0, setup - statistics.median(after) / 1000),
            "values": {"outputs": outputs, "output_counts": [len(got), len(wanted)]},
        }

    def _layers(self, trial: Trial, inputs: Inputs, deadline: float) -> Answer:
        place, arguments = self._device.place, self._subject.arguments(inputs)
        paths = {name: path for path, name in getattr(self._subject.program, "live_names", {}).items()}
        sides = []
        for model, code in ((self._subject.model, ""), (self._subject.copy(), trial["code"])):
            clock = timing.LayerClock(place)
            if not paths and isinstance(model, fx.GraphModule):
                clock.follow_graph(model)
            changed = optimized(model, code) if code else model
            clock.follow_modules(changed, paths)
            sides.append((clock, Runner(changed, place)))
        start = time.monotonic()
        for turn in range(1, timing.MOST_TURNS):
            for clock, runner in sides:
                clock.time(functools.partial(runner.milliseconds, arguments))
            spent = time.monotonic() - start
            if turn > 1 and (
                (turn > 3 and spent > trial["timing_seconds"]) or start + spent * (turn + 2) / turn > deadline
            ):
                break
        return {"layers_before": sides[0][0].medians(), "layers_after": sides[1][0].medians()}

    def _sizes(self, trial: Trial, inputs: Inputs, deadline: float) -> Answer:
        runner, points, last = Runner(optimized(self._subject.model, trial["code"]), self._device.place), [], 0.0
        for size in trial["batches"]:
            if time.monotonic() + 4 * size * last / 1000 > deadline - 1:
                break
            resized = {
                name: it[torch.arange(size) % len(it)]
                if isinstance(it, Tensor) and self._batches.is_batched[name]
                else it
                for name, it in inputs.items()
            }
            try:
                times = timing.samples_of(runner, self._subject.arguments(resized))
            except Exception:  # it does not fit, or the model takes no such batch
                break
            points.append({"batch": size, "latency_ms": times})
            last = min(times) / size
        return {"batches": points}


def tune(load: Loader, plan: dict[str, Any], request: dict[str, Any], threads: int, started: float) -> None:
    trials = Trials(load, plan, request, threads)
    seconds = request["settings"]["task"]["tune"]["seconds"]
    lent = (request["build"] or {}).get("lent")
    has_gpu_awake = lent and (lent.device.type != "cpu" or request["settings"]["device"] != "cpu")

    def start() -> Apart | Together:
        return (Together if has_gpu_awake else Apart)(copy.copy(trials).carry_out)

    apart = start()
    try:
        try:
            left = max(1.0, started + seconds - time.monotonic())
            answer = apart.ask({"kind": "survey", "most_seconds": seconds}, left)
        except Lost as lost:
            late = f"It could not be loaded and timed within {seconds} s. Allow more time, or give a smaller input."
            raise channel.Problem(late if lost.is_late else str(lost)) from None
        trials.known = answer.pop("known")
        channel.send("conditions", answer.pop("conditions"))
        while True:
            channel.send("tuned", {**answer, "clock": time.monotonic() - started})
            if not (trial := channel.ask()):
                return
            if not trial["goes_on"]:
                apart.end()
                apart = start()
            try:
                answer = apart.ask(trial, trial["most_seconds"])
            except (Lost, channel.Problem, channel.Failure) as error:
                answer = {"failure": str(error) or "It failed.", "is_late": getattr(error, "is_late", False)}
    finally:
        apart.end()
