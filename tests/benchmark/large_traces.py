"""Writes a trace of any size, with the events and the layout that torch.profiler gives a training step on a GPU."""

import itertools

START = 1_700_000_000_000_000
LAYERS = 100


def event(category, name, process, thread, start, duration, args):
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {process}, "tid": {thread},\n'
        f'    "ts": {START + start}.125, "dur": {duration}.250,\n    "args": {{\n      {args}\n    }}\n  }},\n'
    )


def flow(phase, number, process, thread, start):
    return (
        f'  {{\n    "ph": "{phase}", "id": {number}, "pid": {process}, "tid": {thread}, "ts": {START + start}.125,\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    )


def call_of_layer(number):
    """Five events that have a duration, and the two ends of an arrow."""
    time, layer = 100 * number, number % LAYERS
    ids = f'"External id": {number}, "Record function id": 0, "Ev Idx": {number}, "Sequence number": {number}'
    types = '"Input type": ["float", "float", "float"], "Concrete Inputs": ["", "", ""]'
    width = 64 + layer
    kernel = (
        f'"External id": {number}, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": {number}, '
        '"registers per thread": 86, "shared memory": 32768, "blocks per SM": 1.5, "warps per SM": 12.0, '
        '"grid": [16, 8, 1], "block": [256, 1, 1], "est. achieved occupancy %": 19'
    )
    linear = f'{ids}, {types}, "Input Dims": [[8, {width}], [{width}, {width}], [{width}]]'
    addmm = f'{ids}, {types}, "Input Dims": [[{width}], [8, {width}], [{width}, {width}]]'
    launch = f'"External id": {number}, "cbid": 211, "correlation": {number}'
    step = event("user_annotation", f"ProfilerStep#{number // LAYERS}", 9, 9, time, 100 * LAYERS - 1, ids)
    return (
        (step if layer == 0 else "")
        + event("python_function", f"nn.Module: Linear_{layer}", 9, 9, time + 1, 90, f'"Python id": {number}')
        + event("cpu_op", "aten::linear", 9, 9, time + 5, 80, linear)
        + event("cpu_op", "aten::addmm", 9, 9, time + 10, 70, addmm)
        + event("kernel", f"ampere_sgemm_128x64_tn_{layer % 7}", 0, 7, time + 40, 50, kernel)
        + flow("f", number, 0, 7, time + 40)
        + event("cuda_runtime", "cudaLaunchKernel", 9, 9, time + 20, 10, launch)
        + flow("s", number, 9, 9, time + 20)
    )


def write_trace(path, size=float("inf"), spans=float("inf")):
    """Stops at `size` bytes, or at `spans` events with a duration. Returns the number of kernels."""
    with open(path, "w") as file:
        written = file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        for kernels in itertools.count(1):
            written += file.write(call_of_layer(kernels - 1))
            if written >= size or 5 * kernels >= spans:
                file.write('  {"name": "Record Window End", "ph": "i", "pid": "", "tid": "", "ts": 0}\n  ]\n}\n')
                return kernels
