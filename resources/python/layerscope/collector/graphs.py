"""Looks at the script's autograd graphs without running any of its code."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

from .hooks import C
from .storages import is_a

# Whether the script has used saved_tensors_hooks, as activation checkpointing does.
saving_is_hooked = False
# No walk over graphs goes further than this.
MOST_NODES = 50_000


def next_sequence() -> int:
    """The number that this thread's next node will have."""
    return C._autograd._get_sequence_nr()  # type: ignore[no-any-return]


def node_of(tensor: torch.Tensor) -> Any:
    with C.DisableTorchFunction(), contextlib.suppress(RuntimeError):  # a view whose base has been changed
        return C.TensorBase.grad_fn.__get__(tensor)
    return None


def is_of_leaf(node: Any) -> bool:
    return type(node).__name__ == "AccumulateGrad"


def graph_of(tensor: torch.Tensor, seen: set[Any], oldest: int = 0) -> Iterator[Any]:
    """The nodes behind it that are not yet in `seen`, back to the sequence number `oldest`."""
    waiting = [node_of(tensor)]
    while waiting and len(seen) < MOST_NODES:
        node = waiting.pop()
        if node is not None and node not in seen and not is_of_leaf(node) and node._sequence_nr() >= oldest:
            seen.add(node)
            yield node
            waiting += [earlier for earlier, _ in node.next_functions]


@functools.cache
def saved_names(kind: type) -> list[str]:
    return [name for name in dir(kind) if name.startswith("_raw_saved_")]


def saved_by(node: Any) -> Iterator[torch.Tensor]:
    """What it still keeps for the backward pass."""
    kind: Any = type(node)
    for name in saved_names(kind):
        with contextlib.suppress(RuntimeError):  # the backward pass has freed it
            if hasattr(C._autograd.SavedTensor, "data"):
                saved = [each.data for each in as_tuple(getattr(node, name)) if each is not None]
            elif saving_is_hooked:  # an older PyTorch can only unpack it, which would run the hook
                saved = []
            else:
                saved = list(as_tuple(getattr(node, name[5:] if name == "_raw_saved_tensors" else name[4:])))
            yield from (each for each in saved if is_a(each, torch.Tensor))


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
