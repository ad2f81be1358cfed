"""Carries out one request: build the model, find an input that it takes, and save its graph."""

from __future__ import annotations

import os
import re
import sys
import warnings
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_map_only

from . import (
    blueprint,
    building,
    capture,
    channel,
    checkpointing,
    detectors,
    fixed_detectors,
    hugging_face,
    inputs,
    paths,
    quantization,
    targets,
)
from .building import Request
from .built import Built, Spec
from .dependencies import Dependencies
from .weights import Checkpoint


def refuse_download(url: str, *_: Any, **__: Any) -> NoReturn:
    raise channel.Problem(f"Building it would download {url}. Pass weights=None: the checkpoint has the weights.")


def move_to_meta(model: torch.nn.Module) -> None:
    """Moves the model to the meta device and keeps tied weights tied, which Module.to would not."""
    moved: dict[int, Any] = {}
    originals = [*model.parameters()]  # kept alive, so that no id() is reused
    for each in originals:
        moved[id(each)] = torch.nn.Parameter(each.detach().to("meta"), each.requires_grad)
    for module in model.modules():
        module._parameters.update({name: moved.get(id(each), each) for name, each in module._parameters.items()})
    model.to("meta")


def unfuse_attention(model: Any) -> None:
    """Where timm and transformers have eager code of their own. The engine sees to any other attention."""
    for module in model.modules():
        if getattr(module, "fused_attn", False):
            module.fused_attn = False
        if hasattr(getattr(module, "config", None), "_attn_implementation"):
            module.config._attn_implementation = "eager"


def describe(example: Any) -> str:
    return "; ".join("x".join(map(str, tensor.shape)) for tensor in inputs.tensors_in(example))


def check_length(model: Any, specs: list[Spec]) -> None:
    """On shapes alone, nothing else would notice a position that the model has no embedding for."""
    learnt = [
        each.num_embeddings
        for name, each in model.named_modules()
        if isinstance(each, torch.nn.Embedding) and name.endswith(("wpe", "position_embeddings", "embed_positions"))
    ]
    for spec in specs if hasattr(model, "main_input_name") and learnt else []:
        if spec["name"] == "input_ids" and spec["shape"] and spec["shape"][-1] > max(learnt):
            raise channel.Problem(
                f"It has embeddings for {max(learnt)} positions, so it cannot take {spec['shape'][-1]} tokens.",
                "enter input",
            )


def needs_two_samples(model: torch.nn.Module) -> bool:
    """These have a batch norm over a single pixel, which cannot be trained on one image."""
    return any(type(module).__name__ in ("ASPPPooling", "SSDLiteHead") for module in model.modules())


def usual_guesses(built: Built, request: Request) -> list[list[Spec]]:
    """The likeliest first. If the first has the size that the checkpoint's settings name, the second lacks it."""
    usual: list[list[Spec]] = [built.usual_inputs] if built.usual_inputs else [[each] for each in request["guesses"]]
    if request["code"] and not built.usual_inputs:  # a checkpoint's names need not show that a weight is an embedding
        own = blueprint.guessed_inputs(built.model)
        usual = [own, *usual] if own[0]["dtype"] and not any(each[0]["dtype"] for each in usual) else usual
    if request["training"] and needs_two_samples(built.model):
        first = usual[0][0]
        usual = [[{**first, "name": first["name"].partition(".")[0], "shape": [2, *first["shape"][-3:]]}]]
    leaves = [] if built.usual_inputs else inputs.leaves_read(built.model)
    if len(leaves) == 1 and "." in leaves[0] and not request["inputs"]:
        usual = [[{**guess[0], "name": leaves[0]}] for guess in usual]
    sized = inputs.with_image_size(usual[0], request["image_size"]) if request["image_size"] and usual else None
    return [sized, *usual] if sized and sized != usual[0] else usual


def wrap_with_input(built: Built, request: Request, with_values: bool) -> tuple[inputs.Call, tuple[Any, ...]]:
    """Returns the wrapped model and its example input. Guessed inputs are tried in order."""
    usual = usual_guesses(built, request)
    failures: list[str] = []
    if request["inputs"]:  # a guess then gives them only their dtype
        usual = [usual[0], *[each for each in usual[1:2] if each[0]["dtype"] != usual[0][0]["dtype"]]]
    attempts = [(guess, bool(built.architectures)) for guess in usual]
    if any(spec["kind"] == "file" for spec in request["inputs"]):
        attempts.append((usual[0], True))
    for guess, spreads_dicts in attempts:
        specs = inputs.with_defaults(request["inputs"], guess)
        if failures and request["tokens"] and not any(spec["dtype"] for spec in specs):
            continue  # this guess has no tokens
        specs = inputs.with_tokens(specs, request["tokens"])
        check_length(built.model, specs)
        arguments = inputs.make_arguments(built.model, specs, spreads_dicts and not detectors.is_detector(built.model))
        if detectors.is_detector(built.model):
            arguments = detectors.with_images(arguments, as_batch=request["any_batch"])
        elif request["training"]:
            arguments = targets.added_to(built.model, arguments, request["any_batch"])
        wrapped, example = inputs.wrap(built.model, arguments)
        asked = describe(example)
        example = example if with_values else tree_map_only(torch.Tensor, lambda each: each.to("meta"), example)
        if built.architectures and (request["inputs"] or guess is usual[-1]):
            return wrapped, example
        channel.progress(f"Trying the input {asked}")
        try:
            with torch.no_grad():  # which also fills whatever the model caches for this size
                wrapped.eval()(*(capture.with_two_samples(example) if request["any_batch"] else example))
            return wrapped, example
        except Exception as error:
            failures.append(f"It does not run with the input {asked}: {channel.error_summary(error)}.")
    advice = " Check the input." if request["inputs"] else " That is a guess; enter the right one."
    leaves = inputs.leaves_read(built.model)
    if len(leaves) > 1 or any("." in leaf for leaf in leaves):
        advice += f" Its forward reads these, each with a shape such as 1x3x64x64: {'=SHAPE; '.join(leaves)}=SHAPE"
    raise channel.Problem(failures[0] + advice, "enter input")


def make_ready(request: Request, with_values: bool) -> tuple[Built, inputs.Call, tuple[Any, ...]]:
    """Returns the model, the same wrapped, and an input that it takes."""
    torch.hub.download_url_to_file = refuse_download
    checkpoint = Checkpoint(request["tensors"], with_values)
    built = building.build(request, checkpoint)
    if detectors.is_detector(built.model):
        built.usual_inputs = detectors.usual_inputs(built.model)
        (fixed_detectors if request["forecast"] else detectors).prepare(built, request["training"])
    if hasattr(built.model, "main_input_name"):
        hugging_face.switch_off_cache(built.model)
        built.usual_inputs = hugging_face.usual_inputs(built.model)
    if request["eager_attention"]:
        unfuse_attention(built.model)
    if not with_values:
        move_to_meta(built.model)
    wrapped, example = wrap_with_input(built, request, with_values)
    wrapped.train(request["training"])
    sides = [list(tensor.shape[-2:]) for tensor in inputs.tensors_in(example) if tensor.dim() > 2]
    if not request["inputs"] and request["image_size"] in sides:
        built.how += f", for the size of image in {request['image_size_source']}"
    if quantization.has_quantized_weights(checkpoint) and not request["unpickle"]:
        quantization.quantize(built, wrapped, example, checkpoint)
    return built, wrapped, example


def report_on(built: Built, example: tuple[Any, ...], captured: str) -> dict[str, Any]:
    """The message that says how it was built."""
    record = {
        "how": f"Built {built.how}, and {captured} with PyTorch {torch.__version__}.",
        "architectures": built.architectures,
        "missing_keys": built.missing,
        "unexpected_keys": built.unexpected,
        "assumptions": built.assumptions,
    }
    is_list = detectors.is_detector(built.model) and isinstance(example[0], list)
    return {"record": record, "batch": len(example[0]) if is_list else capture.batch_size(example)}


def write_graph(request: Request, with_values: bool, checkpoints: checkpointing.Marker) -> dict[str, Any]:
    built, wrapped, example = make_ready(request, with_values)
    if detectors.is_detector(built.model) and request["may_run_live"] and not request["forecast"]:
        raise channel.Problem("What a detector does depends on values, so no graph stands for it.", code="needs python")
    states = hugging_face.generation_states(built.model) if request["forecast"] and not request["training"] else []
    hugging_face.attend_as_when_eager(request["any_length"] and not with_values)
    if hugging_face.scans_text(built.model):  # it would turn out to fix its chunks, after a slow export
        request = {**request, "any_length": False}
    known = paths.checkpoint_paths(built)
    notes = {
        "paths": known,
        "guessed": not request["inputs"] and not request["tokens"],
        "training": request["training"],
        "longest_text": hugging_face.longest_text(built.model),
    }
    report = report_on(built, example, capture.save_graph(wrapped, example, request, notes, built.quantized))
    windows = hugging_face.attention_windows(built.model)
    report["record"].update(
        windows={paths.path_for(f"model.{path}", known): size for path, size in windows.items()},
        states=states,
        longest_text=notes["longest_text"],
        recomputes=checkpoints.calls > 0,
    )
    return report


def run(request: Request) -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    dependencies, checkpoints = Dependencies(), checkpointing.Marker()
    checkpoints.install()
    if request["code"] or request["unpickle"]:
        dependencies.watch()
        dependencies.note_arguments([*request["arguments"], *re.split("[(,]", request["code"])[1:]])
    try:
        built = write_graph(request, not request["weightless"], checkpoints)
    except Exception as on_shapes:
        if not (request["weightless"] and request["weights_fit_in_memory"]):
            raise
        print("Building it again, with values:", channel.error_summary(on_shapes), file=sys.stderr)
        try:
            built = write_graph(request, True, checkpoints)  # it may need real values even to be built
        except channel.Problem as problem:
            raise on_shapes if problem.notice["code"] == "too large" else problem from None
    channel.send("built", {**built, "dependencies": dependencies.report(os.path.dirname(request["index"]))})
