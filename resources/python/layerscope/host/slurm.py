"""Puts a command under srun, with a name of its own by which it can be found, signalled and cancelled."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess

from .link import Refusal
from .pythons import find_program


class Job:
    """Under --jobid it is only a step in an allocation of the user's, which has to outlive it."""

    def __init__(self, options: str, name: str = "") -> None:
        srun = find_program("srun")
        if not srun:
            raise Refusal("has no srun on its PATH. Leave the Slurm options out, or name the cluster's login node.")
        try:
            self._options = shlex.split(options)  # they never reach a shell
        except ValueError as error:
            raise Refusal(f"cannot be given the Slurm options '{options}': {error}.") from None
        self._folder = os.path.dirname(srun)
        self.name = name or f"layerscope-{os.urandom(6).hex()}"
        is_named = any(option.startswith("--jobi") for option in self._options)  # srun takes abbreviations
        self._is_step = is_named or "SLURM_JOB_ID" in os.environ or "SLURM_JOBID" in os.environ

    def command(self, own_options: list[str], words: list[str]) -> list[str]:
        return [f"{self._folder}/srun", *self._options, f"--job-name={self.name}", *own_options, *words]

    def send_signal(self, number: int) -> bool:
        """Returns whether it has started. srun itself would answer most signals by killing its tasks."""
        steps = self._steps()
        if steps:
            self._ask("scancel", f"--signal={number}", *steps)
        return bool(steps)

    def cancel(self) -> None:
        """Ending srun is not enough: it may have been killed."""
        if not self._is_step:
            self._ask("scancel", f"--name={self.name}", f"--user={os.getuid()}")
        elif steps := self._steps():
            self._ask("scancel", *steps)

    def status(self) -> str:
        """In words, while it waits."""
        if self._is_step:
            return "Waiting for room in your Slurm allocation"
        answer = self._ask("squeue", "--noheader", f"--name={self.name}", "--format=%i|%T|%r")
        number, state, reason = (answer.strip().split("|") + ["", ""])[:3]
        if state != "PENDING":
            return f"Starting Slurm job {number}" if number else "Queued in Slurm"
        return f"Queued as Slurm job {number}" + ("" if reason == "None" else f" ({reason})")

    def _steps(self) -> list[str]:
        """As JOB.STEP. squeue does not filter steps by name."""
        lines = self._ask("squeue", "--noheader", "--steps", f"--user={os.getuid()}", "--format=%i|%j").splitlines()
        return [step for step, _, name in (line.partition("|") for line in lines) if name == self.name and "." in step]

    def _ask(self, program: str, *arguments: str) -> str:
        # The user's own defaults for these two could hide our job, or name another.
        plain = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            command = [f"{self._folder}/{program}", *arguments]
            return subprocess.check_output(command, stdin=subprocess.DEVNULL, env=plain, errors="replace", timeout=20)
        return ""
