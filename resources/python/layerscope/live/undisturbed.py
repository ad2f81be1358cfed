"""Puts back whatever an engine changes in the user's process."""

from __future__ import annotations

import contextlib
import functools
import io
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from ..collector import profilers
from ..collector.hooks import C
from ..collector.models import modules_in, own_weights
from ..collector.storages import attributes_of
from ..helper import patching

Switch = tuple[Callable[[], Any], Callable[[Any], Any]]

SWITCHES: list[Switch] = [
    (torch.get_num_threads, torch.set_num_threads),
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    (torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled),
    (torch.backends.cuda.flash_sdp_enabled, torch.backends.cuda.enable_flash_sdp),
    (torch.backends.cuda.mem_efficient_sdp_enabled, torch.backends.cuda.enable_mem_efficient_sdp),
    (torch.backends.cuda.cudnn_sdp_enabled, torch.backends.cuda.enable_cudnn_sdp),
]
# Larger buffers are caches and tables, and comparing them would take long.
MOST_COMPARED_ELEMENTS = 1 << 20


def keep_switch(stack: contextlib.ExitStack, read: Callable[[], Any], write: Callable[[Any], Any]) -> None:
    """Setting one has effects of its own, so that happens only if it has changed."""

    def restore(before: Any) -> None:
        if read() != before:
            write(before)

    with contextlib.suppress(RuntimeError):  # PyTorch refuses to read a setting that a newer call has made
        stack.callback(restore, read())


def keep_random_states(stack: contextlib.ExitStack, devices: set[torch.device]) -> None:
    stack.callback(torch.set_rng_state, torch.get_rng_state())
    stack.callback(random.setstate, random.getstate())
    if numpy := sys.modules.get("numpy.random"):
        stack.callback(numpy.set_state, numpy.get_state())
    for device in devices:
        module: Any = getattr(torch, device.type, None) if device.type != "cpu" else None
        with contextlib.suppress(AttributeError, RuntimeError, AssertionError):  # the engine says that it has none
            stack.callback(module.set_rng_state, module.get_rng_state(device), device)
            keep_switch(stack, module.current_device, module.set_device)


def keep_module(stack: contextlib.ExitStack, model: nn.Module) -> None:
    """The engines run a copy, but its code may reach the original through a global variable."""

    def restore_table(table: dict[str, Any], before: dict[str, Any]) -> None:
        table.update(before)
        for name in table.keys() - before.keys():
            del table[name]

    def restore_values(buffer: torch.Tensor, before: torch.Tensor) -> None:
        if buffer.shape == before.shape and not torch.equal(buffer, before):
            buffer.data.copy_(before)

    for module in modules_in(model).values():
        own = attributes_of(module)
        for table in (own, own.get("_buffers")):
            if isinstance(table, dict):
                stack.callback(restore_table, table, dict(table))
        for _, tensor, is_buffer in own_weights(module):
            is_plain = type(tensor) is torch.Tensor and tensor.layout is torch.strided and not tensor.is_quantized
            is_changeable = is_buffer and is_plain and not tensor.is_meta and not tensor.is_inference()
            if is_changeable and tensor.numel() <= MOST_COMPARED_ELEMENTS:
                stack.callback(restore_values, tensor, tensor.detach().clone())


def stop_profiler() -> None:
    """Ctrl+C may come just as it starts."""
    if profilers.is_script_profiling():
        C._autograd._disable_profiler()


@contextlib.contextmanager
def undisturbed(models: list[nn.Module], devices: set[torch.device], may_compile: bool) -> Iterator[None]:
    """Inside it, the caller's own autocast and inference mode are off, and nothing goes to their standard error."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        for kind in {"cpu", *(each.type for each in devices)} & {"cpu", "cuda", "xpu"}:
            keep_switch(
                stack,
                functools.partial(torch.is_autocast_enabled, kind),
                functools.partial(torch.set_autocast_enabled, kind),
            )
            torch.set_autocast_enabled(kind, False)
        for switch in SWITCHES:
            keep_switch(stack, *switch)
        keep_random_states(stack, devices)
        for model in models:
            keep_module(stack, model)
        if not may_compile and "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(warnings.catch_warnings())
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        stack.callback(patching.undo)
        stack.callback(stop_profiler)
        yield
