"""Times a changed model in turns with the unchanged one, at other batch sizes, and layer by layer."""

from __future__ import annotations

import collections
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import fx, nn

from ..engine import devices
from .subject import Arguments

# A turn has as many passes as take this long, so that the clock and the caches matter little.
TURN_MILLISECONDS = 30
FEWEST_TURNS, MOST_TURNS = 8, 40
# TorchScript and cuDNN settle on their kernels in the first few.
WARMING_PASSES = 3


class Switches:
    """The global settings that the written code may change, as they are now."""

    def __init__(self) -> None:
        self._threads = torch.get_num_threads()
        self._tf32 = torch.backends.cuda.matmul.allow_tf32
        self._fuses = torch.backends.mha.get_fastpath_enabled()

    def restore(self) -> None:
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
        torch.backends.cuda.matmul.allow_tf32 = self._tf32
        torch.backends.mha.set_fastpath_enabled(self._fuses)


class Runner:
    def __init__(self, model: Any, device: torch.device) -> None:
        self.model, self._device = model, device
        self.switches = Switches()

    def milliseconds(self, arguments: Arguments, passes: int = 1) -> float:
        """Of one pass."""
        self.switches.restore()

        def work() -> None:
            for _ in range(passes):
                self.model(*arguments[0], **arguments[1])

        return devices.milliseconds_of(self._device, work) / passes

    def warm_up(self, arguments: Arguments) -> float:
        """Returns about what a pass takes. One of a second needs no more warming."""
        times = [self.milliseconds(arguments)]
        while len(times) < WARMING_PASSES and times[-1] < 1000:
            times.append(self.milliseconds(arguments))
        return times[-1]


def passes_in_turn(milliseconds: float) -> int:
    return max(1, min(int(TURN_MILLISECONDS / max(milliseconds, 1e-3)), 2000))


def in_turns(first: Runner, second: Runner, arguments: Arguments, seconds: float, deadline: float) -> list[list[float]]:
    """The times of each, in pairs. It stops early where the second is plainly far slower."""
    runners = (first, second)
    passes = [passes_in_turn(each.warm_up(arguments)) for each in runners]
    times: list[list[float]] = [[], []]
    start = time.monotonic()
    for turn in range(1, MOST_TURNS + 1):
        for side in (0, 1) if turn % 2 else (1, 0):
            times[side].append(runners[side].milliseconds(arguments, passes[side]))
        spent = time.monotonic() - start
        is_hopeless = turn >= 2 and all(late > 1.6 * early for early, late in zip(*times))
        if is_hopeless or (turn >= FEWEST_TURNS and spent >= seconds) or start + spent * (turn + 2) / turn > deadline:
            break
    return times


def samples_of(runner: Runner, arguments: Arguments) -> list[float]:
    once = runner.milliseconds(arguments)
    return [runner.milliseconds(arguments, passes_in_turn(once)) for _ in range(5 if once < 200 else 2)]


class LayerClock:
    """Gives the time between two marks to the layer that the first names."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._passes: list[collections.Counter[str]] = []
        self._path, self._since = "", 0.0

    def mark(self, path: str) -> None:
        devices.synchronize(self._device)
        now = time.perf_counter()
        if self._passes:
            self._passes[-1][self._path] += 1000 * (now - self._since)  # type: ignore[assignment]
        self._path, self._since = path, time.perf_counter()

    def follow_graph(self, model: fx.GraphModule) -> None:
        """Before the code changes it: what that puts in place of an operator then lies between the same marks."""

        @fx.node.has_side_effect
        def mark_layer(path: str) -> None:
            self.mark(path)

        last = None
        for node in list(model.graph.nodes):
            paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
            if paths and paths[-1] != last:
                with model.graph.inserting_before(node):
                    model.graph.call_function(mark_layer, (last := paths[-1],))
        model.recompile()

    def follow_modules(self, model: nn.Module, paths: dict[str, str]) -> None:
        """`paths` are by the modules' own names. It uses no hooks, which make some layers run otherwise."""

        def call(path: str, module: nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
            outer = self._path
            self.mark(path)
            result = module._call_impl(*arguments, **keywords)
            self.mark(outer)
            return result

        for name, module in model.named_modules():
            if name and name in paths and not isinstance(module, torch.jit.ScriptModule):
                vars(module)["_compiled_call_impl"] = functools.partial(call, paths[name], module)

    def time(self, run: Callable[[], Any]) -> None:
        self._passes.append(collections.Counter())
        self._path, self._since = "", time.perf_counter()
        run()
        self.mark("")

    def medians(self) -> dict[str, float]:
        """Without the first pass."""
        passes = self._passes[1:]
        return {path: statistics.median(each[path] for each in passes) for path in passes[0]}
