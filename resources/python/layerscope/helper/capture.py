"""Saves the graph of a model: by torch.export, or else by tracing."""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import torch
import torch.fx.traceback
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from . import channel, patching, repeats, torchscript
from .inputs import tensors_in

# As in "(L['ids'].size()[1] // 64) == 2".
CHUNK_GUARD = re.compile(r"size\(\)\[1\].* // \d+\) == \d+$")


class FixedChunks(Exception):
    """The model cuts its text into chunks, and the graph has as many as the example, whatever length it is given."""


class GraphFile(io.FileIO):
    """Keeps a failure to write for later, because PyTorch's writer would turn it into an error about the model."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            return memoryview(data).nbytes


@contextlib.contextmanager
def writing(path: str) -> Iterator[io.BufferedWriter]:
    failure: OSError | None
    try:
        file = GraphFile(path, "w")
    except OSError as error:
        failure = error
    else:
        with io.BufferedWriter(file) as stream:
            yield stream
        failure = file.failure
    if failure:
        raise channel.Problem(
            f"Its graph cannot be written to the cache in {os.path.dirname(os.path.dirname(path))}: "
            f"{failure.strerror}. Make room there, or set XDG_CACHE_HOME to a folder that you may write in.",
            code="cache unwritable",
        )


def batch_size(example: Any) -> int:
    return next((tensor.shape[0] for tensor in tensors_in(example) if tensor.dim() > 0), 1)


def is_batched(value: Any, batch: int) -> bool:
    return isinstance(value, Tensor) and value.dim() > 0 and value.shape[0] == batch


def with_two_samples(example: Any) -> Any:
    """Resizes the batch to 2: torch.export treats a size of 1 as fixed, and a larger batch only takes longer."""
    batch = batch_size(example)
    return tree_map(lambda each: each[[0, min(1, batch - 1)]] if is_batched(each, batch) else each, example)


def is_text(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dim() == 2 and value.shape[1] > 1 and not value.is_floating_point()


def export(model: nn.Module, example: tuple[Any, ...], request: dict[str, Any], notes: dict[str, Any]) -> None:
    shapes = None
    if request["any_batch"]:
        example = with_two_samples(example)
        batch = getattr(torch.export.Dim, "DYNAMIC", None) or torch.export.Dim("batch")
        length = {1: torch.export.Dim.AUTO} if request["any_length"] else {}
        shapes = tree_map(
            lambda each: {0: batch, **(length if is_text(each) else {})} if is_batched(each, 2) else None, example
        )
    patching.replace(getattr(torch.fx, "config", None), "do_not_emit_stack_traces", True)
    with torch.fx.traceback.preserve_node_meta():
        program = torch.export.export(model, example, dynamic_shapes=shapes, strict=False)
    if request["any_length"] and any(map(CHUNK_GUARD.search, getattr(program, "_guards_code", []))):
        raise FixedChunks
    with writing(request["graph"]) as stream:
        torch.export.save(program, stream, extra_files={"layerscope.json": json.dumps(notes)})


def export_with_shortcuts(
    model: nn.Module, example: tuple[Any, ...], request: dict[str, Any], notes: dict[str, Any]
) -> None:
    """Traces repeated blocks once and leaves the length open, as far as the model allows."""
    if any(each.is_meta for each in model.parameters()):
        with suppress_model_errors(), repeats.skipping(model) as skipped:
            return export(model, example, request, {**notes, "repeats": skipped})
    if request["any_length"] and any(map(is_text, tensors_in(example))):
        with suppress_model_errors():
            return export(model, example, request, notes)
    return export(model, example, {**request, "any_length": False}, notes)


@contextlib.contextmanager
def suppress_model_errors() -> Iterator[None]:
    try:
        yield
    except (channel.Problem, FixedChunks):
        raise
    except Exception as error:
        if str(error).startswith("Constraints violated"):  # it fixes its batch size, however it is exported
            raise
        print("Exporting it again, more plainly:", channel.error_summary(error), file=sys.stderr)


def trace(model: nn.Module, example: tuple[Any, ...], file: str, notes: dict[str, str]) -> None:
    traced = torchscript.traced_bytes(model, example, notes)
    with writing(file) as stream:
        stream.write(traced)


def save_graph(
    model: nn.Module, example: tuple[Any, ...], request: dict[str, Any], notes: dict[str, Any], quantized: bool
) -> str:
    """Returns how it was captured, in words."""
    extra = {"layerscope.json": json.dumps(notes)}
    if quantized:
        channel.progress("Tracing the graph")
        trace(model, example, request["graph"], extra)
        return "traced"
    channel.progress("Exporting the graph")
    try:
        try:
            export_with_shortcuts(model, example, request, notes)
        except FixedChunks:
            export_with_shortcuts(model, example, {**request, "any_length": False}, notes)
        return "exported"
    except channel.Problem:
        raise
    except Exception as error:
        if any(each.is_meta for each in model.parameters()):
            raise
        why_not_exported = channel.error_summary(error)
    channel.progress("Tracing the graph")
    try:
        # A trace may bake in its batch size, so use the requested size, unless it is large and any size is allowed.
        shrunk = request["any_batch"] and batch_size(example) > 16
        trace(model, with_two_samples(example) if shrunk else example, request["graph"], extra)
    except channel.Problem:
        raise
    except Exception as error:
        raise channel.Problem(
            f"Its graph cannot be captured. torch.export failed with {why_not_exported}. Tracing failed with "
            f"{channel.error_summary(error)}. Check the input, or name code that wraps the part that can be captured.",
            code="needs python",
        ) from None
    return "traced (it cannot be exported, so only the branches that this input takes are counted)"
