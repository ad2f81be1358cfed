"""Checks the collector on a device, beside the same script without it: collector.py DEVICE OUT_DIR

It prints pass or fail for what needs no analysis. The recording and the script's own figures go to OUT_DIR, and
tests/app/test_recorded_accelerator.cpp sets them against each other once they are in tests/data/gpu.
"""

import base64
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
SCRIPT = TESTS / "scripts/on_accelerator.py"
PATH = os.pathsep.join(filter(None, [str(TESTS.parent / "resources/python"), os.environ.get("PYTHONPATH")]))
ENVIRONMENT = {**os.environ, "PYTHONPATH": PATH, "PYTHONDONTWRITEBYTECODE": "1"}


def run(device, *options, recording=None):
    prefix = ["-m", "layerscope", "record", "-o", recording] if recording else []
    done = subprocess.run([sys.executable, *prefix, SCRIPT, device, *options], env=ENVIRONMENT, capture_output=True)
    return done.returncode, done.stdout, done.stderr


def lines_of(recording, kind):
    return [line[kind] for line in map(json.loads, filter(None, recording.read_text().splitlines())) if kind in line]


def checks(device, recording):
    plain = run(device, "--leak", "--read-loss")
    yield "the script runs", plain[0] == 0
    yield (
        "its output and memory statistics are unchanged",
        run(device, "--leak", "--read-loss", recording=recording) == plain,
    )
    Path(f"{recording}.truth.json").write_bytes(plain[1])
    yield "the collector had no trouble", not lines_of(recording, "fault") + lines_of(recording, "note")
    yield (
        "the device has answered for every step",
        sum(late[-1] is not None for late in lines_of(recording, "late")) == 36,
    )
    samples = lines_of(recording, "sample")
    yield "four steps were sampled", len(samples) == 4
    timings = json.loads(zlib.decompress(base64.b64decode(samples[-1]["timings"]["zlib"])))["timings"]
    products = [each for each in timings["operators"] if each["name"] in ("aten::linear", "aten::mm")]
    yield "every product has a time", len(products) == 6 and all(statistics.median(each["ms"]) > 0 for each in products)
    yield "on a GPU those are times of kernels", samples[-1]["kernel_times"] == device.startswith("cuda")

    with tempfile.TemporaryDirectory() as folder:
        failed = Path(folder, "failed.lsrec")
        run(device, "--greedy", recording=failed)
        places = [(each["phase"], each["layer"]) for each in lines_of(failed, "out_of_memory")]
        yield "running out of memory is placed", places[-1:] == [("backward", "2")]


def main():
    device, out = sys.argv[1], Path(sys.argv[2])
    recording = out / (re.sub(r"\W+", "-", device) + "-script.lsrec")
    recording.unlink(missing_ok=True)
    passed = True
    for what, holds in checks(device, recording):
        print(f"{'pass' if holds else 'FAIL'}  collector: {what}", flush=True)
        passed &= holds
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
