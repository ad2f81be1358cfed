"""Notes what the user's code looks at while it builds a model, so that the cache knows when its graph is stale."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import channel

# The shell changes these at every command.
VOLATILE_VARIABLES = {"_", "OLDPWD", "PWD", "SHLVL"}


class Dependencies:
    """Files that are read, paths that are tested, folders that are listed, and environment variables."""

    def __init__(self) -> None:
        self.seen: set[tuple[str, str]] = set()
        self.written: set[str] = set()
        self.watching = False

    def watch(self) -> None:
        """Hooks cannot be removed again, which suits a process that builds one model and ends."""
        self.watching = True
        sys.addaudithook(self.audit)
        plain_stat = os.stat
        environment: Any = type(os.environ)
        plain_lookup = environment.__getitem__

        def stat(path: Any, **options: Any) -> os.stat_result:
            self.note_path("presence", path)
            return plain_stat(path, **options)

        def lookup(variables: Any, name: Any) -> Any:
            if self.watching and os.fsdecode(name) not in VOLATILE_VARIABLES:
                self.seen.add(("variable", os.fsdecode(name)))
            return plain_lookup(variables, name)

        os.stat = stat  # type: ignore[assignment]  # os.path.exists and its kin have no audit event
        environment.__getitem__ = lookup

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            if arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self.written.add(os.path.abspath(os.fsdecode(arguments[0])))
            elif not arguments[2] & os.O_DIRECTORY:
                self.note_path("file", arguments[0])
        elif event in ("os.listdir", "os.scandir") and not is_searching_for_modules():
            self.note_path("listing", arguments[0] or ".")

    def note_path(self, kind: str, path: Any) -> None:
        if self.watching and isinstance(path, (str, bytes, os.PathLike)):
            self.seen.add((kind, os.path.abspath(os.fsdecode(path))))

    def note_arguments(self, values: list[str]) -> None:
        """Notes the files that arguments name, since compiled code such as h5py opens files without an audit event."""
        for value in values:
            if os.path.isfile(path := value.rpartition("=")[2].strip("'\"() ")):
                self.note_path("file", path)

    def report(self, cache: str) -> list[dict[str, str]]:
        """Lists the dependencies, except those that belong to Python, its packages, the system or the cache."""
        self.watching = False
        modules = (vars(each).get("__file__") for each in list(sys.modules.values()) if hasattr(each, "__dict__"))
        own = {("file", os.path.abspath(it)) for it in modules if isinstance(it, str) and channel.is_users_file(it)}
        foreign = ("/proc/", "/sys/", "/dev/", cache + "/", os.path.dirname(os.__file__) + "/")

        def is_the_users(path: str) -> bool:
            return "-packages" not in path and not (path + "/").startswith(foreign) and path not in self.written

        found = own | {(kind, name) for kind, name in self.seen if kind == "variable" or is_the_users(name)}
        return [{"kind": kind, "name": name} for kind, name in sorted(found)]


def is_searching_for_modules() -> bool:
    """Imports and the lookup of package versions list every folder on sys.path, whose other files do not matter."""
    return "importlib" in sys._getframe(2).f_code.co_filename
