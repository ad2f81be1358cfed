"""Counts of live modules: their time beside a plain pass and TorchLens, and their figures beside PyTorch's."""

import os
from pathlib import Path

from measuring import Comparison, run
from recording import python_with

HERE = Path(__file__).parent


def live(programs, folder, rounds):
    python = python_with(folder, "torchlens", "ultralytics")
    variables = [f"PYTHONPATH={HERE.parents[1] / 'resources/python'}", f"PATH={programs}:{os.environ['PATH']}"]
    # An installed package has its bytecode, so the first round only writes that.
    variables += ["PYTHONDONTWRITEBYTECODE=", f"PYTHONPYCACHEPREFIX={folder}/bytecode"]
    command = ["env", *variables, python, HERE / "live_counts.py"]
    turns = [[run(*command, tool)[1] for tool in ("layerscope", "torchlens")] for _ in range(min(rounds, 5) + 1)][1:]
    ours = [first["first_call"] for first, _ in turns]
    yield Comparison("ViT-B/16: first count / a plain forward pass", "s", ours, [it["pass"] for it, _ in turns], 0, 3)
    yield Comparison("ViT-B/16: first count / TorchLens", "s", ours, [it["first_call"] for _, it in turns], 0, 1 / 3)
    for name, (counted, wanted) in run(*command, "reference")[1].items():
        yield Comparison(f"{name}, live: GMACs / FlopCounterMode's", "", [counted / 1e9], [wanted / 1e9], 1, 1)
