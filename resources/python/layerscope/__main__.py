"""The command `python -m layerscope record`, for a machine that has no Layerscope."""

from __future__ import annotations

import argparse
import os
import sys

from . import __version__
from .collector import journal, secrets, startup


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m layerscope", description="Records PyTorch training.")
    parser.add_argument("--version", action="version", version=__version__)
    record = parser.add_subparsers(required=True, metavar="record").add_parser(
        "record",
        help="run a script or a command, and record its training",
        usage="%(prog)s [-o FILE] [--no-sampling] [--watch-values] (SCRIPT.py [ARGUMENT...] | -- COMMAND...)",
        epilog="Open the file in Layerscope, during the training or after it.",
    )
    record.add_argument("-o", "--output", metavar="FILE", help="append to this file; default: NAME-DATE.lsrec")
    record.add_argument("--no-sampling", action="store_true", help="profile no step, so the layers get no costs")
    record.add_argument("--watch-values", action="store_true", help="slower: name the operator that makes a NaN")
    record.add_argument("command", nargs=argparse.REMAINDER, help="a script, or a command such as torchrun")
    options = parser.parse_args(arguments)
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        record.error("name a script or a command")
    return options


def main() -> None:
    options = parse(sys.argv[1:])
    command: list[str] = options.command
    masked = secrets.masked_command(command)
    script = next((word for word in masked if word.endswith(".py")), masked[0])
    path = os.path.abspath(options.output or journal.new_name(script))
    if options.no_sampling:
        os.environ["LAYERSCOPE_SAMPLING"] = "0"
    if options.watch_values:
        os.environ["LAYERSCOPE_WATCH_VALUES"] = "1"
    if journal.add_launch(path, command):
        os.environ.update(startup.environment_for(path))
        if not options.output:
            journal.say(f"Recording to {os.path.basename(path)}.")
    if command[0].endswith(".py"):
        command = [sys.executable, *command]
    try:
        # The command takes this process's place, and with it the terminal, the signals and the exit status.
        os.execvp(command[0], command)
    except OSError as error:
        journal.say(f"Cannot start {secrets.masked_text(command[0])}: {error.strerror}.")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main()
