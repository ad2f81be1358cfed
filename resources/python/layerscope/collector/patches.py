"""The places at which the collector touches PyTorch. Each names the methods of the session that it calls."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.utils.data import dataloader

from . import hooks
from .hooks import hide_from_compiler, is_being_compiled, notify, wrap, wrap_own


def before_optimizer(optimizer: Any, _arguments: Any, _keywords: Any) -> None:
    if not is_being_compiled():
        notify("optimizer_starting", optimizer, sys._getframe(1))


def after_optimizer(optimizer: Any, _arguments: Any, _keywords: Any) -> None:
    if not is_being_compiled():
        notify("optimizer_ended", optimizer, sys._getframe(1))


def note_out_of_memory(error: Any, *arguments: Any) -> None:
    """As the exception's constructor, this also sees one that the script goes on to catch."""
    RuntimeError.__init__(error, *arguments)
    notify("out_of_memory", error, sys._getframe().f_back)


class CallWatcher:
    """Stands in for the None that every call of a module first reads from its class.

    It has returned before the module runs, so it is in no traceback, and torch.compile sees the same None. Only for an
    outermost call before any training does it answer with a function, which tells the session of that call's end.
    """

    def __get__(self, module: Any, _kind: Any = None) -> Any:
        session = None if is_being_compiled() or module is None else hooks.active
        if not session or not session.forward_start.is_waiting:
            return None
        running = session.inference.running
        is_call = sys._getframe(1).f_code is nn.Module._wrapped_call_impl.__code__
        if running is None and notify("module_called", module, sys._getframe(1) if is_call else None):
            return call_as_step  # Module.__call__ reads it once to test it, and again to call it
        if running is module and is_call and session.inference.take_turn():
            return functools.partial(call_as_step, module)
        return None


call_as_step = hooks.watched(nn.Module._call_impl, "inference_starting", "inference_ended")


def watch_calls_of_modules(is_on: bool) -> None:
    module: Any = nn.Module
    module._compiled_call_impl = CallWatcher() if is_on else None


def for_each_subclass(base: Any, patch: Callable[[type], None]) -> None:
    """The class itself, the subclasses that it has, and those to come."""
    waiting = [base]
    for kind in waiting:
        patch(kind)
        waiting += type.__subclasses__(kind)

    def init_subclass(kind: type, /, **keywords: Any) -> None:
        super(base, kind).__init_subclass__(**keywords)
        hooks.guarded(patch, kind)

    base.__init_subclass__ = classmethod(init_subclass)


def patch_loader(kind: type) -> None:
    wrap_own(kind, "__iter__", "pass_starting", "pass_started")
    wrap_own(kind, "__len__", "length_asked", "length_told")


def patch_scaler(kind: type) -> None:
    wrap_own(kind, "scale", "scaling", "scaled")
    wrap_own(kind, "step", "scaler_stepping", "scaler_stepped")


@functools.cache
def install() -> None:
    """Once for each process. The hooks stay, since the script may have put its own around them by the end."""
    ours = (hooks.guarded, notify, before_optimizer, after_optimizer, note_out_of_memory, CallWatcher.__get__)
    for function in ours:
        hide_from_compiler(function)
    for_each_subclass(dataloader.DataLoader, patch_loader)
    wrap(dataloader._BaseDataLoaderIter, "__next__", "fetch_starting", "fetch_ended")
    # Its constructor sets this. A wrapper around the constructor would move the place that its warnings name.
    loader: Any = dataloader.DataLoader
    context = loader.multiprocessing_context
    loader.multiprocessing_context = context.setter(hooks.watched(context.fset, "loader_made"))
    wrap(torch.autograd.set_detect_anomaly, "__init__", "anomaly_mode_set")
    wrap(torch.autograd.detect_anomaly, "__enter__", "anomaly_mode_set")
    wrap(torch.autograd, "_make_grads", "gradients_given")
    wrap(torch.autograd, "_engine_run_backward", "backward_starting", "backward_ended")
    for_each_subclass(torch.amp.GradScaler, patch_scaler)
    wrap(torch.autograd.graph.saved_tensors_hooks, "__enter__", "saving_hooked")
    wrap(torch.cuda.CUDAGraph, "capture_begin", "capture_starting", "capture_started")
    wrap(torch.cuda.CUDAGraph, "capture_end", "capture_ending", "capture_ended")
    wrap(torch.cuda.CUDAGraph, "replay", "replay_starting", "replay_ended")
    wrap(nn.DataParallel, "parallel_apply", "replicas_starting", "replicas_ended")
    # The profiler has a weak reference to each tensor that it has seen, and those cannot be swapped.
    wrap(torch.utils, "swap_tensors", "profiler_must_stop")
    # A process can have one profiler at a time, and the script's comes first.
    wrap(torch.autograd.profiler.profile, "_prepare_trace", "profiler_starting")
    wrap(torch.autograd.profiler.profile, "__exit__", "profiler_ending")
    wrap(torch.profiler.ExecutionTraceObserver, "register_callback", "profiler_starting")
    for marker in (torch.autograd.profiler.emit_nvtx, torch.autograd.profiler.emit_itt):
        wrap(marker, "__enter__", "profiler_starting")
    wrap(torch.optim.Optimizer, "add_param_group", "optimizer_made")
    register_optimizer_step_pre_hook(before_optimizer)
    register_optimizer_step_post_hook(after_optimizer)
    memory_error: Any = torch.cuda.OutOfMemoryError
    memory_error.__init__ = note_out_of_memory
    os.register_at_fork(before=lambda: notify("profiler_must_stop"), after_in_child=lambda: notify("forked"))
    if sys.hexversion < 0x030B0000:
        hooks.hide_frames_from_tracebacks()
