"""Finds the torchvision or timm architecture that has a state dict's names and shapes."""

from __future__ import annotations

import contextlib
import importlib
import math
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from torch import nn

from . import catalogue, channel, detectors, weights
from .built import Built, Spec, tensor_spec
from .weights import Checkpoint, Shapes

USE_YOUR_CODE = "To get its costs, name the code that builds it."


def inner_models(shapes: Shapes) -> list[Shapes]:
    """Candidate state dicts: the weights as they are, and with each prefix removed that all the layers share."""
    layers = [name for name, shape in shapes.items() if len(shape) > 1]
    counts = Counter(prefix for name in layers for prefix in weights.prefixes_of(name))
    inner = []
    for prefix in sorted(counts, key=len):
        # A wrapper may hold a second copy of the same size, such as an average.
        if counts[prefix] == len(layers) or (2 * counts[prefix] == len(layers) and has_twin(shapes, prefix)):
            inner.append({name[len(prefix) :]: shape for name, shape in shapes.items() if name.startswith(prefix)})
    return inner


def has_twin(shapes: Shapes, prefix: str) -> bool:
    inside, outside = (
        [s for n, s in shapes.items() if len(s) > 1 and n.startswith(prefix) == w] for w in (True, False)
    )
    return sorted(inside) == sorted(outside)


def differences(model: nn.Module, shapes: Shapes) -> list[tuple[tuple[int, ...], tuple[int, ...]]] | None:
    """The model's and the checkpoint's shapes where they differ; None if the names do."""
    own, saved = (
        {n: s for n, s in each.items() if not n.endswith("num_batches_tracked")}
        for each in (weights.shapes_of(model), shapes)
    )
    return (
        [(own[name], saved[name]) for name in own if own[name] != saved[name]] if own.keys() == saved.keys() else None
    )


def head_options(architecture: str, options: dict[str, Any], shapes: Shapes) -> dict[str, Any]:
    """The numbers of classes and of keypoints that would give these shapes.

    A head may have several outputs for each class, so two probes show how many.
    """
    scores = [shape[0] for name, shape in shapes.items() if f"{catalogue.KEYPOINT_SCORES}.bias" in name]
    keypoints = {"num_keypoints": scores[-1]} if scores else {}
    two, three = (
        weights.shapes_of(catalogue.build(architecture, {**options, "num_classes": count}, on_meta=True))
        for count in (2, 3)
    )
    name = next(name for name in two if two[name][:1] != three[name][:1])
    return {**keypoints, "num_classes": 2 + (shapes[name][0] - two[name][0]) // (three[name][0] - two[name][0])}


def options_that_fit(architecture: str, shapes: Shapes) -> dict[str, Any] | None:
    """Of variants that differ only in their kind of batch norm, the one that the checkpoint's counters suggest."""
    most_in_heads = 24
    fitting = None
    for options in catalogue.variants_of(architecture):
        with contextlib.suppress(Exception):
            model = catalogue.build(architecture, options, on_meta=True)
            differing = differences(model, shapes)
            if differing and len(differing) <= most_in_heads:
                options = {**options, **head_options(architecture, options, shapes)}
                differing = differences(catalogue.build(architecture, options, on_meta=True), shapes)
            if differing == [] and weights.shapes_of(model).keys() == shapes.keys():
                return options
            fitting = options if differing == [] and fitting is None else fitting
    return fitting


def with_current_names(checkpoint: Checkpoint) -> Checkpoint:
    """torchvision has renamed these layers since it published their weights, and renames them as it loads those."""

    def current(name: str) -> str:
        name = re.sub(r"(fpn\.(inner|layer)_blocks\.\d+)\.(weight|bias)$", r"\1.0.\3", name)
        name = re.sub(r"(rpn\.head\.conv)\.(weight|bias)$", r"\1.0.0.\2", name)
        name = re.sub(r"(denselayer\d+\.(norm|conv))\.([12])\.", r"\1\3.", name)
        name = re.sub(r"mask_head\.mask_fcn(\d)\.", lambda it: f"mask_head.{int(it[1]) - 1}.0.", name)
        if is_retinanet:
            name = re.sub(
                r"(_head\.conv)\.(\d)\.(weight|bias)$", lambda it: f"{it[1]}.{int(it[2]) // 2}.0.{it[3]}", name
            )
        return name

    is_retinanet = not any("ctrness" in name for name in checkpoint.shapes)  # FCOS has the same names, and keeps them
    # Its layers are shown under today's names too, since several of them had only one.
    places = [
        {**place, "name": current(name), "saved_as": current(checkpoint.saved_name(name))}
        for name, place in checkpoint.places.items()
    ]
    return Checkpoint(places, checkpoint.with_values)


def by_likelihood(architectures: list[str], hints: str) -> list[str]:
    """Architectures named in `hints` come first, longest first; then the likelier library's, shortest name first."""

    def rank(architecture: str) -> tuple[int, bool, int]:
        library, _, name = architecture.partition(":")
        mentioned = re.sub("[^a-z0-9]", "", name) in re.sub("[^a-z0-9]", "", hints.lower())
        return -len(name) if mentioned else 0, library != ("timm" if "timm" in hints else "torchvision"), len(name)

    return sorted(architectures, key=rank)


def usual_inputs(architecture: str, model: nn.Module) -> list[Spec]:
    library, _, name = architecture.partition(":")
    if library == "timm":
        config: dict[str, Any] = getattr(model, "pretrained_cfg", {})
        return [tensor_spec("", 1, *config.get("input_size", (3, 224, 224)))]
    preset = importlib.import_module("torchvision.models").get_model_weights(name)
    transforms = next((each.transforms() for each in preset), None)
    side = getattr(transforms, "crop_size", getattr(transforms, "resize_size", None)) or [224]
    family = type(model).__module__.split(".")[2]
    if family == "detection":
        return detectors.usual_inputs(model)
    if family == "optical_flow":
        return [tensor_spec("", 1, 3, 256, 256)] * 2
    return [tensor_spec("", 1, 3, *[16] * (family == "video"), side[0], side[-1])]


def find_matches(checkpoint: Checkpoint, index: dict[str, list[str]], hints: str) -> dict[str, dict[str, Any]]:
    """The architectures that fit, the likeliest first, each with its constructor's arguments."""
    libraries = catalogue.installed_libraries()
    for shapes in inner_models(checkpoint.shapes):
        wanted = catalogue.fingerprint(shapes)
        proposed = [name for name, prints in index.items() if wanted in prints and name.partition(":")[0] in libraries]
        fits = {name: options_that_fit(name, shapes) for name in by_likelihood(proposed, hints)}
        if matches := {name: options for name, options in fits.items() if options is not None}:
            return matches
    return {}


def no_match(checkpoint: Checkpoint, index: dict[str, list[str]]) -> channel.Problem:
    prints = {catalogue.fingerprint(shapes) for shapes in inner_models(checkpoint.shapes)}
    installed = catalogue.installed_libraries()
    for name in by_likelihood([name for name in index if prints & set(index[name])], ""):
        library, _, model = name.partition(":")
        if library not in installed:
            return channel.Problem(
                f"It looks like {library}'s {model}, but {sys.executable} has no {library}. Install it there (pip "
                f"install {library}), or choose another Python.",
                "choose python",
            )
    return channel.Problem(
        "It has no graph, and its names and shapes match no architecture of torchvision or timm, nor a Hugging Face "
        f"config.json beside it. {USE_YOUR_CODE}",
        "name code",
    )


def recognise(checkpoint: Checkpoint, hints: str, chosen: str, cache: Path) -> Built:
    channel.progress("Matching names and shapes")
    index = catalogue.read_index(catalogue.SHIPPED_INDEX)
    matches = find_matches(checkpoint, index, hints)
    if not matches and (matches := find_matches(with_current_names(checkpoint), index, hints)):
        checkpoint = with_current_names(checkpoint)
    if not matches:
        catalogue.extend_index(index, cache)
        matches = find_matches(checkpoint, index, hints)
    if not matches:
        raise no_match(checkpoint, index)
    taken = next((name for name in matches if not chosen or chosen in (name, name.partition(":")[2])), None)
    if taken is None:
        raise channel.Problem(f"Its names and shapes do not fit {chosen}. They fit: {', '.join(matches)}.")
    return build_matched(matches, taken, checkpoint)


def build_matched(matches: dict[str, dict[str, Any]], taken: str, checkpoint: Checkpoint) -> Built:
    channel.progress(f"Building {taken}")
    options = matches[taken]
    model = catalogue.build(taken, options, on_meta=not checkpoint.with_values)
    classes = options.get("num_classes", math.nan)
    head = " without its classifier" if classes == 0 else f" with {classes} classes" if classes > 0 else ""
    built = Built(model, "as {}'s {}".format(*taken.split(":")) + head + ", which it matches by names and shapes alone")
    built.architectures = [taken, *(name for name in matches if name != taken)]
    built.usual_inputs = usual_inputs(taken, model)
    weights.load_into(built, checkpoint)
    return built
