"""Answers the requests that layerscope-cli would send to a Python of its own. relay.py brings them here."""

from __future__ import annotations

import contextlib
import gc
import os
import socket
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..collector import gauges, profilers
from ..engine import tasks
from ..errors import Error
from ..helper import channel, patching, task
from .lent import Lent
from .undisturbed import undisturbed

PREFIX = "live-module:"


class Lender:
    def __init__(self) -> None:
        self._lent: dict[str, Lent] = {}
        # What the user's code has raised last.
        self.cause: BaseException | None = None

    def name_of(self, lent: Lent) -> str:
        """What the command line is to call it."""
        if profilers.is_script_profiling():
            raise Error("PyTorch's profiler is running, and only one can. Call Layerscope outside it.")
        name = PREFIX + lent.name
        name += " (other)" if name in self._lent else ""
        self._lent[name] = lent
        return name

    @contextlib.contextmanager
    def lending(self) -> Iterator[Callable[[socket.socket], None]]:
        """Frees the module's copies at its end. Cycles would keep them in memory that the user may need next."""
        freezes = not gc.get_freeze_count()
        if freezes:
            gc.freeze()  # so that a collection goes through our objects alone
        try:
            yield self._converse
        finally:
            gc.collect()
            if freezes:
                gc.unfreeze()
            gauges.trim_heap()

    def _converse(self, connection: socket.socket) -> None:
        # If layerscope-cli has gone, it has said why.
        with contextlib.suppress(OSError), connection.makefile("r") as reader, connection.makefile("w") as writer:
            if reader.readline().strip() == "export_graph.py":
                channel.converse(reader, writer, "helper", ["build"], self._export)
            else:
                channel.converse(reader, writer, "python", ["profile", "verify", "tune"], self._run)

    def _lend_to(self, build: dict[str, Any] | None) -> None:
        if build and build["architecture"] in self._lent:
            lent = build["lent"] = self._lent[build["architecture"]]
            build["weights_fit_in_memory"] = lent.has_values and lent.fits(build["available_bytes"])

    def _carry_out(self, work: Any, request: dict[str, Any], devices: set[torch.device], may_compile: bool) -> None:
        with undisturbed([it.original for it in self._lent.values()], devices, may_compile):
            try:
                work(request)
            except Exception as error:
                self.cause = users_error_in(error)
                raise

    def _export(self, request: dict[str, Any]) -> None:
        def work(request: dict[str, Any]) -> None:
            patching.replace_item(os.environ, "TRANSFORMERS_DISABLE_TORCH_CHECK", "1")  # as channel.serve() does
            task.run(request)

        self._lend_to(request)
        self._carry_out(work, request, set(), may_compile=True)  # an export refuses any other stance

    def _run(self, request: dict[str, Any]) -> None:
        for build in (request["build"], request.get("other", {}).get("build")):
            self._lend_to(build)
        settings = request["settings"]
        devices = {it.device for it in self._lent.values()}
        with contextlib.suppress(RuntimeError):  # the engine says that there is no such device
            devices.add(torch.device(settings["device"]))
        is_profile = "profile" in settings["task"]
        try:
            self._carry_out(tasks.carry_out, request, devices, may_compile=not is_profile)
        finally:
            if is_profile and settings["task"]["profile"].get("repeat") != 0:
                for device in devices:
                    profilers.detach_from_cuda(device, has_graphs=True)


def users_error_in(error: BaseException | None) -> BaseException | None:
    """Past the errors that only put it into words."""
    while isinstance(error, (channel.Problem, channel.Failure)):
        error = error.__cause__ or error.__context__
    return error
