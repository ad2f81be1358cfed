"""Builds a model of the transformers package from its config.json, with that package's own code."""

from __future__ import annotations

import importlib
import inspect
import math
import re
import sys
from collections import Counter
from typing import Any

import torch
from torch import nn

from . import channel, weights
from .built import Built, Spec, tensor_spec
from .places import dtype_of
from .recognition import USE_YOUR_CODE
from .weights import Checkpoint, Shapes


def without_code(config: Any) -> Any:
    """Drops, at any depth, every key through which a config can name code, a kernel or another repository."""
    if not isinstance(config, dict):
        return config
    refused = ("auto_map", "custom_pipelines", "trust_remote_code", "quantization_config", "transformers_weights")
    return {
        key: None
        if key == "backbone" and "/" in str(value)
        else key != "use_pretrained_backbone" and without_code(value)
        for key, value in config.items()
        if not (key.startswith("_") or key in refused or "implementation" in key or "kernels" in key.split("_"))
    }


def model_class(config: dict[str, Any]) -> Any:
    transformers = importlib.import_module("transformers")
    kind = config["model_type"]
    if kind not in transformers.CONFIG_MAPPING:
        raise channel.Problem(
            f"Its config.json is for '{kind}', which transformers {transformers.__version__} does not have. Code that "
            f"a config names is never run. Update transformers, if a later one has it. {USE_YOUR_CODE}",
            "name code",
        )
    for name in config.get("architectures") or []:
        named = getattr(transformers, str(name), None)
        if inspect.isclass(named) and issubclass(named, transformers.PreTrainedModel):
            return named
    plain = transformers.MODEL_MAPPING[transformers.CONFIG_MAPPING[kind]]
    return plain[0] if isinstance(plain, tuple) else plain


def with_language_head(config: dict[str, Any]) -> dict[str, Any]:
    """A config that was saved without a model names no class. For a language model, the plain one lacks its head."""
    if config.get("architectures"):
        return config
    auto = importlib.import_module("transformers.models.auto.modeling_auto")
    kind = config["model_type"]
    name = auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES.get(kind)
    if not name and kind not in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:  # BERT has such a class, which few use
        name = auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind)
    is_of_text = name and getattr(model_class(config), "main_input_name", "") == "input_ids"
    return {**config, "architectures": [name]} if is_of_text else config


def image_spec(config: Any) -> Spec:
    size = getattr(config, "image_size", None) or 224
    height, width = size if isinstance(size, (list, tuple)) else (size, size)
    frames = [config.num_frames] if hasattr(config, "num_frames") else []
    return tensor_spec("pixel_values", 1, *frames, getattr(config, "num_channels", 3), height, width)


def usual_inputs(model: Any) -> list[Spec]:
    config, main = model.config, model.main_input_name
    takes = inspect.signature(model.forward).parameters
    text, vision = getattr(config, "text_config", config), getattr(config, "vision_config", None)
    positions = getattr(text, "max_position_embeddings", 0) or 0
    tokens = tensor_spec("input_ids", 1, positions - 2 if 2 < positions <= 130 else 128, dtype="int64")
    if vision and "input_ids" in takes and "pixel_values" in takes and not model.can_generate():
        return [tokens, image_spec(vision)]
    if main == "pixel_values":
        first = image_spec(vision or getattr(config, "encoder", config))
    elif main == "input_features" and hasattr(config, "num_mel_bins"):
        first = tensor_spec(main, 1, config.num_mel_bins, 2 * config.max_source_positions)
    elif main == "input_values":
        first = tensor_spec(
            main, 1, *((config.max_length, config.num_mel_bins) if hasattr(config, "num_mel_bins") else (16000,))
        )
    else:
        first = tokens
    decodes = getattr(config, "is_encoder_decoder", False) and "decoder_input_ids" in takes
    return [first, tensor_spec("decoder_input_ids", 1, 32, dtype="int64")] if decodes else [first]


def switch_off_cache(model: nn.Module) -> None:
    for module in model.modules():
        config: Any = getattr(module, "config", None)
        if getattr(config, "use_cache", False):
            config.use_cache = False


def attend_as_when_eager(any_length: bool) -> None:
    """In an export, transformers makes a mask where it otherwise would not, which rules out flash attention."""
    masks: Any = sys.modules.get("transformers.masking_utils")
    if not hasattr(masks, "_ignore_causal_mask_sdpa"):
        return
    masks.is_torchdynamo_exporting = lambda: False
    masks.find_packed_sequence_indices = lambda *_, **__: None
    if any_length:  # whether a sliding window needs a mask depends on the length; flash attention needs none
        masks._ignore_causal_mask_sdpa = lambda padding_mask, *_, **__: padding_mask is None


def attention_windows(model: nn.Module) -> dict[str, int]:
    """By the path of each attention layer that has one."""
    windows = {}
    for path, module in model.named_modules():
        config, place = getattr(module, "config", None), getattr(module, "layer_idx", None)
        if not type(module).__name__.endswith("Attention") or place is None:
            continue
        kinds = getattr(config, "layer_types", None)
        kind = kinds[place] if kinds and place < len(kinds) else "sliding_attention"
        key = {"sliding_attention": "sliding_window", "chunked_attention": "attention_chunk_size"}.get(kind, "")
        if isinstance(size := getattr(config, key, None), int) and size > 0:
            windows[path] = size
    return windows


def longest_text(model: nn.Module) -> int:
    """0 if its config does not say."""
    config = getattr(model, "config", None)
    positions = getattr(getattr(config, "text_config", config), "max_position_embeddings", 0)
    return max(positions, 0) if isinstance(positions, int) else 0


def class_and_settings(config: dict[str, Any]) -> tuple[Any, Any]:
    channel.progress("Loading transformers")
    kind = model_class(config)
    channel.progress(f"Building {kind.__name__}")
    settings = importlib.import_module("transformers").CONFIG_MAPPING[config["model_type"]]
    return kind, settings.from_dict(without_code(config))


def from_config(config: dict[str, Any], with_values: bool) -> Built:
    """In the precision that the config names."""
    kind, settings = class_and_settings(config)
    dtype = getattr(torch, str(config.get("dtype") or config.get("torch_dtype")), None)
    with torch.device("cpu" if with_values else "meta"):
        model = kind._from_config(settings, torch_dtype=dtype if isinstance(dtype, torch.dtype) else torch.float32)
    how = f"as transformers' {kind.__name__} from its config.json"
    return Built(model, how, architectures=[f"transformers:{kind.__name__}"])


def renamed_pairs(own: Shapes, saved: Shapes) -> dict[str, str]:
    """Pairs weights that transformers has renamed, by their last two names, their numbers and their shape."""

    def by_trait(shapes: Shapes) -> dict[Any, str]:
        return {(*name.split(".")[-2:], *re.findall(r"\d+", name), shape): name for name, shape in shapes.items()}

    theirs = by_trait(saved)
    return {name: theirs[trait] for trait, name in by_trait(own).items() if trait in theirs}


def build_weightless(config: dict[str, Any], checkpoint: Checkpoint, dtype: torch.dtype) -> Built | None:
    """Loading joins the weights of experts, which takes all their memory. None unless all elements are there."""
    built = from_config({**config, "dtype": str(dtype).removeprefix("torch.")}, with_values=False)
    own, saved = weights.shapes_of(built.model), checkpoint.shapes
    pairs = {name: other for name, other in weights.pair_names(own, saved).items() if own[name] == saved[other]}
    state = built.model.state_dict(keep_vars=True)
    paired, used = {id(state[name]) for name in pairs}, set(pairs.values())
    own_rest = {name: shape for name, shape in own.items() if id(state[name]) not in paired}
    saved_rest = {name: shape for name, shape in saved.items() if name not in used}
    if sum(map(math.prod, own_rest.values())) != sum(map(math.prod, saved_rest.values())):
        return None
    pairs.update(renamed_pairs(own_rest, saved_rest))
    built.names = {name: checkpoint.saved_name(other) for name, other in pairs.items()}
    built.how += ", which it fits by names and shapes"
    return built


def build(config: dict[str, Any], checkpoint: Checkpoint) -> Built | None:
    """None if the config is of another model than these weights."""
    if "lm_head.weight" in checkpoint.shapes:
        config = with_language_head(config)
    floats = Counter(dtype_of(place) for place in checkpoint.places.values() if len(place["shape"]) > 1)
    dtype = max((each for each in floats if each.is_floating_point), key=lambda it: floats[it], default=torch.float32)
    if not checkpoint.with_values and (weightless := build_weightless(config, checkpoint, dtype)):
        return weightless
    kind, settings = class_and_settings(config)
    tensors = checkpoint.tensors()
    # transformers may rename weights as it loads them, but does not copy them, so match them by address.
    name_at = {tensor.data_ptr(): name for name, tensor in reversed(tensors.items())}
    model, report = kind.from_pretrained(
        None,
        config=settings,
        state_dict=tensors,
        torch_dtype=dtype,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    own = model.state_dict()
    missing = sorted(
        [*report["missing_keys"], *(key if isinstance(key, str) else key[0] for key in report["mismatched_keys"])]
    )
    if sum(own[name].numel() for name in missing if name in own) > sum(value.numel() for value in own.values()) / 2:
        return None
    built = Built(model, f"as transformers' {kind.__name__} from its config.json, which it fits by names and shapes")
    first_names = {value.data_ptr(): name for name, value in reversed(own.items())}
    built.names = {name: name_at[place] for place, name in first_names.items() if place in name_at}
    built.names.update(weights.pair_names(weights.shapes_of(model), checkpoint.shapes))
    built.names = {name: checkpoint.saved_name(other) for name, other in built.names.items()}
    built.missing, built.unexpected = missing, sorted(report["unexpected_keys"])
    built.architectures = [f"transformers:{kind.__name__}"]
    return built
