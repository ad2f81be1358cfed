"""Asks a peer about one case, and prints what it blames: value_peers.py PEER FILE:BUILDER FOLDER INPUTS.pt DTYPE"""

import importlib.util
import json
import os
import re
import sys
import time
import warnings
from contextlib import redirect_stdout
from io import StringIO

import torch

warnings.simplefilter("ignore")


def overflow_debugger(model, inputs):
    from transformers.debug_utils import DebugUnderflowOverflow

    debugger = DebugUnderflowOverflow(model)
    try:
        with redirect_stdout(StringIO()):
            model(**inputs)
    except ValueError:
        return re.search(r"^ {10,}(\S*) ", debugger.frames[-1], re.MULTILINE)[1]
    return None


def bisection(model, inputs):
    from torchlens.debug import bisect_precision

    result = bisect_precision(model, (), inputs)
    return result.label if result.found else None


def main(peer, code, folder, file, dtype):
    path, _, builder = code.rpartition(":")
    spec = importlib.util.spec_from_file_location("cases", path)
    cases = sys.modules["cases"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(cases)
    kind = getattr(torch, dtype)
    model = getattr(cases, builder)(*filter(None, [folder])).eval().to(kind)
    inputs = {name: each.to(kind) if each.is_floating_point() else each for name, each in torch.load(file).items()}
    if peer == "TorchLens":
        import torchlens.debug  # noqa: F401, since its import is no part of its time
    start = time.perf_counter()
    with torch.no_grad():
        blamed = {"TorchLens": bisection, "transformers": overflow_debugger}[peer](model, inputs)
    print(json.dumps({"blamed": blamed, "seconds": time.perf_counter() - start}), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
