"""Carries out one request."""

from __future__ import annotations

import functools
import os
import warnings
from typing import Any

import torch

from ..helper import channel, patching
from . import devices, failures, operators, plain_loop, profile, train
from .export_program import ExportProgram
from .loaded import Loaded
from .program import Loader
from .script_program import ScriptProgram


def loader_for(request: dict[str, Any], for_values: bool = False, reports: bool = True) -> Loader:
    if request["build"]:
        from . import live_program  # its imports take a second

        return live_program.build(request["build"], for_values, reports)
    return functools.partial(ExportProgram if request["export"] else ScriptProgram, request)


def plan_for(request: dict[str, Any]) -> dict[str, Any]:
    """Asks which inputs to try."""
    plan: dict[str, Any] = channel.ask()
    if lent := (request["build"] or {}).get("lent"):
        lent.complete_plan(plan)
    return plan


def tune(request: dict[str, Any]) -> None:
    """This process only builds the model, and forks one for each trial. So it starts no threads and wakes no GPU."""
    from ..tuner import trials

    threads = request["settings"].get("threads") or torch.get_num_threads()
    torch.set_num_threads(1)
    patching.replace_item(os.environ, "PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    channel.progress("Loading")
    load = loader_for(request, for_values=True)
    trials.tune(load, plan_for(request), request, threads, channel.STARTED)


def carry_out(request: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")
    operators.load_libraries(request["libraries"])
    if not request["settings"]:
        channel.send("devices", devices.list_devices())
        return
    settings = request["settings"]
    ((name, task),) = settings["task"].items()
    if name == "tune":
        return tune(request)
    device = devices.select("cpu" if name == "count" else settings["device"], request["host"])
    if "threads" in settings:
        torch.set_num_threads(settings["threads"])
    if settings["tf32"]:
        torch.backends.cuda.matmul.allow_tf32 = True
    if settings["eager_attention"]:
        torch.backends.cuda.enable_flash_sdp(False)
        torch.backends.cuda.enable_mem_efficient_sdp(False)
        torch.backends.cuda.enable_cudnn_sdp(False)
    devices.seed(device.place)
    if request["plain"]:
        with failures.located():
            plain_loop.measure(request["file"], settings, device.place)
        return

    channel.progress("Loading")
    loader = loader_for(request, name == "verify")
    plan = plan_for(request)
    if name == "verify":
        from ..comparer import trials

        other = loader_for(request["other"], True, reports=False) if "other" in request else None
        plan["other"] = request["other"]["plan"] if other else {}
        with failures.located(), torch.no_grad():
            return trials.verify(loader, other, plan, settings, device)
    with failures.located(), torch.no_grad():
        loaded = Loaded(loader, plan, settings, device)
        loaded.fixed_conditions["shapes_only"] = request["shapes_only"]
        if name == "train":
            train.train(loaded, task["training"])
        elif name == "profile":
            profile.profile(loaded, task)
        else:
            loaded.fixed_conditions["real_because"] = "The Python engine does not run on shapes alone."
            profile.count(loaded)
