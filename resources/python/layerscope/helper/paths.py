"""Gives each module of a built model the path that it has in the checkpoint, unless its library renames it."""

from __future__ import annotations

import os

from .built import Built


def saved_path(path: list[str], owners: list[tuple[list[str], list[str]]]) -> list[str]:
    """`owners` are the modules with weights at or below `path`, each with its own path and its saved one."""
    guesses = set()
    for own, saved in owners:
        rest = own[len(path) :]
        kept = len(saved) - len(rest)
        guesses.add(tuple(saved[:kept]) if kept >= 0 and saved[kept:] == rest else None)
    if len(guesses) == 1 and (only := guesses.pop()) is not None:
        return list(only)
    return list(os.path.commonprefix([saved if own == path else saved[:-1] for own, saved in owners]))


def path_for(graph_path: str, paths: dict[str, str]) -> str:
    """The checkpoint's path for a layer or weight, given what checkpoint_paths() returned."""
    known = graph_path
    while known and known not in paths:
        known = known.rpartition(".")[0]
    return ".".join(filter(None, [paths[known], graph_path[len(known) + 1 :]])) if known else graph_path


def checkpoint_paths(built: Built) -> dict[str, str]:
    """Maps module paths in the wrapped model's graph to checkpoint paths. An unlisted module follows its parent."""
    if built.has_live_paths:  # only a wrapper's prefix is kept
        prefixes = {saved[: -len(name)] if saved.endswith(name) else "" for name, saved in built.names.items()}
        return {"model": prefixes.pop().rstrip(".") if len(prefixes) == 1 else ""}
    owners: dict[str, list[tuple[list[str], list[str]]]] = {}
    for name, saved in built.names.items():
        own = name.split(".")[:-1]
        for depth in range(len(own) + 1):
            owners.setdefault(".".join(own[:depth]), []).append((own, saved.split(".")[:-1]))
    paths = {"model": ""}
    for path, below in owners.items():
        parts = path.split(".") if path else []
        paths[".".join(["model", *parts])] = ".".join(saved_path(parts, below))
    return paths
