"""Checks values on a device, tunes a model there, and prints pass or fail: values.py GPU_ENGINE_REQUEST DEVICE"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
# Each with the layer to blame and to keep, or "" where the values must hold.
CASES = [
    ("healthy.pt2", {}, ""),
    ("healthy.script.pt", {"dtype": "float16"}, ""),
    ("absorbed.pt2", {"dtype": "float16"}, "blocks.2.norm"),
    ("too_large.pt2", {"autocast": "fp16"}, "blocks.3.down"),
]


def verdict(judge_program, file, settings):
    """The engine and the program that judges it talk to each other."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    judge = subprocess.Popen([judge_program], stderr=subprocess.PIPE, **pipes)
    print(
        json.dumps({"file": str(file), "settings": {"task": {"verify": {}}, **settings}}), file=judge.stdin, flush=True
    )
    engine = [sys.executable, "-B", TESTS.parent / "resources/python/run_engine.py"]
    subprocess.run(engine, stdin=judge.stdout, stdout=judge.stdin, timeout=300)
    judge.stdin.close()
    said = judge.stderr.read().strip()
    return json.loads(said) if judge.wait() == 0 else {"failure": said}


def main(judge_program, device):
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-B", TESTS / "values/make_files.py", folder, "graphs"], check=True)
        for name, settings, culprit in CASES:
            said = verdict(judge_program, Path(folder, name), {"device": device, **settings})
            expected = {"same": not culprit, "culprit": culprit, "keep": [culprit] if culprit else []}
            is_right = all(said.get(key) == each for key, each in expected.items())
            failures += not is_right
            print(f"{'pass' if is_right else 'FAIL'}  values: {name} {settings}: {said}")
        subprocess.run([sys.executable, "-B", TESTS / "tuning/make_files.py", folder], check=True)
        # On a CPU there is then no time to compile.
        task = {"tune": {"seconds": 16 if device == "cpu" else 150, "tolerance": 0.1}}
        said = verdict(judge_program, Path(folder, "mixed.pt2"), {"device": device, "task": task})
        for trial in said.get("trials", [{"skipped": False, "holds": False, **said}]):
            is_right = trial["skipped"] or trial["holds"]
            failures += not is_right
            print(f"{'skip' if trial['skipped'] else 'pass' if is_right else 'FAIL'}  tuning: {trial}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
