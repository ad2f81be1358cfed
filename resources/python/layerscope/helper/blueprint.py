"""Builds a model that has no checkpoint: from its name, from a config.json alone, or from the user's code."""

from __future__ import annotations

import difflib
import importlib
import sys
from typing import Any

import torch
from torch import nn

from . import building_limit, catalogue, channel, diffusion, hugging_face, own_code, recognition
from .built import Built, Spec, tensor_spec


def from_name(architecture: str, options: dict[str, Any], with_values: bool) -> Built:
    library, _, name = architecture.partition(":")
    if library not in catalogue.installed_libraries():
        raise channel.Problem(
            f"{sys.executable} has no {library}. Install it there (pip install {library}), or choose another Python.",
            "choose python",
        )
    models = importlib.import_module(library + ".models")
    known = models.list_models()
    # timm takes older names too, and after a dot the tag of a set of weights, which has its own input size.
    if not (models.is_model(name) and ":" not in name if library == "timm" else name in known):
        near = difflib.get_close_matches(name, known)
        raise channel.Problem(f"{library} has no model '{name}'." + (f" Near ones: {', '.join(near)}." if near else ""))
    channel.progress(f"Building {architecture}")
    model = catalogue.build(architecture, {**catalogue.variants_of(architecture)[0], **options}, not with_values)
    usual = recognition.usual_inputs(architecture, model)
    return Built(model, f"as {library}'s {name}", architectures=[architecture], usual_inputs=usual)


def guessed_inputs(model: nn.Module) -> list[Spec]:
    """From its first layer that tells."""
    for layer in model.modules():
        if isinstance(layer, (nn.Conv1d, nn.Conv2d, nn.Conv3d)):
            sizes = {1: [1024], 2: [224, 224], 3: [16, 112, 112]}[len(layer.kernel_size)]
            return [tensor_spec("", 1, layer.in_channels, *sizes)]
        if isinstance(layer, nn.Embedding):
            return [tensor_spec("", 1, 128, dtype="int64")]
        if isinstance(layer, (nn.RNNBase, nn.MultiheadAttention)):
            features = layer.input_size if isinstance(layer, nn.RNNBase) else layer.embed_dim
            return [tensor_spec("", *((1, 128) if layer.batch_first else (128, 1)), features)]
        if isinstance(layer, nn.Linear):
            return [tensor_spec("", 1, layer.in_features)]
    return [tensor_spec("", 1, 3, 224, 224)]


def build_once(request: dict[str, Any], config: dict[str, Any], with_values: bool) -> Built:
    if request["code"]:
        built = own_code.from_callable(request["code"], request["arguments"], with_values)
        built.usual_inputs = guessed_inputs(built.model)
        return built
    if request["architecture"]:
        return from_name(request["architecture"], {}, with_values)
    if "architecture" in config:  # timm's
        classes = {"num_classes": config["num_classes"]} if isinstance(config.get("num_classes"), int) else {}
        return from_name(f"timm:{config['architecture']}", classes, with_values)
    typed, assumed = hugging_face.with_dtype(config, request["precision"], request["quantized"])
    if diffusion.is_config(config):
        built = diffusion.from_config(config, hugging_face.named_dtype(typed) or torch.float32, with_values)
    else:
        built = hugging_face.from_config(hugging_face.with_known_class(typed), with_values)
        assumed += hugging_face.class_assumptions(config, built.model) + hugging_face.unbuilt_parts(config, built.model)
    built.assumptions += assumed
    return built


def build(request: dict[str, Any], config: dict[str, Any], with_values: bool) -> Built:
    """Its weights are as initialised. Before any are made, its shapes tell whether they would fit."""
    if not with_values:
        return build_once(request, config, with_values=False)
    try:
        weights = build_once(request, config, with_values=False).model.state_dict().values()
    except building_limit.TooManyLayers:
        raise
    except Exception:
        weights = {}.values()  # some constructors need real values
    size = sum(each.numel() * each.element_size() for each in weights if isinstance(each, torch.Tensor))
    if 2 * size > request["available_bytes"]:
        raise channel.Problem(
            f"Making its {size / 2**30:.1f} GiB of weights takes twice that of memory, and "
            f"{request['available_bytes'] / 2**30:.1f} GiB is free. A dry run and a forecast need no weights.",
            "dry run",
            "too large",
        )
    return build_once(request, config, with_values=True)
