"""Replaces parts of PyTorch and of libraries, so that they can be put back in a process that is the user's."""

from __future__ import annotations

import contextlib
from collections.abc import MutableMapping
from typing import Any

_undoing = contextlib.ExitStack()


def replace(owner: Any, name: str, value: Any) -> None:
    if hasattr(owner, name):
        _undoing.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def replace_item(table: MutableMapping[str, Any], key: str, value: Any) -> None:
    if key in table:
        _undoing.callback(table.__setitem__, key, table[key])
    else:
        _undoing.callback(table.pop, key, None)
    table[key] = value


def undo() -> None:
    _undoing.close()
