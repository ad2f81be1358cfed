"""Puts what the profiler saw in order, and gives each operator its layer and phase."""

from __future__ import annotations

import bisect
import collections
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import Any

from .declarations import schemas_of
from .hooks import C
from .profilers import Profile
from .tracer import Line

MARK = "layerscope#"
# The operator with which the Python engine leaves marks from inside TorchScript.
SCRIPT_MARKER = "layerscope::mark"
NO_CALL = -1
COMPILED_REGION = "compiled region"
# What torch.compile's generated code runs inside.
COMPILED_SPANS = ("CompiledFunction", "## Call CompiledFxGraph")
# The profiler's own operators, and those of DDP and FSDP, are no work of the model.
NOT_OF_MODEL = ("profiler::", "c10d::", "_c10d_functional::", "fsdp::")


@dataclasses.dataclass
class Mark:
    """Where the script is from one moment on. Its place in the list of marks is the name of a span."""

    # Autograd's next sequence number. A node of the backward pass has the number that was next when it was made.
    sequence: int
    call: int
    # None for what is no part of the step: the loader, validation, and our own work.
    phase: str | None
    line: Line | None = None
    # The roles that blocks of memory are seen to have by now, and the older blocks that have been freed, by address.
    roles: dict[int, str] = dataclasses.field(default_factory=dict)
    freed: list[int] = dataclasses.field(default_factory=list)


class Span:
    """One of the profiler's events, with those inside it."""

    __slots__ = ("children", "forward_thread", "is_allocation", "name", "operator", "order", "sequence", "source")

    def __init__(self, event: Any, forward_threads: dict[int, int]) -> None:
        """`forward_threads` has the nodes of the backward pass, by their correlation ids."""
        kind, kinds = event.tag, C._profiler._EventType
        self.source = event
        self.name, self.operator = names_of(event.name)
        self.order: int = event.start_time_ns
        self.children = [Span(child, forward_threads) for child in event.children]
        self.is_allocation = kind == kinds.Allocation
        # Of a node of the backward pass: the thread that made it, and its number there.
        is_node = kind == kinds.TorchOp and event.correlation_id in forward_threads
        self.forward_thread = forward_threads[event.correlation_id] if is_node else 0
        self.sequence: int | None = event.extra_fields.sequence_number if is_node else None

    def descendants(self) -> Iterator[Span]:
        for child in self.children:
            yield child
            yield from child.descendants()


@functools.lru_cache(maxsize=4096)
def names_of(name: str) -> tuple[str, str | None]:
    """The name of an event, so that all its namesakes share one text, and that of its operator if it is one."""
    if name.startswith(COMPILED_SPANS):
        return name, COMPILED_REGION
    return name, name if schemas_of(name) and name != SCRIPT_MARKER else None


@dataclasses.dataclass
class Placed:
    """An outermost operator, an allocation outside any, or a mark."""

    span: Span
    mark: Mark
    call: int


def is_in_step(placed: Placed) -> bool:
    return bool(placed.mark.phase and placed.span.operator)


def landmarks(spans: Iterable[Span]) -> Iterator[tuple[Span, bool]]:
    """Each with whether it stands for the start of a node of the backward pass. A compiled region is both."""
    for span in spans:
        if span.sequence is not None:
            yield span, True
        if span.is_allocation or span.name.startswith(MARK) or span.operator:
            yield span, False
        else:
            yield from landmarks(span.children)


def place(roots: Iterable[Span], marks: list[Mark]) -> Iterator[Placed]:
    """In order of time, over all threads: on an accelerator the backward pass has a thread of its own."""
    # Each thread numbers its nodes apart. For each, the number and the call at each of its marks in a forward pass.
    forward: dict[int, tuple[list[int], list[int]]] = collections.defaultdict(lambda: ([], []))
    mark, marked_thread = Mark(0, NO_CALL, None), 0
    call = NO_CALL
    for span, starts_node in sorted(landmarks(roots), key=lambda each: each[0].order):
        if starts_node and span.sequence is not None:
            starts, calls = forward[span.forward_thread]
            # A node that is newer than its backward pass was made by checkpointing, inside the node before it.
            is_older = span.sequence < mark.sequence or span.forward_thread != marked_thread
            if mark.phase == "backward" and starts and starts[0] <= span.sequence and is_older:
                call = calls[bisect.bisect_right(starts, span.sequence) - 1]
            continue
        if span.name.startswith(MARK):
            mark, marked_thread = marks[int(span.name[len(MARK) :])], span.source.start_tid
            call = mark.call
            if mark.phase == "forward":
                forward[marked_thread][0].append(mark.sequence)
                forward[marked_thread][1].append(call)
        if not span.name.startswith("profiler::"):
            yield Placed(span, mark, NO_CALL if span.name.startswith(NOT_OF_MODEL) else call)


def profiler_spans(profile: Profile) -> list[Span]:
    backward = int(C._profiler.RecordScope.BACKWARD_FUNCTION)
    threads = {each.correlation_id(): each.fwd_thread_id() for each in profile.events if each.scope() == backward}
    return [Span(event, threads) for event in profile.roots()]


def without_unseen_threads(roots: list[Span]) -> list[Span]:
    """Leaves out the nodes of the backward pass whose forward pass ran on a thread that the profiler did not see."""
    seen = {root.source.start_tid for root in roots}

    def is_of_unseen_thread(span: Span) -> bool:
        return span.sequence is not None and span.sequence >= 0 and span.forward_thread not in seen

    return [root for root in roots if not any(map(is_of_unseen_thread, (root, *root.children[:1])))]
