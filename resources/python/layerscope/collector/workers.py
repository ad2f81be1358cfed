"""Describes the loader that feeds training, and reads the memory of its workers."""

from __future__ import annotations

import contextlib
import sys
import time
import types
from typing import Any

from . import holders, reach, sources, tracer
from .gauges import value_in
from .storages import attributes_of, class_attribute, is_a

MOST_LOADERS = 256
# A Python container with so many items is worth a word if the workers' memory grows.
MANY_ITEMS = 10_000
# The kernel walks a process's pages to answer, so it is asked for no more than these shares of a core.
FIRST_SHARE, LATER_SHARE, FIRST_READINGS = 0.15, 0.01, 30
FIRST_PERIOD = 0.1


def datasets_in(loader: Any) -> list[Any]:
    """Its own, and those inside a Subset or a ConcatDataset."""
    found = [attributes_of(loader).get("dataset")]
    for each in found:
        own = attributes_of(each)
        inner = [own.get("dataset"), *(own["datasets"] if type(own.get("datasets")) is list else ())]
        found += [it for it in inner if it is not None and len(found) < 32]
    return found


def suspect_in(dataset: Any) -> dict[str, Any]:
    """The longest container that its methods read, or else one that they add to."""
    methods = [each for each in holders.methods_of(type(dataset)) if each[0] not in ("__init__", "__len__")]
    named = {f"self.{name}": value for name, value in attributes_of(dataset).items()}
    for base in class_attribute(type(dataset), "__mro__"):
        for method in class_attribute(base, "__dict__").values():
            if type(method) is types.FunctionType and tracer.is_users_file(method.__code__.co_filename):
                named.update({name: method.__globals__.get(name) for name in method.__code__.co_names})
    sized = [(base.__len__(value), name) for name, value in named.items() if (base := reach.base_of(value))]
    for items, name in sorted(sized, reverse=True):
        word = name.rpartition(".")[2]
        for _, file, lines in methods:
            adding = (
                (file, it) for it in lines if any(sources.adds_to(node, word) for node in sources.nodes_on((file, it)))
            )
            if line := sources.line_that_uses(word, file, lines) if items >= MANY_ITEMS else next(adding, None):
                return {
                    "holder": name,
                    "items": items * (items >= MANY_ITEMS),
                    "used": {"file": line[0], "line": line[1]},
                }
        if items >= MANY_ITEMS and name.startswith("self."):
            return {"holder": class_attribute(type(dataset), "__name__") + name[4:], "items": items}
    return {}


class Workers:
    def __init__(self) -> None:
        # The lines that made loaders, by the ids of the loaders and of their datasets.
        self._lines: dict[int, tracer.Line] = {}
        self._pids: list[int] = []
        self._due = self._started = 0.0
        self._readings = 0
        # The first worker's pid, their number and their private bytes. The collector's own thread sets it.
        self.reading: tuple[int, int, int] | None = None

    def loader_made(self, loader: Any) -> None:
        """A framework may make the loader anew, so the first line for its dataset counts then."""
        frame: types.FrameType | None = sys._getframe()
        while frame and (frame.f_code.co_filename.startswith(tracer.LIBRARIES) or frame.f_code.co_name == "__init__"):
            frame = frame.f_back
        if frame and (line := tracer.users_line(frame)):
            if len(self._lines) > MOST_LOADERS:
                self._lines.clear()
            first = self._lines.setdefault(id(attributes_of(loader).get("dataset")), line)
            self._lines[id(loader)] = line if tracer.is_users_file(frame.f_code.co_filename) else first

    def describe(self, loader: Any) -> dict[str, Any]:
        loader = attributes_of(loader).get("base_dataloader", loader)  # as Accelerate wraps it
        own = attributes_of(loader)
        file, line = self._lines.get(id(loader), ("", 0))
        workers = own["num_workers"] if type(own.get("num_workers")) is int else 0
        suspects = map(suspect_in, datasets_in(loader) if workers else ())
        suspect = max(suspects, key=lambda each: each.get("items", -1), default={})
        return {
            "file": file,
            "line": line,
            "workers": workers,
            "persistent": own.get("persistent_workers") is True,
            **suspect,
        }

    def follow(self, iterator: Any) -> None:
        processes: Any = attributes_of(iterator).get("_workers")
        if is_a(processes, list):
            pids = [attributes_of(attributes_of(each).get("_popen")).get("pid") for each in processes]
            if pids != self._pids and all(type(pid) is int for pid in pids):
                self._pids, self._started = pids, time.perf_counter()  # type: ignore[assignment]
                self._due = self._started

    def read(self) -> None:
        """The pages that a worker still shares with the script are not its own."""
        pids, start = self._pids, time.thread_time()
        if not pids or time.perf_counter() < self._due:
            return
        with contextlib.suppress(IndexError):  # one of them has ended
            sizes = [int(value_in(f"/proc/{pid}/smaps_rollup", "Private_Dirty").split()[0]) << 10 for pid in pids]
            self.reading = pids[0], len(pids), sum(sizes)
        self._readings += 1
        now, share = time.perf_counter(), FIRST_SHARE if self._readings < FIRST_READINGS else LATER_SHARE
        self._due = now + max(FIRST_PERIOD, (now - self._started) / 20, (time.thread_time() - start) / share)
