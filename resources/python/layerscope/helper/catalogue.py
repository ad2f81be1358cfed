"""The architectures of torchvision and timm, and an index of them by the names and shapes of their weights.

Building all of them takes minutes, so an index comes with Layerscope. What an installed version has beyond it is built
once, and kept in the cache. The index only proposes: every match is then checked against the real architecture.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn

from . import channel
from .weights import Shapes, shapes_of

SHIPPED_INDEX = Path(__file__).with_name("architectures.txt")
# A transposed convolution, whose second dimension is the number of keypoints.
KEYPOINT_SCORES = "kps_score_lowres"
LIBRARIES = ("torchvision", "timm")


def installed_libraries() -> list[str]:
    return [name for name in LIBRARIES if importlib.util.find_spec(name)]


def installed_architectures() -> list[str]:
    """As "library:name"."""
    names = []
    for library in installed_libraries():
        models = importlib.import_module(library + ".models")
        names += [f"{library}:{name}" for name in models.list_models() if not name.startswith(("quantized_", "test_"))]
    return names


def variants_of(architecture: str) -> list[dict[str, Any]]:
    library, _, name = architecture.partition(":")
    if library == "timm":
        return [{}, {"num_classes": 0}]
    takes = inspect.signature(importlib.import_module("torchvision.models").get_model_builder(name)).parameters
    plain: dict[str, Any] = {"weights_backbone": None} if "weights_backbone" in takes else {}
    if name in ("googlenet", "inception_v3"):
        return [{"aux_logits": choice, "init_weights": False} for choice in (True, False)]
    if "aux_loss" in takes:
        return [plain, {**plain, "aux_loss": True}]
    # A detector that starts from trained weights has frozen batch norms, and SSDlite then has a wider backbone.
    is_detector = "trainable_backbone_layers" in takes and not name.endswith("_v2")
    return [plain, {"weights_backbone": "DEFAULT"}] if is_detector else [plain]


@contextlib.contextmanager
def loading_nothing() -> Iterator[None]:
    """Lets torchvision build a model as if for its trained weights, which the checkpoint replaces anyway."""
    weights = importlib.import_module("torchvision.models").WeightsEnum
    with mock.patch.object(weights, "get_state_dict"), mock.patch.object(nn.Module, "load_state_dict"):
        yield


def build(architecture: str, options: dict[str, Any], on_meta: bool) -> nn.Module:
    library, _, name = architecture.partition(":")
    models = importlib.import_module(library + ".models")
    create = models.create_model if library == "timm" else models.get_model
    if options.get("weights_backbone"):
        create = loading_nothing()(create)
    model: nn.Module
    if on_meta:
        # A few constructors work out their widths with tensors, and need real ones.
        with contextlib.suppress(RuntimeError, TypeError), torch.device("meta"):
            model = create(name, **options)
            return model
    model = create(name, **options)
    return model.to("meta") if on_meta else model


def fingerprint(shapes: Shapes) -> str:
    """Hashes the names and shapes without each first dimension, so that the number of classes does not matter."""
    sized = {name: shape[2:] if KEYPOINT_SCORES in name else shape[1:] for name, shape in shapes.items()}
    lines = sorted(f"{name}{shape}" for name, shape in sized.items() if not name.endswith("num_batches_tracked"))
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:10]


def index_line(architecture: str) -> str:
    """Its name, and the fingerprint of each variant that can be built."""
    prints = []
    for options in variants_of(architecture):
        with contextlib.suppress(Exception):
            prints.append(fingerprint(shapes_of(build(architecture, options, on_meta=True))))
    return " ".join([architecture, *prints]) + "\n"


def read_index(path: Path) -> dict[str, list[str]]:
    """A last line without its line feed was cut off, and is left out."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return {words[0]: words[1:] for words in map(str.split, lines) if words}


def extend_index(index: dict[str, list[str]], cache: Path) -> None:
    """Adds the installed architectures that it lacks. Each is cached as it is done, so a stop loses nothing."""
    index.update(read_index(cache))
    with contextlib.suppress(OSError):
        os.truncate(cache, cache.read_bytes().rfind(b"\n") + 1)
    unknown = [name for name in installed_architectures() if name not in index]
    for step, name in enumerate(unknown, 1):
        channel.progress("Indexing new architecture", step, len(unknown))
        line = index_line(name)
        # If the cache cannot be written, the next run is only slower.
        with contextlib.suppress(OSError), cache.open("a") as file:
            file.write(line)
        index[name] = line.split()[1:]
