"""Runs every case in the worker, in the Python engine and in plain PyTorch: record.py WORKER DEVICE OUT_DIR

It prints the path of the file that it writes. There each case is one line, {"case": ...}, with the worker's request and
what PyTorch says, followed by one engine's own lines. It judges nothing; replay.cpp does.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "fixtures"), str(TESTS.parent / "resources")]
warnings.simplefilter("ignore")


def lines_of(command, asked):
    try:
        done = subprocess.run(command, input=asked, capture_output=True, text=True, timeout=300)
    except subprocess.TimeoutExpired:
        return []
    sys.stderr.write(done.stderr)
    return [line for line in done.stdout.splitlines() if not line.startswith('{"progress"')]


def answers(worker, case):
    """The case and its lines, for each engine that is to run it."""
    request = json.dumps(case["request"]) + "\n"
    yield case, lines_of([worker], request)
    if case["in_python_too"]:
        asked = "\n".join(lines_of([Path(worker).with_name("gpu_engine_request")], request)) + "\n"
        engine = [sys.executable, "-B", TESTS.parent / "resources/python/run_engine.py"]
        yield {**case, "name": case["name"] + " in Python"}, lines_of(engine, asked)


def main():
    import torch
    from cases import ALL_CASES

    worker, device, out = sys.argv[1], torch.device(sys.argv[2]), Path(sys.argv[3])
    if device.type == "cuda" and not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} in {sys.executable} finds no GPU. For the CPU, give 'cpu'.")
    machine = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
    file = out / (re.sub(r"[^a-z0-9.]+", "-", f"{machine} torch {torch.__version__}".lower()) + ".jsonl.gz")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, gzip.open(file, "wt") as recordings:
        for cases in ALL_CASES:
            for case in cases(Path(folder), device):
                print(case["name"], file=sys.stderr, flush=True)
                for named, lines in answers(worker, case):
                    text = "\n".join([json.dumps({"case": named}), *lines]).replace(folder + "/", "")
                    print(text, file=recordings, flush=True)
    print(file)


if __name__ == "__main__":
    main()
