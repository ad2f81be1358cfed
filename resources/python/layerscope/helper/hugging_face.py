"""Builds a model of the transformers package from its config.json, with that package's own code."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import math
import os
import re
import sys
from typing import Any

import torch
from torch import nn

from . import building_limit, channel, patching, weights
from .built import Built, Spec, tensor_spec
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
    if named := named_class(config):
        return named
    plain = transformers.MODEL_MAPPING[transformers.CONFIG_MAPPING[kind]]
    return plain[0] if isinstance(plain, tuple) else plain


def class_names(config: dict[str, Any]) -> list[str]:
    names = config.get("architectures") or []
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def named_class(config: dict[str, Any]) -> Any:
    """None if transformers has none of the classes that it names."""
    transformers = importlib.import_module("transformers")
    classes = (getattr(transformers, name, None) for name in class_names(config))
    return next((it for it in classes if inspect.isclass(it) and issubclass(it, transformers.PreTrainedModel)), None)


def task_of(name: str) -> str:
    """What a class's name says of its head: "causallm" for LLaMAForCausalLM, and "" for a plain model."""
    task = re.sub(r"^.*For(?=[A-Z])|^.*(?=LMHead)", "", name).lower()
    if task in ("causallm", "lmheadmodel", "conditionalgeneration"):
        return "generation"
    return "" if task == name.lower() and name.endswith("Model") else task


def class_for_task(config: dict[str, Any]) -> str | None:
    """Of the classes for its model_type, the one with the head that a name such as LLaMAForCausalLM stands for."""
    auto = importlib.import_module("transformers.models.auto.modeling_auto")
    kind = config["model_type"]
    tables = [table for key, table in vars(auto).items() if re.fullmatch(r"MODEL_(FOR_\w+_)?MAPPING_NAMES", key)]
    own = [table[kind] for table in tables if isinstance(table.get(kind), str)]
    for name in class_names(config):
        alike = [each for each in own if task_of(each) == task_of(name)]
        if alike:
            return str(max(alike, key=lambda each: len(os.path.commonprefix([each[::-1], name[::-1]]))))
    return None


def with_known_class(config: dict[str, Any], guesses_head: bool = True) -> dict[str, Any]:
    """A config may name no class, or one that transformers lacks. The plain class would then lack the model's head."""
    if named_class(config):
        return config
    name = class_for_task(config)
    if not name and guesses_head and getattr(model_class(config), "main_input_name", "") == "input_ids":
        auto = importlib.import_module("transformers.models.auto.modeling_auto")
        kind = config["model_type"]
        name = auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES.get(kind)
        if not name and kind not in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:  # BERT has such a class, which few use
            name = auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind)
    return {**config, "architectures": [name]} if name else config


def class_assumptions(config: dict[str, Any], model: nn.Module) -> list[str]:
    """`config` is as it was read."""
    if not class_names(config):
        return ["Its config names no class, so this one is a guess. Name yours under 'architectures'."]
    if named_class(config):
        return []
    return [
        f"Its config names {class_names(config)[0]}, which transformers does not have, so {type(model).__name__} "
        "stands for it. If that is wrong, name another under 'architectures'."
    ]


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
    replace = functools.partial(patching.replace, masks)
    replace("is_torchdynamo_exporting", lambda: False)
    replace("find_packed_sequence_indices", lambda *_, **__: None)
    if hasattr(masks, "_non_vmap_expansion_sdpa"):  # a mask that is made with vmap cannot be saved in a graph
        replace("_vmap_expansion_sdpa", lambda rule: lambda *places: rule(*masks._non_vmap_expansion_sdpa(*places)))
        replace("TransformGetItemToIndex", contextlib.nullcontext)
    if any_length:  # whether a sliding window needs a mask depends on the length; flash attention needs none
        replace("_ignore_causal_mask_sdpa", lambda padding_mask, *_, **__: padding_mask is None)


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


def stretched_positions(config: Any, positions: int) -> int:
    """As vLLM reads a scaling of rotary positions. With the other kinds, the config's figure is the stretched one."""
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None)
    if not isinstance(rope, dict) or rope.get("rope_type", rope.get("type")) not in ("linear", "dynamic", "yarn"):
        return positions
    is_yarn = rope.get("rope_type", rope.get("type")) == "yarn"
    original = (is_yarn and rope.get("original_max_position_embeddings")) or positions
    return max(positions, int(original * (rope.get("factor") or 1)))


def longest_text(model: nn.Module) -> int:
    """0 if its config does not say."""
    config = getattr(model, "config", None)
    config = getattr(config, "text_config", config)
    limits = [getattr(config, key, None) for key in ("max_position_embeddings", "max_seq_len")]
    positions = next((each for each in limits if isinstance(each, int) and each > 0), 0)
    for name, table in model.named_modules():  # RoBERTa counts positions from after its padding
        if name.endswith("position_embeddings") and getattr(table, "num_embeddings", None) == positions:
            return positions - (0 if table.padding_idx is None else table.padding_idx + 1)
    return stretched_positions(config, positions)


def scans_text(model: nn.Module) -> bool:
    """As Mamba and linear attention do, chunk by chunk."""
    return any(hasattr(module, "A_log") for module in model.modules())


def unbuilt_parts(config: dict[str, Any], model: nn.Module) -> list[str]:
    """In sentences, what its config describes and transformers does not build."""
    text = config["text_config"] if isinstance(config.get("text_config"), dict) else config
    keys = ("num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_layers")
    if not any(text.get(key) for key in keys) or any("mtp" in name.split(".") for name, _ in model.named_modules()):
        return []
    return ["Its layers for predicting several tokens are left out. Only speculative decoding loads them."]


def class_and_settings(config: dict[str, Any]) -> tuple[Any, Any]:
    channel.progress("Loading transformers")
    kind = model_class(config)
    channel.progress(f"Building {kind.__name__}")
    settings = importlib.import_module("transformers").CONFIG_MAPPING[config["model_type"]]
    return kind, settings.from_dict(without_code(config))


def named_dtype(config: dict[str, Any]) -> torch.dtype | None:
    """A model of several parts may name it only for those. That of its text is then the one that matters."""
    for key in ("dtype", "torch_dtype"):
        if isinstance(dtype := getattr(torch, str(config.get(key)).removeprefix("torch."), None), torch.dtype):
            return dtype
    parts = [key for key, part in config.items() if isinstance(part, dict) and key.endswith(("_config", "coder"))]
    parts.sort(key=lambda key: not key.startswith(("text", "llm", "language", "thinker", "decoder")))
    return next(filter(None, (named_dtype(config[key]) for key in parts if key != "quantization_config")), None)


def with_dtype(config: dict[str, Any], dtype: str | None, is_quantized: bool) -> tuple[dict[str, Any], list[str]]:
    """With the precision to build it in, and what was assumed for that. `dtype` is the user's choice."""
    if dtype or named_dtype(config) or not is_quantized:
        return {**config, "dtype": dtype or config.get("dtype")}, []
    assumed = "It is quantized and its config names no precision, so all else is taken to be in bfloat16."
    return {**config, "dtype": "bfloat16"}, [assumed]


def from_config(config: dict[str, Any], with_values: bool) -> Built:
    """In the precision that the config names."""
    kind, settings = class_and_settings(config)
    with building_limit.bounded(), torch.device("cpu" if with_values else "meta"):
        model = kind._from_config(settings, torch_dtype=named_dtype(config) or torch.float32)
    how = f"as transformers' {kind.__name__} from its config.json"
    return Built(model, how, architectures=[f"transformers:{kind.__name__}"], has_live_paths=True)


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
    built = build_named(with_known_class(config, guesses_head="lm_head.weight" in checkpoint.shapes), checkpoint)
    if built and class_names(config):
        built.assumptions += class_assumptions(config, built.model)
    return built


def build_named(config: dict[str, Any], checkpoint: Checkpoint) -> Built | None:
    dtype = weights.main_dtype(checkpoint)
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
    built.architectures, built.has_live_paths = [f"transformers:{kind.__name__}"], True
    return built
