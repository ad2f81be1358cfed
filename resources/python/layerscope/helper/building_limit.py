"""Stops code that would go on building layers without end."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from torch.nn.modules.module import register_module_module_registration_hook

from .channel import Problem

# Llama 405B has 1,600, and the largest config that is accepted has about 30,000.
MOST_MODULES = 50_000


class TooManyLayers(Problem):
    def __init__(self) -> None:
        super().__init__(f"It has more than {MOST_MODULES:,} modules, which is the limit. Check its number of layers.")


@contextlib.contextmanager
def bounded() -> Iterator[None]:
    added = itertools.count(1)

    def count(*_: Any) -> None:
        if next(added) > MOST_MODULES:
            raise TooManyLayers

    with register_module_module_registration_hook(count):
        yield
