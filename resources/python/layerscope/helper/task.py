"""Carries out one request: build the model, find an input that it takes, and save its graph."""

from __future__ import annotations

import os
import re
import sys
import traceback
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
    generation,
    hugging_face,
    inputs,
    looped_experts,
    patching,
    paths,
    quantization,
    targets,
    vision_language,
)
from .building import Request
from .built import Built, Spec
from .dependencies import Dependencies
from .weights import Checkpoint

NEEDS_VALUES = ("GuardOnDataDependentSymNode", "DataDependentOutputException", "DynamicOutputShapeException")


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
    if built.feed:  # a processor's sizes for such a model are limits, and not those of an image
        return usual
    return [sized, *usual] if sized and sized != usual[0] else usual


def wrap_with_input(built: Built, request: Request, with_values: bool) -> tuple[inputs.Call, tuple[Any, ...]]:
    """Returns the wrapped model and its example input. Guessed inputs are tried in order."""
    if built.wrap:
        return built.wrap()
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
        if request["only_batch"] and not request["any_batch"]:
            specs = [inputs.with_batch(spec, request["only_batch"]) if spec["shape"] else spec for spec in specs]
        check_length(built.model, specs)
        arguments = inputs.make_arguments(built.model, specs, spreads_dicts and not detectors.is_detector(built.model))
        if detectors.is_detector(built.model):
            arguments = detectors.with_images(arguments, as_batch=request["any_batch"])
        elif request["training"]:
            arguments = targets.added_to(built.model, arguments, request["any_batch"])
        wrapped, example = inputs.wrap(built.model, arguments)
        wrapped.feed = built.feed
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


class ImageRefused(Exception):
    """The model fails with an image, and may do without, or with fixed sizes."""


def add_image(built: Built, request: Request) -> None:
    try:
        vision_language.add_image(built, request)
    except channel.Problem:
        raise
    except Exception as error:
        if not built.has_own_image:
            raise refusal_of_input(built, "image", error) from None
        built.assumptions.append(without_image(channel.error_summary(error)))


def without_image(cause: str) -> str:
    return (
        f"It is counted without an image, since it does not take one that is made up ({cause}). To count one, save "
        "what its processor returns with torch.save, and give that file as the input."
    )


def refusal_of_input(built: Built, what: str, error: Exception) -> channel.Problem:
    """Names the innermost layer that was running."""
    traceback.print_exception(type(error), error, error.__traceback__)  # for the diagnostic log
    names = {id(module): name for name, module in built.model.named_modules() if name}
    running = [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)]
    layer = next((each["self"] for each in reversed(running) if id(each.get("self")) in names), None)
    where = f"Its layer {names[id(layer)]} ({type(layer).__name__})" if layer is not None else "It"
    if type(error).__name__ in NEEDS_VALUES or "meta tensor" in str(error):
        text = f"{where} decides what to do by the values that it is given, so it cannot be counted on shapes alone."
        return channel.Problem(f"{text} Run it for real.", "run")
    if built.wrap:
        given = next((describe(each["args"]) for each in running if each.get("self") is layer and "args" in each), "")
        text = f"{where} fails with the {what}." + (f" That layer was given {given}." if given and layer else "")
        return channel.Problem(f"{text} ({channel.error_summary(error)})")
    usual = "; ".join(f"{it['name']}={'x'.join(map(str, it['shape']))}" for it in built.usual_inputs if it["shape"])
    return channel.Problem(
        f"{where} does not take the {what}. Check the input against the usual one, {usual}. "
        f"({channel.error_summary(error)})",
        "enter input",
    )


def make_ready(request: Request, with_values: bool) -> tuple[Built, inputs.Call, tuple[Any, ...]]:
    """Returns the model, the same wrapped, and an input that it takes."""
    patching.replace(torch.hub, "download_url_to_file", refuse_download)
    checkpoint = Checkpoint(request["tensors"], with_values)
    built = building.build(request, checkpoint)
    if detectors.is_detector(built.model):
        built.usual_inputs = detectors.usual_inputs(built.model)
        (fixed_detectors if request["forecast"] else detectors).prepare(built, request["training"])
    if hasattr(built.model, "main_input_name"):
        hugging_face.switch_off_cache(built.model)
        built.usual_inputs = [] if built.wrap else hugging_face.usual_inputs(built.model)
    if request["eager_attention"]:
        unfuse_attention(built.model)
    if not with_values:
        move_to_meta(built.model)
    if built.architectures and vision_language.takes_images(built.model):
        add_image(built, request)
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
        "how": f"Built {built.how}, and {captured} with PyTorch {torch.__version__}." if built.how else "",
        "architectures": built.architectures,
        "missing_keys": built.missing,
        "unexpected_keys": built.unexpected,
        "assumptions": built.assumptions,
    }
    if not built.how and captured.startswith("traced"):
        built.assumptions.append(f"It was {captured}.")
    is_list = detectors.is_detector(built.model) and isinstance(example[0], list)
    return {"record": record, "batch": len(example[0]) if is_list else capture.batch_size(example)}


def write_graph(request: Request, with_values: bool, checkpoints: checkpointing.Marker) -> dict[str, Any]:
    built, wrapped, example = make_ready(request, with_values)
    if detectors.is_detector(built.model) and request["may_run_live"] and not request["forecast"]:
        raise channel.Problem("What a detector does depends on values, so no graph stands for it.", code="needs python")
    is_library_model = (
        hasattr(built.model, "main_input_name") and (built.architectures or built.wrap) and not built.feed
    )
    if not with_values and is_library_model and looped_experts.loops_over_experts(built.model):
        looped_experts.route_evenly(built)
        wrapped.feed, request = built.feed, {**request, "any_batch": False, "any_length": False}
    may_serve = request["forecast"] and not request["training"]
    kept = generation.kept_tensors(built.model) if may_serve else []
    hugging_face.attend_as_when_eager(request["any_length"] and not with_values)
    if hugging_face.scans_text(built.model):  # it would turn out to fix its chunks, after a slow export
        request = {**request, "any_length": False}
    known = paths.checkpoint_paths(built)
    notes = {
        "paths": known,
        "guessed": not (request["inputs"] or request["tokens"] or built.wrap),
        "training": request["training"],
        "longest_text": hugging_face.longest_text(built.model),
    }
    try:
        captured = capture.save_graph(wrapped, example, request, notes, built.quantized)
    except channel.Problem:
        raise
    except Exception as error:
        if built.feed and (built.has_own_image or (request["any_batch"] and request["only_batch"])):
            raise ImageRefused(channel.error_summary(error)) from error
        if not (built.architectures or built.wrap) or "allocate memory" in str(error):
            raise
        raise refusal_of_input(built, f"input {describe(example)}", error) from None
    report = report_on(built, example, captured)
    windows = hugging_face.attention_windows(built.model)
    report["record"].update(
        windows={paths.path_for(f"model.{path}", known): size for path, size in windows.items()},
        kept=kept,
        rotary_tables=generation.rotary_tables(built.model) if may_serve else [],
        longest_text=notes["longest_text"],
        recomputes=checkpoints.calls > 0,
    )
    return report


def write_graph_or_simpler(request: Request, with_values: bool, checkpoints: checkpointing.Marker) -> dict[str, Any]:
    """A vision tower may take only fixed sizes, or no image that is made up."""
    try:
        return write_graph(request, with_values, checkpoints)
    except ImageRefused as refusal:
        traceback.print_exc()  # for the diagnostic log
        if request["any_batch"] and request["only_batch"]:
            simpler = {**request, "any_batch": False, "any_length": False}
            assumed = "With an image, its graph takes only this batch size and length, so no others are tried."
        else:
            simpler, assumed = {**request, "text_only": True}, without_image(str(refusal))
    report = write_graph_or_simpler(simpler, with_values, checkpoints)
    report["record"]["assumptions"].append(assumed)
    return report


def run(request: Request) -> None:
    warnings.simplefilter("ignore")
    torch.default_generator.manual_seed(0)
    dependencies, checkpoints = Dependencies(), checkpointing.Marker()
    checkpoints.install()
    if request["code"] or request["unpickle"]:
        dependencies.watch()
        dependencies.note_arguments([*request["arguments"], *re.split("[(,]", request["code"])[1:]])
    try:
        built = write_graph_or_simpler(request, not request["weightless"], checkpoints)
    except Exception as on_shapes:
        if not (request["weightless"] and request["weights_fit_in_memory"]):
            raise
        print("Building it again, with values:", channel.error_summary(on_shapes), file=sys.stderr)
        try:
            built = write_graph_or_simpler(request, True, checkpoints)  # it may need real values even to be built
        except channel.Problem as problem:
            # No other engine takes over a forecast, and the first failure has named its layer.
            is_final = (request["forecast"] or "lent" in request) and isinstance(on_shapes, channel.Problem)
            raise on_shapes if is_final or problem.notice["code"] == "too large" else problem from None
    channel.send("built", {**built, "dependencies": dependencies.report(os.path.dirname(request["index"]))})
