"""Runs each of hazard_scripts.py plainly and recorded, and prints pass or fail: hazards.py DEVICE"""

import base64
import json
import math
import os
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATH = os.pathsep.join(filter(None, [str(HERE.parents[1] / "resources/python"), os.environ.get("PYTHONPATH")]))
ENVIRONMENT = {**os.environ, "PYTHONPATH": PATH, "PYTHONDONTWRITEBYTECODE": "1"}
DEVICE = sys.argv[1]
ON_GPU = DEVICE.startswith("cuda")
# The places of these in a recording's iterations.
NUMBER, OPTIMIZER, LOSS = 1, 9, 15


def run(name, *prefix):
    """What the script has printed; None if it failed."""
    command = [sys.executable, *prefix, HERE / "hazard_scripts.py", name, DEVICE]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    sys.stderr.write(done.stderr[-2000:])
    return json.loads(done.stdout) if done.returncode == 0 and "Layerscope:" not in done.stderr else None


class Recorded:
    def __init__(self, name):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "run.lsrec")
            self.plain, self.said = run(name), run(name, "-m", "layerscope", "record", "-o", file)
            self.lines = [json.loads(line) for line in file.read_text().splitlines() if line]

    def all(self, kind):
        return [line[kind] for line in self.lines if kind in line]

    def part(self, key):
        """Of the last sample that has it."""
        packed = [each[key]["zlib"] for each in self.all("sample") if key in each]
        return json.loads(zlib.decompress(base64.b64decode(packed[-1])))[key] if packed else {}

    def is_right(self):
        """It printed the same as without the collector, and each of its steps is recorded with its loss."""
        if not self.said or not self.plain or self.said["losses"] != self.plain["losses"]:
            return False
        late = {each[NUMBER]: each[-1] for each in self.all("late")}
        losses = [
            late.get(iteration[NUMBER], iteration[LOSS]) for iteration in self.all("lap") if iteration[OPTIMIZER] >= 0
        ]
        pairs = list(zip(losses, self.said["losses"], strict=False))
        is_close = all(ours is not None and math.isclose(ours, theirs, abs_tol=1e-5) for ours, theirs in pairs)
        return len(losses) == len(self.said["losses"]) and is_close


def forked_workers():
    return "workers that collect garbage after a fork live", Recorded("forked_workers").is_right()


def graphs():
    # The second, fifth, sixth and seventh steps are sampled, so these captures fall on a sample or beside one.
    is_right = all(Recorded(f"graph:{warm_up}").is_right() for warm_up in ((1, 3, 5, 7, 9) if ON_GPU else (1, 5)))
    return "a CUDA graph is captured after any warm-up, and each replay is a step", is_right


def launches():
    recorded = Recorded("launches")
    slowing = recorded.said["slowing"] / recorded.plain["slowing"] if recorded.is_right() else math.inf
    return f"launches are as quick after sampling as before ({slowing:.2f})", slowing < (1.05 if ON_GPU else math.inf)


def profiler_calls():
    expected = {"cards": ["cuda:1"], "teardowns": ["0", "1", None]}
    return "the profiler names its card, and has CUPTI finalised once", run("profiler_calls") == expected


def last_card():
    recorded = Recorded("last_card")
    return "no other card gets a context", recorded.is_right() and recorded.said == recorded.plain


def pinning_thread():
    recorded = Recorded("pinning_thread")
    return "a thread that builds tuples is left alone", recorded.is_right() and not recorded.said["errors"]


def compiled():
    recorded = Recorded("compiled")
    operators = recorded.part("timings").get("operators", [])
    times = [min(each["ms"]) for each in operators if each["layer"] == "1" and each["name"] == "compiled region"]
    are_kernels = [each["kernel_times"] for each in recorded.all("sample")][-1:] == [ON_GPU]
    return "a compiled layer has its kernels' time", recorded.is_right() and are_kernels and min(times, default=0) > 0


def sharded_scaler():
    return "the loss is unscaled under ShardedGradScaler, skipped steps too", Recorded("sharded_scaler").is_right()


def data_parallel():
    recorded = Recorded("data_parallel")
    trace = recorded.part("trace")
    products = [
        (trace["calls"][call]["path"], phase, outputs[0][0])
        for name, depth, call, phase, _, _, outputs, _ in trace.get("operations", [])
        if depth == 0 and name in ("aten::linear", "aten::mm")
    ]
    # One replica has 4 of the 8 samples. The first layer's input gets no gradient.
    forward = [("0", "forward", [4, 32]), ("2", "forward", [4, 4])]
    backward = [("2", "backward", [4, 32]), ("2", "backward", [4, 32]), ("0", "backward", [32, 16])]
    return "DataParallel's first replica is followed", recorded.is_right() and products == forward + backward


def main():
    checks = [
        forked_workers,
        graphs,
        profiler_calls,
        last_card,
        pinning_thread,
        compiled,
        sharded_scaler,
        data_parallel,
    ]
    with ThreadPoolExecutor(4 if ON_GPU else 1) as pool:
        results = list(pool.map(lambda check: check(), checks))
    results.append(launches())  # alone, since it is timed
    for what, holds in results:
        print(f"{'pass' if holds else 'FAIL'}  collector: {what}")
    return 0 if all(holds for _, holds in results) else 1


if __name__ == "__main__":
    sys.exit(main())
