"""Finds Layerscope's programs, and runs the command line for a call from Python."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator

from . import __version__
from .errors import Error
from .progress import ProgressBar

LIMIT_PASSED = 3
# The path of a socket has at most 107 bytes.
LONGEST_TEMPORARY_FOLDER = 70


def find(program: str) -> str:
    """In the wheel layerscope-app, beside this package if it is part of a build or a checkout, or on the path."""
    package = os.path.dirname(os.path.abspath(__file__))
    app = importlib.util.find_spec("layerscope_app")
    folders = [os.path.join(each, "bin") for each in (app and app.submodule_search_locations) or ()]
    if package.endswith("/share/layerscope/python/layerscope"):
        folders.append(os.path.join(package, "../../../../bin"))
    if package.endswith("/resources/python/layerscope"):
        folders.append(os.path.join(package, "../../../build/bin"))
    found = shutil.which(program, path=os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)]))
    if not found:
        raise Error(
            f"This call needs the program {program}, which is not installed. Install it with "
            f'`{os.path.basename(sys.executable)} -m pip install "layerscope[app]"`, or put it on the path. '
            "layerscope.record() works without it."
        )
    return os.path.normpath(found)


def environment() -> dict[str, str]:
    return {"LAYERSCOPE_PYTHON": sys.executable, **os.environ}


@contextlib.contextmanager
def private_folder() -> Iterator[str]:
    is_short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_TEMPORARY_FOLDER
    with tempfile.TemporaryDirectory(prefix="layerscope-", dir=None if is_short else "/tmp") as folder:
        yield folder


def with_keywords(message: str) -> str:
    """A message of the command line's, with --lora-targets as lora_targets=."""
    message = re.sub(r"\s*Run with --help for .*", "", message)
    return re.sub(r"(?<![\w-])--([a-z][a-z0-9-]*)=?", lambda flag: flag[1].replace("-", "_") + "=", message)


@dataclasses.dataclass
class Outcome:
    status: int
    output: str
    # What it has said beside its output.
    lines: list[str]

    @property
    def has_failed(self) -> bool:
        return self.status not in (0, LIMIT_PASSED)

    def notes(self) -> list[str]:
        return [with_keywords(line) for line in self.lines if line.startswith("Note: ")]

    def error(self) -> str:
        said = " ".join(line.removeprefix("Error: ") for line in self.lines if not line.startswith("Note: "))
        text = with_keywords(said) or f"layerscope-cli ended with status {self.status}."
        version = run(["--version"]).output.strip() if self.status >= 0 else __version__
        if version != __version__:
            text += f" This package is version {__version__}, and {find('layerscope-cli')} {version}. Install the same."
        return text


def read_messages(descriptor: int, lines: list[str]) -> None:
    """In a thread, since the main one may be running the model."""
    rest = b""
    with contextlib.closing(ProgressBar(sys.__stderr__)) as bar:
        while True:
            if select.select([descriptor], [], [], bar.INTERVAL)[0]:
                if not (data := os.read(descriptor, 1 << 16)):
                    return
                *whole, rest = (rest + data).split(b"\n")
                for line in (each.decode(errors="replace") for each in whole):
                    if progress := re.match(r"Progress: (\d+) (\d+) (.*)", line):
                        bar.update(progress[3], int(progress[1]), int(progress[2]))
                    else:
                        lines.append(line)
            bar.draw()


def run(arguments: list[str], converse: Callable[[socket.socket], None] | None = None) -> Outcome:
    """Runs layerscope-cli. `converse` is called whenever that needs the Python which has the live modules."""
    command = [find("layerscope-cli"), *arguments]
    variables = {**environment(), "LAYERSCOPE_PROGRESS_LINES": "1"}
    with contextlib.ExitStack() as stack:
        servers = []
        if converse:
            folder = stack.enter_context(private_folder())
            servers.append(stack.enter_context(socket.socket(socket.AF_UNIX)))
            servers[0].bind(folder + "/lender")
            servers[0].listen()
            variables["LAYERSCOPE_LENDER"] = folder + "/lender"
        # In a session of its own, so that Ctrl+C comes here first.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=variables,
            start_new_session=bool(converse),
        )
        stack.enter_context(process)
        assert process.stdout and process.stderr
        output, lines = bytearray(), list[str]()
        reader = threading.Thread(target=read_messages, args=(process.stderr.fileno(), lines), daemon=True)
        reader.start()
        stack.callback(reader.join)
        try:
            while True:
                if process.stdout in select.select([process.stdout, *servers], [], [])[0]:
                    if not (data := os.read(process.stdout.fileno(), 1 << 20)):
                        break
                    output += data
                elif converse:
                    with servers[0].accept()[0] as connection:
                        connection.settimeout(None)
                        converse(connection)
        except BaseException:
            process.terminate()
            raise
    return Outcome(process.returncode, output.decode(errors="replace"), lines)


def open_window(files: list[str]) -> None:
    """The window outlives this process. It says at once if it has no display."""
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            [find("layerscope"), "--", *files],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=said,
            env=environment(),
            start_new_session=True,
        )
        waiting = threading.Thread(target=process.wait, daemon=True)
        waiting.start()
        waiting.join(0.7)
        if process.returncode:
            said.seek(0)
            cause = said.read().decode(errors="replace").strip().partition(" layerscope-cli")[0]
            raise Error(f"The window did not open. {cause} Use save('run.lsrun'), and open that file on a desktop.")
