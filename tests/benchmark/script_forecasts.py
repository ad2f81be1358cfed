"""The benchmark's group for forecasts of scripts, against published measurements and against the script's own start."""

import csv
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measuring import Comparison, peak_megabytes, run
from recording import quietly

SCRIPTS = Path(__file__).parents[1] / "scripts"
GPT2 = SCRIPTS / "forecast/gpt2.py"
# docs/benchmarks.md names the sources. Each has its card and its peak allocated in MiB.
PEAKS = {"small": ("RTX 4090", 530.9), "resnet50": ("RTX 4090", 10_703), "gpt2": ("A100 80GB", 21.898 * 1024)}
# For each row of gpt2.py: tokens a second, and reserved GiB.
A100_ROWS = [(12_525, 26.26), (27_648, 26.24), (28_399, 26.24), (45_486, 13.79), (55_256, 11.56), (91_901, 5.90)]


def forecast(programs, folder, card, *command):
    report = Path(folder, "forecast.json")
    quietly(folder, programs / "layerscope-cli", "forecast", "--gpu", card, "-o", report, "--", *command)
    return json.loads(report.read_text())


def accuracy(programs, folder):
    for name, (card, measured) in PEAKS.items():
        report = forecast(programs, folder, card, sys.executable, SCRIPTS / "forecast/published.py", name)
        ours = report["peak_allocated_bytes"] / 2**20
        yield Comparison(f"{name} as a script: peak allocated / measured", "MiB", [ours], [measured], 0.97, 1.03)
    for row, (rate, reserved) in enumerate(A100_ROWS):
        report = forecast(programs, folder, "A100 80GB", sys.executable, GPT2, row)
        ours = report["peak_reserved_bytes"] / 2**30
        yield Comparison(f"GPT-2, row {row}: reserved / measured", "GiB", [ours], [reserved], 0.93, 1.07)
        yield Comparison(f"GPT-2, row {row}: time / measured", "ms", [report["latency_ms"]], [8192e3 / rate], 0.8, 1.2)


def cost(programs, folder, rounds):
    start_up = [sys.executable, "-B", GPT2, "0", "--only-start"]
    ours = [programs / "layerscope-cli", "forecast", "--gpu", "all", "--", *start_up[:-1]]
    later = []
    for _ in range(min(rounds, 3)):
        seconds = []
        for command in (ours, start_up):
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
        later.append(seconds[0] - seconds[1])
    yield Comparison("GPT-2: the answer after its start-up / 10 s", "s", later, [10] * len(later), 0, 1)
    more = peak_megabytes(*ours) - peak_megabytes(*start_up)
    yield Comparison("GPT-2: memory beyond its start-up / 2 GiB", "MiB", [more], [2048], 0, 1)


def small_batches(programs, folder):
    import transformers  # which takes seconds

    cards = {"A100": "A100 80GB", "V100": "V100 16GB", "T4": "T4"}
    for name, kind in (("vit", "ViT"), ("resnet", "ResNet")):
        config = getattr(transformers, f"{kind}Config")(
            architectures=[f"{kind}ForImageClassification"], num_labels=1000
        )
        config.save_pretrained(Path(folder, name))
    errors = []
    with Path(os.environ["LAYERSCOPE_REFERENCE_DIR"], "timing/small_batches.csv").open() as table:
        for row in csv.DictReader(table):
            model = Path(folder, "vit" if "vit" in row["model"] else "resnet")
            options = [
                "--inference",
                "--attention",
                "eager",
                "--input",
                f"{row['batch']}x3x224x224",
                "--format",
                "json",
            ]
            report = run(programs / "layerscope-cli", "forecast", model, "--gpu", cards[row["gpu"]], *options)[1]
            errors.append(100 * abs(report["latency_ms"] / float(row["eager_ms"]) - 1))
    yield Comparison("small batches: median error / 12%", "%", [statistics.median(errors)], [12], 0, 1)


def scripts(programs, folder, rounds):
    yield from accuracy(programs, folder)
    yield from cost(programs, folder, rounds)
    if "LAYERSCOPE_REFERENCE_DIR" in os.environ:
        yield from small_batches(programs, folder)
