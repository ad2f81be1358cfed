"""The recording of one process. The hooks tell it what the script does, and it passes that on to its parts."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import platform
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
from torch.utils.data import get_worker_info

from . import gauges, graphs, hooks, iterations, journal, out_of_memory, patches, tracer, value_watch
from .captures import Capture, CapturedUpdate
from .feeding import Feeding
from .forward_start import is_outermost_call, is_training
from .loaders import Pass
from .losses import Losses
from .models import Models
from .observer import Observer
from .optimizers import Optimizers, changes_of
from .profilers import Profilers
from .reach import Reach
from .sampling import Sampling
from .storages import attributes_of, is_a
from .values import Values

MOST_MEMORY_ERRORS = 8
# With the value 0, no step is sampled or probed.
SAMPLING_VARIABLE = "LAYERSCOPE_SAMPLING"
# With the value 1, every operator's result is looked at.
WATCHING_VARIABLE = "LAYERSCOPE_WATCH_VALUES"

MakeSampling = Callable[[journal.Journal, iterations.Iterations, Optimizers], Sampling]


class Session(Feeding):
    def __init__(self, path: str, sampling: MakeSampling, checks: bool = True, watches: bool = False) -> None:
        self._journal = journal.Journal(path)
        self._optimizers = Optimizers()
        self._make_sampling = sampling
        timed = iterations.Iterations(self._journal)
        super().__init__(timed, sampling(self._journal, timed, self._optimizers))
        self._losses = Losses(self._optimizers, timed.read)
        self._checks = checks
        self._values = Values(self._journal, timed, self._optimizers, watches)
        self._observer = Observer(self._journal, timed, self.workers, checks, self._sampling.is_on)
        self._observer.model_lines = lambda: self._sampling.model_lines
        self._models: list[weakref.ref[torch.nn.Module]] = []
        self._module_ids: list[int] = []
        self._in_optimizer = False
        # Set where no optimizer's step can be seen: so many backward passes then count as a step.
        self._backwards_to_step = 0
        self._weight_changes = 0
        self._updates = self._backwards_in_step = 0
        self._capture: Capture | None = None
        self._captured: weakref.WeakKeyDictionary[Any, list[CapturedUpdate]] = weakref.WeakKeyDictionary()
        self._memory_errors = 0
        # A loader's worker has a session too, but nothing to say.
        self._is_silent = True

    # The forward pass

    def module_called(self, module: Any, call: FrameType | None) -> bool:
        """Only while no loader is known to feed training. Returns whether the call may be a step of inference."""
        is_ours = self._is_at_top() or not (self._has_trained or self._inside)
        if is_ours and not self._capture and self.forward_start.is_at(module) and not self._in_optimizer:
            self._iterations.charge(iterations.OTHER)
        has_no_loader = not self._passes.latest and self._optimizers.are_made
        if call and is_ours and has_no_loader and not self._capture and torch.is_grad_enabled() and is_outermost_call():
            self.batch_given([call.f_locals["args"], call.f_locals["kwargs"]], is_first=False)
        is_for_training = self._has_trained or (self._optimizers.are_made and torch.is_grad_enabled())
        if not call or is_for_training or self._inside or self._capture or get_worker_info():
            return False
        is_on_our_thread = threading.get_ident() == self._thread or not self.inference.has_begun
        if not (is_on_our_thread and is_outermost_call() and self.inference.is_model(module)):
            return False
        self.inference.call_starting(module, call)
        return True

    def batch_given(self, batch: Any, is_first: bool) -> None:
        if self._checks and (self._has_trained or self._optimizers.are_made):
            with self._unsampled():
                self._values.batch_given(batch, replaces=is_first and not self._backwards_in_step)

    @contextlib.contextmanager
    def _unsampled(self) -> Iterator[None]:
        """Our own operators are no part of a sampled step."""
        if not self._sampling.is_profiling:
            yield
            return
        self._sampling.set_phase(None)
        yield
        self._sampling.set_phase("forward")

    def operator_starting(self, function: Any, arguments: Any) -> Any:
        watch = self._values.watch
        if not watch or self._iterations.is_capturing or self._inside == "backward":
            return None
        phase = "input" if self._inside == "data" else "optimizer" if self._in_optimizer else "forward"
        return watch.operator_starting(function, arguments, phase)

    def operator_ended(self, token: Any, result: Any) -> None:
        if self._values.watch:
            self._values.watch.operator_ended(token, result)

    def inference_starting(self, arguments: tuple[Any, ...], _keywords: Any) -> bool:
        if not self.inference.has_begun:
            self.inference.has_begun, self._thread = True, threading.get_ident()
            self._iterations.charge(iterations.OTHER)
            self._iterations.current.seconds[iterations.OTHER] = 0  # the script's setting up
            self._sampling.inference_began(self._describe_models("inference_model", arguments[:1]))
            self._sampling.feeding = lambda: self._passes.latest
            self._iterations.restart()
        self._iterations.charge(iterations.OTHER)
        return True

    def inference_ended(self, _token: bool, result: Any, error: BaseException | None) -> None:
        flags = self.inference.call_ended(result)
        if self._has_trained:  # the model has trained inside its own call
            return
        self._iterations.charge(iterations.FORWARD)
        if flags and error is None:
            iteration, has_fetched = self._iterations.current, self._iterations.current.batches > 0
            self._sampling.set_phase("forward")
            iteration.flags |= flags
            iteration.samples = iteration.samples or self.inference.samples
            self._iterations.end()
            self._batches_in_step = 0
            self._observer.note_loop()
            self._observe_step(self._passes.latest)
            self._sampling.step_ended(1, has_fetched, flags)

    def optimizer_made(self, _arguments: Any, _keywords: Any) -> None:
        if not self._optimizers.are_made and self.inference.has_begun:
            self._sampling.end_sample()
        self._optimizers.are_made = True

    def replicas_starting(self, arguments: tuple[Any, ...], _keywords: Any) -> bool | None:
        is_ours = self._is_at_top() and len(arguments) > 1
        return (is_ours and self._sampling.replicas_starting(arguments[0].module, list(arguments[1]))) or None

    def replicas_ended(self, _token: bool, _result: Any, _error: BaseException | None) -> None:
        self._sampling.replicas_ended()

    # The backward pass

    @property
    def _current_losses(self) -> Losses:
        return self._capture.losses if self._capture else self._losses

    def scaling(self, arguments: tuple[Any, ...], _keywords: Any) -> tuple[Any, int]:
        return arguments[0], graphs.next_sequence()

    def scaled(self, token: tuple[Any, int], _result: Any, _error: BaseException | None) -> None:
        self._current_losses.scaled(token[1], attributes_of(token[0]).get("_scale"))

    def gradients_given(self, arguments: tuple[Any, ...], _keywords: Any) -> None:
        if self._inside is None and len(arguments) > 1:
            self._current_losses.given_gradients = [each is not None for each in arguments[1]]

    def backward_starting(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool | None:
        """Returns whether it is for the weights, rather than for torch.autograd.grad() or an input."""
        first = next(iter(arguments[0]), None) if len(arguments) > 1 else None
        is_traced = type(first).__module__.startswith("torch._subclasses")
        if self._inside or is_traced or not is_a(first, torch.Tensor) or get_worker_info():
            return None
        assert first is not None
        self._thread = threading.get_ident()
        self._sampling.backward_starting()
        trains = bool(keywords.get("accumulate_grad")) and self._reaches_weights(arguments[4:5])
        trains = trains and not self._is_validating()
        if trains and not self._capture:
            self._begin_training(first)
        self._iterations.charge(iterations.OTHER if self._capture else iterations.FORWARD)
        self._iterations.glance()
        if trains and not self._capture:
            self._note_training(first.device)
            self._observer.backward_starting(first.device, self._sampling.script_profiles, arguments[2:3] == (True,))
        if trains:
            self._sampling.set_phase(None)
            self._current_losses.backward_starting(arguments[0], arguments[1], self._in_optimizer)
            if self._checks and not self._capture:
                self._values.backward_starting(arguments[0], self._losses.on_host)
        self._inside = "backward"
        self._sampling.set_phase("backward")
        return trains

    def backward_ended(self, trains: bool, _result: Any, error: BaseException | None) -> None:
        if error is not None and out_of_memory.is_out_of_memory(error):
            self.out_of_memory(error, sys._getframe())
        self._inside = None
        self._iterations.charge(iterations.OTHER if self._capture else iterations.BACKWARD)
        self._sampling.set_phase("optimizer" if self._in_optimizer else "forward")
        self._values.backward_ended()
        if trains and error is None:
            self._current_losses.backward_ended()
            if not self._capture:
                self._count_backward()

    def _reaches_weights(self, inputs: tuple[Any, ...]) -> bool:
        """backward() may be told to fill the gradients of only some tensors."""
        chosen = {id(each) for given in inputs for each in given or ()}
        known = self._optimizers.parameters() if chosen else []
        is_for_parameter = any(is_a(each, torch.nn.Parameter) for given in inputs for each in given or ())
        return not chosen or is_for_parameter or any(id(each) in chosen for each in known)

    def _is_validating(self) -> bool:
        """Validation may have backward passes too, for an attack or a saliency map."""
        latest = self._passes.latest
        if not latest or not self._passes.training or self._passes.is_training_loader(latest):
            return False
        alive = [model for reference in self._models if (model := reference()) is not None]
        return bool(alive) and not any(map(is_training, alive))

    def _note_training(self, device: torch.device) -> None:
        self.forward_start.backward_starting()
        if self.forward_start.unused_graphs:
            self._sampling.graphs_went_unused(self.forward_start.unused_graphs)
            self.forward_start.unused_graphs = []
        if not (self._optimizers.names or self._backwards_to_step or self._in_optimizer):
            self._look_for_hidden_step()
        self._resume_training()
        self._note_feeding()
        if self._iterations.watch(device):
            self.describe_process()

    def _note_feeding(self) -> None:
        had_loader = self._passes.training is not None
        self._note_training_pass()
        if self._passes.training and not had_loader:
            patches.watch_calls_of_modules(False)

    def _count_backward(self) -> None:
        self._iterations.current.backwards += 1
        self._backwards_in_step += 1
        if 0 < self._backwards_to_step <= self._backwards_in_step:
            self._end_update(None, 0, True)
        else:
            self._sampling.backward_ended()

    def _look_for_hidden_step(self) -> None:
        """A compiled optimizer calls no hook, but its work shows in the weights."""
        changes, self._weight_changes = self._weight_changes, sum(map(changes_of, self._optimizers.alive()))
        if changes != self._weight_changes and self._backwards_in_step:
            self._backwards_to_step = self._backwards_in_step
            self._optimizers.number_of(self._optimizers.alive()[0])
            self.describe_process()
            self._sampling.note(
                "The optimizer's step cannot be seen, as when it is compiled, so it has no time of its own."
            )
            self._end_update(None, 0, True)

    def _begin_training(self, root: torch.Tensor | None) -> None:
        if self._has_trained:
            return
        start = time.perf_counter()
        self._has_trained = True
        if self.inference.has_begun:  # those calls were only a trial, or validation
            self._sampling.stop()
            self._sampling = self._make_sampling(self._journal, self._iterations, self._optimizers)
            self._observer.restart()
        self._sampling.training_began(self._describe_models("model", ()))
        self._sampling.feeding = lambda: self._passes.training
        self._backwards_to_step = 0 if self._optimizers.alive() else 1
        self._note_feeding()
        forward_start = self.forward_start.of_first_step(None if self._passes.training else root, self._module_ids)
        if not self._passes.training:  # what came before was the script's setting up
            self._iterations.restart(forward_start or start)
        self._iterations.add_own_time(time.perf_counter() - start)

    def _describe_models(self, kind: str, called: tuple[Any, ...]) -> Reach:
        """Writes them as a line of that kind, and starts to watch their devices."""
        found = Reach.of_script()
        self._remember_optimizers(found)
        names = tracer.variable_names(sys._getframe())
        models = Models(found.modules, list(called), self._optimizers.parameters(), names)
        self._journal.write(kind, models.describe())
        self._models, self._module_ids = [weakref.ref(each) for each in models.roots], list(models.paths)
        if kind == "model" and self._checks:
            self._values.training_began(models)
        for tensor in models.tensors:
            self._iterations.watch(tensor.device)
        self.describe_process()
        self._iterations.gauges[0].start_polling()
        return found

    def _remember_optimizers(self, found: Reach) -> None:
        for optimizer in found.optimizers:
            if "param_groups" in attributes_of(optimizer) and "state" in attributes_of(optimizer):
                self._optimizers.remember(optimizer)

    # Optimizers

    def optimizer_starting(self, optimizer: Any, caller: FrameType) -> None:
        if self._inside is None and not is_nested(caller):
            self._optimizers.remember(optimizer)
            self._in_optimizer = True
            has_batch = self._iterations.current.batches and not self._iterations.current.backwards
            self._iterations.charge(iterations.FORWARD if has_batch else iterations.OTHER)
            self._sampling.set_phase("optimizer")

    def optimizer_ended(self, optimizer: Any, caller: FrameType) -> None:
        if self._inside == "backward":  # the script steps from hooks of its gradients
            self._backwards_to_step = 1
        if not self._inside and not is_nested(caller):
            self._in_optimizer = False
            self._iterations.charge(iterations.OTHER if self._capture else iterations.OPTIMIZER)
            self._note_update(optimizer)

    def scaler_stepping(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, int, int] | None:
        optimizer = arguments[1] if len(arguments) > 1 else keywords.get("optimizer")
        is_known = self._inside is None and not self._backwards_to_step and is_a(optimizer, torch.optim.Optimizer)
        self._values.scaler_stepping(attributes_of(arguments[0]).get("_scale") if is_known else None)
        return (optimizer, self._updates, changes_of(optimizer)) if is_known else None

    def scaler_stepped(self, token: tuple[Any, int, int], _result: Any, error: BaseException | None) -> None:
        """After an overflow, GradScaler leaves the optimizer out. The batch has had its step all the same."""
        optimizer, updates, changes = token
        if error is None and updates == self._updates:
            is_skipped = changes == changes_of(optimizer)
            self._iterations.charge(iterations.OTHER if is_skipped else iterations.OPTIMIZER)
            if is_skipped:
                self._sampling.update_skipped()
                self._values.update_skipped()
            self._note_update(optimizer)

    def _note_update(self, optimizer: Any) -> None:
        self._updates += 1
        if self._capture:
            self._capture.end_update(optimizer)
            return
        self._thread = threading.get_ident()
        self._begin_training(None)
        self._note_feeding()
        self._backwards_to_step = 0
        known = len(self._optimizers.names)
        number = self._optimizers.number_of(optimizer)
        is_new = len(self._optimizers.names) > known
        if is_new:
            self.describe_process()
        if is_new and self._updates > 2 and self._optimizers.takes_over(number):
            self._iterations.current.flags |= iterations.STARTS_STEP
        self._sampling.optimizer_stepped(is_new)
        self._sampling.set_phase("forward")
        self._end_update(optimizer, number, self._optimizers.ends_step(number))

    def _end_update(self, optimizer: Any, number: int, ends_step: bool) -> None:
        iteration = self._iterations.current
        iteration.optimizer = number
        iteration.loss, used = self._losses.take(optimizer)
        if not self._passes.training:  # a pass whose gradients were thrown away is no batch
            iteration.backwards = min(iteration.backwards, used)
            self.forward_start.step_ended()
        self._iterations.end()
        if self._checks:
            with self._unsampled():
                self._values.update_ended(optimizer, number, iteration.number)
            for gauge in self._iterations.gauges:
                gauge.forget_since_take()
        if ends_step:
            # Several backward passes are several batches, unless a loader or a second optimizer says otherwise.
            has_loader = self._passes.training is not None
            batches = self._batches_in_step if has_loader or used < self._backwards_in_step else used
            accumulated = min(batches, self._backwards_in_step) if len(self._optimizers.names) == 1 else 1
            self._observe_step(self._passes.training)
            self._sampling.step_ended(max(accumulated, 1), has_loader and self._batches_in_step > 0)
            self._backwards_in_step = self._batches_in_step = 0

    def _observe_step(self, feeding: Pass | None) -> None:
        self._observer.step_ended(self._thread, self._phase, feeding.loader() if feeding else None)

    def _phase(self) -> str | None:
        return self._inside or ("optimizer" if self._in_optimizer else None)

    # CUDA graphs

    def capture_starting(self, _arguments: Any, _keywords: Any) -> bool:
        if self._is_at_top():
            self._sampling.capture_starting()
            self._capture = Capture(self._optimizers)
        self._iterations.is_capturing = True
        return True

    def capture_started(self, _token: bool, _result: Any, error: BaseException | None) -> None:
        if error is not None:
            self._capture, self._iterations.is_capturing = None, False

    def capture_ending(self, arguments: tuple[Any, ...], _keywords: Any) -> Any:
        return arguments[0]

    def capture_ended(self, graph: Any, _result: Any, error: BaseException | None) -> None:
        capture, self._capture, self._iterations.is_capturing = self._capture, None, False
        if capture and error is None:
            capture.end_update(None)
            self._captured[graph] = capture.updates

    def replay_starting(self, arguments: tuple[Any, ...], _keywords: Any) -> list[CapturedUpdate] | None:
        updates = self._captured.get(arguments[0]) if self._is_at_top() else None
        if updates:
            self._begin_training(None)
        return updates or None

    def replay_ended(self, updates: list[CapturedUpdate], _result: Any, error: BaseException | None) -> None:
        for update in updates if error is None else ():
            self._sampling.step_replayed()
            self._resume_training()
            self._note_feeding()
            terms = update.read_terms(self._iterations.read)
            self._iterations.charge(iterations.OTHER)
            for place in range(update.backward_passes):
                self._losses.add([] if place else terms)
                self._count_backward()
            if optimizer := update.optimizer and update.optimizer():
                self._note_update(optimizer)

    # What else the script does

    def saving_hooked(self, _arguments: Any, _keywords: Any) -> None:
        graphs.saving_is_hooked = True

    def anomaly_mode_set(self, _arguments: Any, _keywords: Any) -> None:
        if not torch.is_anomaly_enabled():
            self._observer.mode_set("anomaly")

    def profiler_starting(self, _arguments: Any, _keywords: Any) -> None:
        if not Profilers.is_switching:
            self._observer.mode_set("profiler")
            self._sampling.script_profiles = True
            if threading.get_ident() == self._thread:
                self._sampling.end_sample()

    def profiler_ending(self, _arguments: Any, _keywords: Any) -> None:
        self._sampling.script_profiles = False

    def profiler_must_stop(self, _arguments: Any = None, _keywords: Any = None) -> None:
        """Also before a fork: the child would inherit a running profiler, and fill its memory with events."""
        if threading.get_ident() == self._thread and self._sampling.is_profiling:
            self._sampling.end_sample()

    def forked(self) -> None:
        """In the child, which may be a loader's worker or go on to train."""
        self._journal.close()
        self._sampling.stop_tracing()
        hooks.inherited.append(self)
        hooks.active = Session(self._journal.path, self._make_sampling, self._checks, bool(self._values.watch))

    def out_of_memory(self, error: BaseException, current: FrameType | None) -> None:
        # One error may be seen as it is made, as it leaves the backward pass, and as it ends the script.
        if "_layerscope" not in vars(error):
            self._memory_errors += 1
            in_validation = not self._phase() and (self._between_epochs or self.forward_start.is_evaluating)
            # A new loader's first batch may as well be one of training.
            latest = self._passes.latest
            in_validation = in_validation and (
                self._is_validating() or not latest or latest.batches > 1 or latest.exhausted
            )
            vars(error)["_layerscope"] = (self._memory_errors, self._phase() or "forward", in_validation)
        number, phase, in_validation = vars(error)["_layerscope"]
        if number > MOST_MEMORY_ERRORS and current:
            return
        found = Reach.of_script(out_of_memory.frames_of(error, None))
        self._remember_optimizers(found)
        device = out_of_memory.device_of(error, self._iterations.gauges[0].device, found)
        gauge = next((each for each in self._iterations.gauges if each.device == device), None) or gauges.gauge_for(
            device
        )
        described = out_of_memory.describe(error, current, phase, gauge, self._optimizers, found)
        iteration = self._iterations.current
        self._journal.write(
            "out_of_memory",
            {**described, "in_validation": in_validation, "samples": iteration.samples, "elements": iteration.elements},
        )

    # The end

    def finish(self, error: BaseException | None, is_exiting: bool) -> None:
        self._sampling.stop()
        self._observer.finish()
        if not is_exiting:
            self._sampling.detach()
        if error is not None and out_of_memory.is_out_of_memory(error):
            self.out_of_memory(error, None)
        iteration = self._iterations.current
        if error is None and (iteration.fetches or iteration.backwards):
            with contextlib.suppress(RuntimeError):  # the device may be gone by now
                self._iterations.charge(iterations.OTHER)
                self._iterations.end()
        self._iterations.finish()
        with contextlib.suppress(RuntimeError):
            self._values.answer(is_last=True)
        self._sampling.script_ended()
        if not self._is_silent:
            self._journal.write("end", {"error": "" if error is None else journal.cause_of(error)[:500]})
        self._journal.close()

    def abandon(self, error: Exception) -> None:
        """After a fault of ours, or of the disk."""
        self._iterations.gauges[0].stop_polling()
        self._observer.stop()
        with contextlib.suppress(Exception):
            self._journal.write("fault", {"text": journal.cause_of(error)})
        with contextlib.suppress(Exception):
            self._journal.close()
        with contextlib.suppress(Exception):
            self._sampling.stop()

    def describe_process(self) -> None:
        distributed = torch.distributed
        is_rank = distributed.is_available() and distributed.is_initialized()
        described = {
            "host": platform.node(),
            "pid": os.getpid(),
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "threads": torch.get_num_threads() if self._has_trained or self.inference.has_begun else 1,
            "rank": distributed.get_rank() if is_rank else None,
            "devices": [gauge.describe() for gauge in self._iterations.gauges],
            "device_clock": self._iterations.has_device_clock,
            "optimizers": self._optimizers.names,
            "watches_values": bool(self._values.watch),
        }
        self._journal.write("about", described)
        self._is_silent = False


def is_nested(step: FrameType) -> bool:
    """Whether another optimizer's step has called this one, as a subclass's or a wrapper's does."""
    frame = step.f_back
    while frame and frame.f_code is not step.f_code:
        frame = frame.f_back
    return frame is not None


def start(path: str, samples: bool = True, sampling: MakeSampling | None = None, watches: bool = False) -> None:
    """A forecast has a `sampling` of its own, and no values to check."""
    watches = not sampling and (watches or os.environ.get(WATCHING_VARIABLE) == "1")
    # The checks of every operator would count among the layers' costs.
    is_sampled = samples and not watches and os.environ.get(SAMPLING_VARIABLE) != "0"
    try:
        patches.install()
        patches.watch_calls_of_modules(True)
        gauges.shared_peaks()
        hooks.active = Session(path, sampling or functools.partial(Sampling, is_on=is_sampled), not sampling, watches)
        if watches:
            value_watch.start()
        hooks.active.describe_process()
    except Exception as error:
        journal.say_stopped(error)
    atexit.unregister(stop_at_exit)
    atexit.register(stop_at_exit)


def stop(error: BaseException | None, is_exiting: bool = False) -> None:
    hooks.notify("finish", error, is_exiting)
    hooks.active = None
    value_watch.stop()
    patches.watch_calls_of_modules(False)


def stop_at_exit() -> None:
    """Python keeps the exception that ended the script, and with it the frames and tensors of that moment."""
    stop(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None), is_exiting=True)
