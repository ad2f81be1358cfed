"""Finds the host's Pythons, and asks each what it has."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import glob
import json
import os
import shutil
import subprocess
from typing import Any

from .link import Call

MOST_PYTHONS = 40
PREFIXES = (
    *("~/.venv", "~/venv", "~/env", "~/*/.venv", "~/*/venv", "~/.venvs/*", "~/venvs/*", "~/.virtualenvs/*"),
    *("~/*conda*", "~/*forge*", "~/*conda*/envs/*", "~/*forge*/envs/*", "~/.conda/envs/*", "~/micromamba/envs/*"),
    *("~/.pyenv/versions/*", "/opt/*conda*", "/opt/*conda*/envs/*", "/opt/venv", "~/.cache/layerscope/torch-*"),
)


def find_program(name: str) -> str | None:
    found = shutil.which(os.path.expanduser(name))
    return os.path.abspath(found) if found else None


def usual_paths() -> list[str]:
    prefixes = [os.environ.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    paths = [os.environ.get("LAYERSCOPE_PYTHON"), *(f"{prefix}/bin/python" for prefix in prefixes if prefix)]
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    paths += [shutil.which("python3", path=it) or shutil.which("python", path=it) for it in folders]
    prefixes = [each for pattern in PREFIXES for each in sorted(glob.glob(os.path.expanduser(pattern)))]
    with contextlib.suppress(OSError), open(os.path.expanduser("~/.conda/environments.txt"), errors="replace") as file:
        prefixes = file.read().splitlines() + prefixes
    paths += [f"{prefix}/bin/python" for prefix in prefixes]
    runnable = [path for path in paths if path and os.access(path, os.X_OK)]
    return list(dict.fromkeys(runnable))[:MOST_PYTHONS]


def probe(script: str, modules: list[str], python: str) -> dict[str, Any]:
    try:
        command = [python, script, *modules]
        asked = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False)
        return {**json.loads(asked.stdout.splitlines()[-1]), "path": python}
    except (OSError, subprocess.SubprocessError, IndexError, ValueError):
        return {"path": python}


def find_pythons(_call: Call, named: str, modules: list[str], code: str) -> dict[str, Any]:
    paths = [find_program(named) or named] if named else usual_paths()
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        return {"pythons": list(pool.map(functools.partial(probe, os.path.join(code, "probe.py"), modules), paths))}
