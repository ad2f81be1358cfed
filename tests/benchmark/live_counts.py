"""Prints one measurement of live.py as JSON: live_counts.py layerscope|torchlens|reference"""

import contextlib
import importlib
import json
import statistics
import sys
import time
from pathlib import Path

import torch
import torchvision


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_call(tool):
    """With the tool's import, in a process whose model has run before."""
    model, x = torchvision.models.vit_b_16().eval(), torch.randn(1, 3, 224, 224)

    def count():
        package = importlib.import_module(tool)
        if tool == "layerscope":
            return package.profile(model, x, repeat=0).macs
        return (getattr(package, "trace", None) or package.log_forward_pass)(model, x)

    with torch.no_grad():
        passes = [seconds_of(lambda: model(x)) for _ in range(6)][1:]
    return {"pass": statistics.median(passes), "first_call": seconds_of(count)}


def reference():
    sys.path += [str(Path(__file__).parents[1] / name) for name in ("fixtures", "live")]
    from live_models import counted_macs
    from well_known import FULL

    import layerscope

    counts = {}
    for name, build in FULL.items():
        model, inputs = build()
        counts[name] = layerscope.profile(model, inputs, repeat=0).macs, counted_macs(model.eval(), *inputs)
    return counts


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        result = reference() if sys.argv[1] == "reference" else first_call(sys.argv[1])
    print(json.dumps(result))
