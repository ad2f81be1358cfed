"""Builds the models that torch.ao.quantization has converted: first in floats, and then quantized in the same way."""

from __future__ import annotations

import contextlib
import importlib
import re
from typing import Any

import torch
from torch import nn

from . import catalogue, channel, recognition, weights
from .built import Built
from .inputs import Call
from .places import is_quantized
from .weights import Checkpoint, Shapes

PACKED_CELLS = "._all_weight_values."
SCALE = re.compile(r"(.*[._]|)(scale|zero_point)(_\d+)?")


def has_quantized_weights(checkpoint: Checkpoint) -> bool:
    return any(map(is_quantized, checkpoint.places.values()))


def float_view(checkpoint: Checkpoint) -> Checkpoint:
    """Without its scales, and without the weights of recurrent layers, which have lost their names."""
    scales = {name for name, shape in checkpoint.shapes.items() if SCALE.fullmatch(name) and shape in ((), (1,))}
    return checkpoint.renamed({it: it for it in checkpoint.shapes if it not in scales and PACKED_CELLS not in it})


def is_static(checkpoint: Checkpoint) -> bool:
    """Whether its activations are quantized too. Some scale is then of a layer with no weight."""
    owners = {name.rpartition(".")[0] for name, shape in checkpoint.shapes.items() if len(shape) > 1}
    return any("zero_point" in name and name.rpartition(".")[0] not in owners for name in checkpoint.shapes)


def is_from_fx(checkpoint: Checkpoint) -> bool:
    return any("_zero_point_" in name for name in checkpoint.shapes)


def matrices_of(shapes: Shapes) -> Shapes:
    return {name: shape for name, shape in shapes.items() if len(shape) > 1}


def recognise_static(checkpoint: Checkpoint, hints: str, chosen: str) -> Built:
    """Batch norms have been folded away, so only the matrices can be compared."""
    channel.progress("Matching names and shapes")
    saved = matrices_of(checkpoint.shapes)
    names: list[str] = []
    if "torchvision" in catalogue.installed_libraries():
        models = importlib.import_module("torchvision.models")
        names = models.list_models(models if is_from_fx(checkpoint) else models.quantization)
    classes = next(reversed(saved.values()))[0]
    for architecture in recognition.by_likelihood([f"torchvision:{name}" for name in names], hints):
        if chosen and chosen.rpartition(":")[2].removeprefix("quantized_") not in architecture:
            continue
        for variant in catalogue.variants_of(architecture):
            options = {**variant, "num_classes": classes}
            with contextlib.suppress(TypeError, ValueError):
                if matrices_of(weights.shapes_of(catalogue.build(architecture, options, on_meta=True))) == saved:
                    return recognition.build_matched({architecture: options}, architecture, float_view(checkpoint))
    raise channel.Problem(
        "Its weights are quantized, and their names and shapes match none of torchvision's classifiers. To get its "
        "costs, open it as TorchScript, or name the code that builds its float model.",
        "name code",
    )


def quantize_static(wrapped: Call, example: tuple[Any, ...], in_graph: bool) -> None:
    ao = importlib.import_module("torch.ao.quantization")
    model: Any = wrapped.model.eval()
    backend = torch.backends.quantized.engine
    if in_graph:
        fx = importlib.import_module("torch.ao.quantization.quantize_fx")
        wrapped.model = fx.prepare_fx(model, ao.get_default_qconfig_mapping(backend), example)
        wrapped(*example)
        wrapped.model = fx.convert_fx(wrapped.model)
        return
    if hasattr(model, "fuse_model"):
        model.fuse_model()
    model.qconfig = ao.get_default_qconfig(backend)
    ao.prepare(model, inplace=True)
    wrapped(*example)
    ao.convert(model, inplace=True)


def quantize_dynamic(built: Built, checkpoint: Checkpoint) -> None:
    ao = importlib.import_module("torch.ao.quantization")
    saved = {name for name, place in checkpoint.places.items() if is_quantized(place)}
    layers = {own.rpartition(".")[0] for own, name in built.names.items() if name in saved}
    if any(PACKED_CELLS in name for name in saved):
        layers |= {path for path, module in built.model.named_modules() if isinstance(module, nn.RNNBase)}
    tables = {path for path in layers if "Embedding" in type(built.model.get_submodule(path)).__name__}
    ao.quantize_dynamic(
        built.model,
        {
            path: ao.float_qparams_weight_only_qconfig if path in tables else ao.default_dynamic_qconfig
            for path in layers
        },
        inplace=True,
    )


def is_quantized_model(model: nn.Module) -> bool:
    return any(hasattr(module, "_packed_params") or hasattr(module, "_all_weight_values") for module in model.modules())


def quantize(built: Built, wrapped: Call, example: tuple[Any, ...], checkpoint: Checkpoint) -> None:
    """Converts the float model, unless the user's code has done so already."""
    if wrapped.training:
        raise channel.Problem("Its weights are quantized, and cannot be trained. Open its float checkpoint.")
    if not checkpoint.with_values:
        raise RuntimeError("Quantizing needs real values.")
    channel.progress("Quantizing")
    with torch.no_grad():
        if is_quantized_model(built.model):
            pass
        elif is_static(checkpoint):
            has_stubs = any(type(module).__name__ == "QuantStub" for module in built.model.modules())
            quantize_static(wrapped, example, in_graph=not has_stubs)
        else:
            quantize_dynamic(built, checkpoint)
    built.model, built.quantized = wrapped.model, True
    built.missing, built.unexpected = [], []  # the float model has other weights than the quantized one
    built.assumptions.append("It is quantized anew, so its scales and outputs are not the file's. Its costs are.")
