"""Puts the simulated GPU in place, once the script has imported torch."""

from __future__ import annotations

import _thread
import atexit
import functools
import multiprocessing
import os
import sys
import threading
import time
import weakref
from types import FrameType
from typing import Any

import torch
from torch.utils import checkpoint
from torch.utils.data import _utils

from ..collector import hooks, journal, session, storages, tracer
from . import autocast, ending, kernels, loader_speed, ranks, request
from .card import Card
from .checkpoints import Checkpoints
from .cuda_api import CudaApi
from .first_steps import FirstSteps, Simulation, place
from .placement import Placement

# Their kernels stay registered for as long as they live.
_libraries: list[Any] = []


def start(recording: str) -> None:
    ranks.wait_if_not_first(os.environ.get("RANK", 0) if "TORCHELASTIC_RUN_ID" in os.environ else 0)
    asked, card = request.asked(), Card()
    simulation, placement = Simulation(card, asked, recording), Placement(card)
    kernels.fuses_bfloat16 = asked.compute_capability >= 8
    storages.is_simulated = card.ledger.holds
    _libraries[:] = [torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")]
    kernels.register(card, _libraries[0])
    autocast.register(*_libraries)
    keep_placing_in_backward(placement)
    session.start(recording, sampling=functools.partial(FirstSteps, simulation))
    CudaApi(card, asked, max(asked.gpus, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))).install()
    ranks.install()
    loader_speed.keep_loaders()
    Checkpoints(card, request.scratch_folder(recording)).install()
    run_eagerly(simulation)
    # It would compare devices too, and is told "meta" or "cuda" by where it asks.
    checkpoint._allowed_determinism_checks_to_fns["default"] = lambda tensor: {"shape": tensor.shape}
    torch.distributions.Distribution.set_default_validate_args(False)  # it would check made-up values
    card.log.watch_modules()
    enter_on_every_thread(card, placement)
    threading._register_atexit(end_without_exit_handlers, simulation)  # type: ignore[attr-defined]
    if asked.timeout:
        _thread.start_new_thread(give_up_in_time, (simulation,))


def keep_placing_in_backward(placement: Placement) -> None:
    """A mode is off inside the call that it handles, but checkpointing runs the script's code inside backward()."""
    run: Any = torch.autograd._engine_run_backward  # type: ignore[attr-defined, unused-ignore]

    def run_backward(*arguments: Any, **keywords: Any) -> Any:
        with placement:
            return run(*arguments, **keywords)

    vars(torch.autograd)["_engine_run_backward"] = run_backward


def run_eagerly(simulation: Simulation) -> None:
    def compile(model: Any = None, **options: Any) -> Any:
        simulation.is_compiled |= not options.get("disable")
        return compile if model is None else model

    vars(torch)["compile"] = compile
    module: Any = torch.nn.Module
    module.compile = lambda self, *_arguments, **options: compile(self, **options) and None


def enter_on_every_thread(card: Any, placement: Any) -> None:
    """But not in a loader's worker, which has no GPU and is to be timed."""
    thread: Any = threading.Thread
    start_thread, work = thread._bootstrap_inner, _utils.worker._worker_loop

    def bootstrap(self: threading.Thread) -> None:
        with placement, card:
            start_thread(self)

    @functools.wraps(work)
    def worker_loop(*arguments: Any, **keywords: Any) -> Any:
        with hooks.C._DisableTorchDispatch(), hooks.C.DisableTorchFunction():
            return work(*arguments, **keywords)

    thread._bootstrap_inner, _utils.worker._worker_loop = bootstrap, worker_loop
    placement.__enter__()
    card.__enter__()


def write_progress(simulation: Simulation, frame: FrameType | None, timed_out: bool) -> None:
    """How far the script has come, for when that is not as far as a step."""
    line, card = tracer.users_line(frame), simulation.card
    described = {"gpu_bytes": card.ledger.script_peak_bytes, "called": card.log.has_begun, "timed_out": timed_out}
    journal.Journal(simulation.recording).write("reached", {**(place(line) if line else {}), **described})


def end_without_exit_handlers(simulation: Simulation) -> None:
    """Python calls this before them. A process that has nothing to report may only prepare the data for another."""
    if torch.utils.data.get_worker_info():
        return
    entry: Any = getattr(sys, "last_traceback", None)
    while entry and entry.tb_next:
        entry = entry.tb_next
    if entry or simulation.card.ledger.is_used:
        write_progress(simulation, entry and entry.tb_frame, False)
    session.stop_at_exit()
    if simulation.has_result:
        ending.end_command(simulation.recording, 1 if entry else 0)
    if not multiprocessing.parent_process():
        ending.end_processes(None)
    atexit._clear()
    vars(weakref)["finalize"]._shutdown = True  # as one of those handlers would have set it


def give_up_in_time(simulation: Simulation) -> None:
    """Each step of any process is written to the recording."""
    main = threading.main_thread().ident or 0
    while True:
        time.sleep(0.5)
        frame = sys._current_frames().get(main)
        grace = 0 if simulation.card.ledger.is_used else 1 if tracer.users_line(frame) else 2  # for one that knows more
        if time.time() - os.path.getmtime(simulation.recording) > simulation.request.timeout + grace:
            write_progress(simulation, frame, True)
            ending.end_command(simulation.recording)
        del frame
