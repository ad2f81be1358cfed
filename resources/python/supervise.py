"""Records a command, with no link to Layerscope: supervise.py RECORDING, with its spec on standard input.

It passes on every signal that it gets, keeps what the command prints, and writes how the command ended.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys

from layerscope.collector import journal, secrets, startup
from layerscope.host.slurm import Job

# These are for all that the command has started, as they are from a terminal. Any other would end a loader's workers.
ENDINGS = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)
# Those that cannot be caught, and those that our own faults, writes and children raise.
NOT_PASSED = ("SIGKILL", "SIGSTOP", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGCHLD", "SIGPIPE", "SIGXFSZ")
# SIGKILL cannot be passed on, so Layerscope sends this one for it. There is no terminal that could send it.
MEANS_KILL = signal.SIGTTOU
DRAIN_SECONDS = 5


def catch_signals() -> int:
    """Returns a pipe that gets the number of each. The command then starts with none of them ignored."""
    arrived, announce = os.pipe()
    os.set_blocking(announce, False)
    signal.set_wakeup_fd(announce)
    for number in signal.valid_signals() - {getattr(signal, name) for name in NOT_PASSED} | {signal.SIGCHLD}:
        signal.signal(number, lambda *_: None)
    return arrived


def output_to(path: str) -> subprocess.Popen[bytes]:
    """On a full disk a script's own write would fail, and end it. tee reads on, and outlives us if it must."""
    command = ["sh", "-c", """trap '' XFSZ; exec tee -a "$0" >/dev/null 2>&1""", path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def pass_on(number: int, command: subprocess.Popen[bytes], job: Job | None) -> None:
    with contextlib.suppress(OSError):
        if not job:
            (os.killpg if number in ENDINGS else os.kill)(command.pid, number)
        elif not job.send_signal(number) and number in ENDINGS:  # it is still queued
            command.send_signal(number)


def run(words: list[str], job: Job | None, outputs: list[subprocess.Popen[bytes]], arrived: int) -> int:
    """Returns its exit status, or minus its signal."""
    try:
        command = subprocess.Popen(
            # Without --disable-status, srun takes one interrupt for a question.
            job.command(["--disable-status"], words) if job else words,
            stdin=subprocess.DEVNULL,
            stdout=outputs[0].stdin,
            stderr=outputs[-1].stdin,
            start_new_session=True,
        )
    except OSError as error:
        assert outputs[-1].stdin
        outputs[-1].stdin.write(os.fsencode(f"Cannot start {secrets.masked_command(words)[0]}: {error.strerror}.\n"))
        return 127 if isinstance(error, FileNotFoundError) else 126
    while command.poll() is None:
        if (number := os.read(arrived, 1)[0]) != signal.SIGCHLD:
            pass_on(signal.SIGKILL if number == MEANS_KILL else number, command, job)
    if job and command.returncode != 0:
        job.cancel()
    return command.returncode


def main() -> None:
    recording, spec = sys.argv[1], json.load(sys.stdin)
    arrived = catch_signals()
    if not journal.add_launch(recording, spec["command"]):
        sys.exit(1)
    outputs = [output_to(recording + suffix) for suffix in ([".log", ".err"] if spec["errors_apart"] else [".log"])]
    os.environ.update(startup.environment_for(recording))  # a forecast ends whatever was started with these
    status = run(spec["command"], Job(*spec["job"]) if spec["job"] else None, outputs, arrived)
    for output in outputs:
        with contextlib.suppress(subprocess.TimeoutExpired):  # something that the command has left may print on
            output.communicate(timeout=DRAIN_SECONDS)
    with contextlib.suppress(OSError):
        journal.Journal(recording).write_line(
            json.dumps({"exit": {"status": max(status, 0), "signal": max(-status, 0)}})
        )


if __name__ == "__main__":
    main()
