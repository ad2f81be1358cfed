"""The part of a session that follows the script's loaders, and cuts iterations at their batches."""

from __future__ import annotations

import functools
import itertools
import threading
import types
from typing import Any

from torch.utils.data import get_worker_info

from . import hooks, iterations, loaders
from .forward_start import ForwardStart
from .inference import Inference
from .loaders import Pass
from .sampling import Sampling
from .workers import Workers


class Fetch:
    """One call of a loader's iter() or next(). That of a second loader adds only its time to the step."""

    def __init__(self, current: Pass, is_second: bool) -> None:
        self.current, self.is_second = current, is_second


class Feeding:
    def __init__(self, timed: iterations.Iterations, sampling: Sampling) -> None:
        self._iterations = timed
        self._sampling = sampling
        self._passes = loaders.Passes()
        self.forward_start = ForwardStart()
        self.inference = Inference()
        self.workers = Workers()
        # The thread that trains. What others do meanwhile takes none of its time.
        self._thread = threading.get_ident()
        # "data", "backward" or "optimizer" while the script is in one of those.
        self._inside: str | None = None
        self._fetch: Fetch | None = None
        self._has_trained = False
        self._between_epochs = False
        self._batches_in_step = 0

    def loader_made(self, arguments: tuple[Any, ...], _keywords: Any) -> None:
        self.workers.loader_made(arguments[0])

    def length_asked(self, arguments: tuple[Any, ...], _keywords: Any) -> Any:
        return arguments[0]

    def length_told(self, loader: Any, length: Any, _error: BaseException | None) -> None:
        self._passes.length_told(loader, length)

    def pass_starting(self, arguments: tuple[Any, ...], _keywords: Any) -> Fetch | None:
        if not self._is_at_top():
            self._note_round_of_endless_loader(arguments[0])
            return None
        begun = self._passes.begin(arguments[0])
        is_second = self._is_batch_waiting() and self._passes.may_accompany(begun)
        is_second |= self._passes.is_known_as_second(begun)
        if not is_second:
            self._sampling.fetch_starting()
            if begun is not self._passes.training:
                self._leave_training_pass()
        return self._begin_fetch(begun, is_second)

    def pass_started(self, fetch: Fetch, iterator: Any, error: BaseException | None) -> Any:
        """A subclass's own __iter__ may return any iterator. Returns a stand-in for one that cannot be watched."""
        self._end_fetch()  # starting workers is a wait for data too
        kind = type(iterator)
        method = getattr(kind, "__next__", None)
        if error is not None or method is None:
            return None
        if type(method) is types.FunctionType and kind.__weakrefoffset__:
            hooks.wrap_own(kind, "__next__", "fetch_starting", "fetch_ended")
            self._passes.add(iterator, fetch.current)
            return None
        if kind.__module__ not in ("builtins", "itertools"):  # the script may use more of it than __next__
            return None
        is_generator = kind is types.GeneratorType
        handle = functools.partial(iterator.send if is_generator else iterator.__next__)
        self._passes.add(handle, fetch.current)
        advance = hooks.watched(functools.partial.__call__, "fetch_starting", "fetch_ended")
        if is_generator:
            return hooks.generator_for(iterator, functools.partial(advance, handle))
        return map(advance, itertools.repeat(handle))

    def fetch_starting(self, arguments: tuple[Any, ...], _keywords: Any) -> Fetch | None:
        current = self._passes.of(arguments[0]) if self._is_at_top() else None
        outer = current or (self._fetch and self._fetch.current)
        if outer and not outer.batches and (not self._has_trained or self._passes.is_training_loader(outer)):
            self.workers.follow(arguments[0])
        if not current:
            return None
        if not current.batches:
            current.loop, current.calls_before = loaders.running_loop(), self.forward_start.calls
        is_second = self._is_batch_waiting() and self._passes.accompanies(current)
        is_second |= self._passes.is_known_as_second(current)
        if is_second and current.loop:
            current.lead = self._passes.latest
        elif (
            current.lead and current.lead.exhausted
        ):  # itertools.cycle() repeats that one, so this carries the epoch on
            current.number, current.lead = current.lead.number, None
        if not is_second:
            self._sampling.fetch_starting()
            if self._passes.is_training_loader(current):
                self._resume_training()
            elif not current.batches:
                self._leave_training_pass()
        return self._begin_fetch(current, is_second)

    def fetch_ended(self, fetch: Fetch, batch: Any, error: BaseException | None) -> None:
        self._end_fetch()
        current, iteration = fetch.current, self._iterations.current
        current.batches += error is None
        current.exhausted |= isinstance(error, StopIteration)
        if error is None:
            self.batch_given(batch, not fetch.is_second)
        if fetch.is_second:
            if current.lead and error is None:
                iteration.samples = max(iteration.samples, loaders.size_of(batch, current.batch_size)[0])
            return
        iteration.fetches += 1
        self._passes.note_fetch(current)
        if error is None:
            self._batches_in_step += 1
            iteration.batches += 1
            iteration.samples, iteration.elements = loaders.size_of(batch, current.batch_size)
            if (
                current.batches > 1
                and iteration.samples < (current.batch_size or 0)
                and current is self._passes.training
            ):
                self._sampling.short_batch_fetched(iteration.samples)
        elif current.exhausted:
            self._iterations.end()
            if current is self._passes.training:
                self._leave_training_pass()

    def batch_given(self, batch: Any, is_first: bool) -> None:
        raise NotImplementedError

    def epoch_marked(self) -> None:
        if self._is_at_top():
            self._iterations.charge(iterations.OTHER)
            self._iterations.current.flags |= iterations.ENDS_EPOCH
            self._iterations.end()

    def _note_round_of_endless_loader(self, loader: Any) -> None:
        """A subclass's own __iter__ may go over the data again and again. Each round is a pass."""
        fetch = self._fetch if threading.get_ident() == self._thread else None
        if fetch and not fetch.is_second and fetch.current.loader() is loader and fetch.current.batches > 1:
            self._passes.renumber(fetch.current)
            self._iterations.pass_number = fetch.current.number

    def _is_batch_waiting(self) -> bool:
        return bool(self._iterations.current.batches) and not self._iterations.current.backwards

    def _begin_fetch(self, current: Pass, is_second: bool) -> Fetch:
        iteration = self._iterations.current
        if not (self._has_trained or self.inference.has_begun or iteration.fetches):
            self._iterations.restart()  # the script's setting up
        self._iterations.charge(iterations.FORWARD if is_second and self._is_batch_waiting() else iterations.OTHER)
        if is_second:
            self._sampling.set_phase(None)
        else:
            if iteration.fetches or iteration.backwards or current is not self._passes.latest:
                self._iterations.end()
            self._passes.latest = current
            self._iterations.pass_number = current.number
        self._inside, self._fetch = "data", Fetch(current, is_second)
        return self._fetch

    def _end_fetch(self) -> None:
        self._inside = self._fetch = None
        self._iterations.charge(iterations.DATA)
        self._sampling.set_phase("forward")

    def _note_training_pass(self) -> None:
        self._passes.note_trained(self.forward_start.calls)
        self._iterations.pass_number = self._passes.training.number if self._passes.training else 0

    def _leave_training_pass(self) -> None:
        if self._has_trained and not self._between_epochs:
            self._between_epochs = True
            self._sampling.epoch_ended()

    def _resume_training(self) -> None:
        if self._between_epochs:
            self._between_epochs = False
            self._sampling.training_resumed()

    def _is_at_top(self) -> bool:
        """On the thread that trains, and not in a loader inside a loader."""
        return self._inside is None and threading.get_ident() == self._thread and get_worker_info() is None
