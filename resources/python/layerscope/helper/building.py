"""Chooses how a request's model is built, and gives it its checkpoint's weights."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from . import (
    adapter,
    blueprint,
    diffusion,
    hugging_face,
    own_code,
    quantization,
    recognition,
    reparametrisation,
    weights,
)
from .built import Built
from .channel import Problem
from .weights import Checkpoint

Request = dict[str, Any]


def with_special_float(item: dict[str, Any]) -> Any:
    """transformers 5 writes an infinite setting as {"__float__": "Infinity"}."""
    return float(item["__float__"]) if list(item) == ["__float__"] and isinstance(item["__float__"], str) else item


def read_config(path: str) -> dict[str, Any]:
    try:
        config = json.loads(Path(path).read_bytes(), object_hook=with_special_float) if path else {}
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


def check_syntax(path: str) -> None:
    try:
        json.loads(Path(path).read_bytes() if path else "0")
    except ValueError as error:
        raise Problem(f"The config.json beside it is not valid JSON: {error}. Mend it there.") from None


def build_adapted(request: Request, base: Checkpoint) -> Built:
    config = read_config(request["config"])
    built = hugging_face.build(config, base) if base.places else None
    if not built:
        built = blueprint.build(request, config, base.with_values)
        if base.with_values:
            built.assumptions.append("Its base model's weights are not here, so they are as initialised.")
    adapter.add_to(built, Checkpoint(request["adapter"], base.with_values), request["adapter_scale"])
    return built


def build_own(request: Request, checkpoint: Checkpoint) -> Built:
    """The code may prune or normalise its weights itself, or leave that to whoever trained it."""
    built = own_code.from_callable(request["code"], request["arguments"], checkpoint.with_values)
    if quantization.is_quantized_model(built.model):
        return built
    found = reparametrisation.find_all(checkpoint.shapes, with_norms=True)
    if found:
        loadable = set(weights.pair_names(weights.shapes_of(built.model), checkpoint.shapes).values())
        found = {name: each for name, each in found.items() if name not in loadable}
    weights.load_into(built, reparametrisation.plain_view(checkpoint, found))
    reparametrisation.put_back(built, checkpoint, found)
    return built


def build_known(request: Request, checkpoint: Checkpoint, hints: str) -> Built:
    config, chosen = read_config(request["config"]), request["architecture"]
    built = None
    if diffusion.is_config(config) and chosen[:4] not in ("timm", "torc"):
        return diffusion.build(config, checkpoint)
    if "model_type" in config and "architecture" not in config and chosen[:4] not in ("timm", "torc"):
        found = reparametrisation.find_all(checkpoint.shapes, with_norms=False)  # some of its models have their own
        built = hugging_face.build(config, reparametrisation.plain_view(checkpoint, found))
    if not built:
        found = reparametrisation.find_all(checkpoint.shapes, with_norms=True)
        hints += f" timm {config['architecture']}" if "architecture" in config else ""
        plain = reparametrisation.plain_view(checkpoint, found)
        try:
            built = recognition.recognise(plain, hints, chosen, Path(request["index"]))
        except Problem:
            check_syntax(request["config"])  # the likelier cause
            raise
    reparametrisation.put_back(built, checkpoint, found)
    return built


def build(request: Request, checkpoint: Checkpoint) -> Built:
    """A quantized checkpoint gives its float model."""
    if "lent" in request:
        built: Built = request["lent"].build(request, checkpoint.with_values)
        return built
    if request["adapter_scale"] is not None:
        return build_adapted(request, checkpoint)
    if request["blueprint"]:
        return blueprint.build(request, read_config(request["config"]), checkpoint.with_values)
    if request["unpickle"]:
        return own_code.from_pickle(request["file"], request["part"], checkpoint.with_values)
    is_quantized = quantization.has_quantized_weights(checkpoint)
    floats = quantization.float_view(checkpoint) if is_quantized else checkpoint
    if request["code"]:
        return build_own(request, floats)
    if is_quantized and quantization.is_static(checkpoint):
        return quantization.recognise_static(checkpoint, request["name"], request["architecture"])
    return build_known(request, floats, request["name"])
