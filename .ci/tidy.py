"""Runs clang-tidy on every source file of a build: tidy.py BUILD_DIR CACHE_DIR

A file that includes LibTorch or Qt takes clang-tidy up to a minute, so a pass is remembered under a hash of the
preprocessed source, the flags and the settings, and not repeated.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def portable_flags(command: str) -> list[str]:
    """The flags of a GCC command that clang needs, without the precompiled header, which it cannot read."""
    words = shlex.split(command)
    flags = []
    for previous, word in zip(words, words[1:], strict=False):
        if word.startswith(("-D", "-I", "-std=", "-isystem", "-fPIC", "-fPIE")) or previous == "-isystem":
            flags.append(word)
    return flags


def check(entry: dict[str, str], settings: bytes, cache: Path) -> str:
    """Returns clang-tidy's complaints, or an empty string."""
    file, flags = entry["file"], portable_flags(entry["command"])
    source = subprocess.run(["c++", "-E", "-C", *flags, file], capture_output=True, check=False).stdout
    # Without the checkout's own path, so that another clone finds the same passes.
    content = (settings + " ".join(flags).encode() + source).replace(bytes(ROOT), b"")
    passed = cache / hashlib.sha256(content).hexdigest()
    if passed.exists():
        return ""
    command = ["clang-tidy", "--quiet", f"--header-filter={ROOT}/(app|core|tests|ui)/", file, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        return result.stdout or result.stderr or f"clang-tidy failed on {file}\n"
    passed.touch()
    return ""


def main() -> int:
    build, cache = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    settings = (ROOT / ".clang-tidy").read_bytes() + subprocess.check_output(["clang-tidy", "--version"])
    everything = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for entry in everything if not Path(entry["file"]).is_relative_to(build)]
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for complaints in pool.map(lambda entry: check(entry, settings, cache), entries):
            print(complaints, end="", flush=True)
            failures += bool(complaints)
    print(f"clang-tidy: {len(entries)} files, {failures} with complaints")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
