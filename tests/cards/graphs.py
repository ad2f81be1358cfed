"""Makes the graphs of the models that were measured, as `layerscope-cli forecast timm:NAME` would."""

import io
import json
import multiprocessing
import os
import sys
import warnings
from pathlib import Path

import timm
import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "resources/python"))
from layerscope.helper import channel, checkpointing, task  # noqa: E402

# The rest of a request to the helper. core/protocol/helper_messages.cpp lists its keys.
PLAIN_REQUEST = {
    "tensors": [],
    "adapter": [],
    "adapter_scale": None,
    "image_size": [],
    "forecast": True,
    "may_run_live": False,
    "blueprint": True,
    "code": "",
    "architecture": "",
    "config": "",
    "precision": "",
    "inputs": [],
    "guesses": [],
    "tokens": None,
    "any_batch": True,
    "any_length": False,
    "only_batch": None,
    "quantized": False,
    "text_only": False,
}


def image_graph(name, size, training):
    """The training rows are from PyTorch 1.12, which had no fused attention."""
    shape = {"name": "", "kind": "tensor", "shape": [2, 3, size, size], "dtype": None}
    request = {"architecture": f"timm:{name}", "inputs": [shape], "training": training, "eager_attention": training}
    return f"{name}-{size}{'-training' * training}.pt2", request


def text_graph(folder, name, config, tokens, training):
    path = Path(folder, f"{name}.json")
    path.write_text(json.dumps(config))
    request = {"config": str(path), "tokens": tokens, "training": training, "eager_attention": True}
    return f"{name}{'-training' * training}.pt2", request


def write_graph(job):
    path, request = job
    draft = path.with_suffix(".draft")
    try:
        task.write_graph({**PLAIN_REQUEST, **request, "graph": str(draft)}, False, checkpointing.Marker())
        draft.rename(path)
    except Exception as error:
        path.with_suffix(".failed").write_text(channel.error_summary(error))


def write_graphs(folder, requests):
    """Those that are not there yet. One that cannot be made leaves a .failed file."""
    warnings.simplefilter("ignore")
    channel._channel = io.StringIO()
    torch.set_num_threads(1)
    jobs = [(Path(folder, name), request) for name, request in requests.items()]
    jobs = [job for job in jobs if not job[0].exists() and not job[0].with_suffix(".failed").exists()]
    for job in jobs[:1]:  # which imports all that the others need
        write_graph(job)
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)), maxtasksperchild=1) as pool:
        for done, _ in enumerate(pool.imap_unordered(write_graph, jobs[1:]), 2):
            print(f"Graph {done} of {len(jobs)}", end="\r", file=sys.stderr)


def family_of(name):
    """The file of timm that defines it; None if this timm lacks it."""
    return timm.models.model_entrypoint(name).__module__.rpartition(".")[2] if timm.is_model(name) else None
