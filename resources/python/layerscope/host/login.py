"""Takes on the environment of a login shell, since the shell that ssh starts for a command reads no profile."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import subprocess
import sys
import threading

LONGEST_SECONDS = 20
MARK = "layerscope-environment "
# These describe the shell that was asked.
OF_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_")


def login_environment() -> dict[str, str] | None:
    """None if the shell does not answer. A profile may print anything, and leave jobs that hold its output open."""
    code = f"import json, os; print(); print({json.dumps(MARK)} + json.dumps(dict(os.environ)))"
    pipe = subprocess.PIPE
    command = [os.environ.get("SHELL") or "sh", "-l"]
    answers: list[dict[str, str]] = []

    def listen(shell: subprocess.Popen[bytes]) -> None:
        assert shell.stdin and shell.stdout
        with contextlib.suppress(OSError, ValueError, StopIteration):
            with shell.stdin as commands:
                commands.write(os.fsencode(f"exec {shlex.quote(sys.executable)} -I -S -c {shlex.quote(code)}\n"))
            answers.append(json.loads(next(it for it in shell.stdout if it.startswith(MARK.encode()))[len(MARK) :]))

    with contextlib.suppress(OSError):
        shell = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)
        listening = threading.Thread(target=listen, args=(shell,), daemon=True)
        listening.start()
        listening.join(LONGEST_SECONDS)
        shell.kill()
        shell.wait()
    return answers[0] if answers else None


def adopt_login_environment() -> None:
    """With all that `module load` or `conda activate` has set. Call it before any other thread reads a variable."""
    login = login_environment()
    if login is None:
        print("The login shell gave no environment, so its profile is not used.", file=sys.stderr)
        return
    folders = f"{login.get('PATH', '')}:{os.environ.get('PATH', '')}".split(":")
    login["PATH"] = ":".join(dict.fromkeys(folder for folder in folders if folder.startswith("/")))
    for name in set(os.environ).difference(login, OF_THE_SHELL):
        del os.environ[name]
    os.environ.update({name: value for name, value in login.items() if name not in OF_THE_SHELL})
