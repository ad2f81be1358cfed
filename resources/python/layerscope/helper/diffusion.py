"""Builds a model of the diffusers package from its config.json, and gives it the inputs of one step."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import math
import sys
from collections import ChainMap
from typing import Any

import torch

from . import building_limit, channel, weights
from .built import Built, Spec, tensor_spec
from .recognition import USE_YOUR_CODE
from .weights import Checkpoint

# What a config does not say, as the pipelines of each family have it: the latent of a picture of 1,024 pixels, or of
# about five seconds of video. By a part of the class's name; the first that has a key holds.
FAMILIES: dict[str, dict[str, Any]] = {
    "AutoencoderKLWan": {"frames": 17, "side": 256},
    "AutoencoderKLCogVideoX": {"frames": 9},
    "Autoencoder": {"side": 512},
    "Flux": {"is_packed": True, "side": 64, "text": 512},
    "Chroma": {"is_packed": True, "side": 64, "text": 512},
    "QwenImage": {"is_packed": True, "side": 64, "text": 128},
    "LTX": {"is_packed": True, "frames": 16, "side": 16, "text": 128},
    "CogVideoX": {"frames_first": True},
    "SpatioTemporal": {"frames_first": True, "frames": 14, "text": 1},
    "Wan": {"frames": 21, "side": 80, "text": 512},
    "UNetMotion": {"frames": 16},
    "HunyuanVideo": {"text": 256},
    "SD3": {"text": 77 + 256},
    "PixArt": {"text": 120},
    "Sana": {"text": 300},
    "AuraFlow": {"text": 256},
    "": {"side": 64, "text": 77},
}
TEXT_WIDTHS = "encoder_hid_dim joint_attention_dim caption_channels text_embed_dim text_dim cross_attention_dim"


def is_config(config: dict[str, Any]) -> bool:
    return isinstance(config.get("_class_name"), str) and "architectures" not in config


def model_class(name: str) -> Any:
    if not importlib.util.find_spec("diffusers"):
        raise channel.Problem(
            f"Its config.json is for diffusers' {name}, and {sys.executable} has no diffusers. Install it there (pip "
            "install diffusers), or choose another Python.",
            "choose python",
        )
    channel.progress("Loading diffusers")
    diffusers = importlib.import_module("diffusers")
    kind = getattr(diffusers, name, None)
    if not inspect.isclass(kind) or not issubclass(kind, diffusers.ModelMixin):
        raise channel.Problem(
            f"Its config.json is for '{name}', which is no model of diffusers {diffusers.__version__}. Code that a "
            f"config names is never run. Update diffusers, if a later one has it. {USE_YOUR_CODE}",
            "name code",
        )
    return kind


def first_number(config: Any, keys: str, otherwise: int = 0) -> int:
    for key in keys.split():
        value = config.get(key)
        if isinstance(value := value[0] if isinstance(value, (list, tuple)) and value else value, int) and value > 0:
            return value
    return otherwise


def latent_sizes(model: Any, family: ChainMap[str, Any]) -> list[int]:
    """Its length; or its height and width, after its frames if it has any."""
    config, kinds = model.config, {type(module) for module in model.modules()}
    if torch.nn.Conv1d in kinds and torch.nn.Conv2d not in kinds:
        return [first_number(config, "sample_size", 1 << 16)]
    size = config.get("sample_size")
    sides = list(size) if isinstance(size, (list, tuple)) else None
    sides = sides or [first_number(config, f"sample_size sample_{it}", family["side"]) for it in ("height", "width")]
    frames = first_number(config, "num_frames", family.get("frames", 0))
    if pictures := first_number(config, "sample_frames"):
        frames = (pictures - 1) // first_number(config, "temporal_compression_ratio", 1) + 1
    if not frames and any(issubclass(kind, torch.nn.Conv3d) for kind in kinds):
        frames = 9
    step = first_number(config, "patch_size_t", 1)
    return [math.ceil(frames / step) * step, *sides] if frames else sides


def added_conditions(model: Any, floats: str) -> list[Spec]:
    """SDXL's pooled text with six sizes, and PixArt's resolution."""
    config = model.config
    shapes = {}
    if config.get("addition_embed_type") == "text_time":
        width, each = config["projection_class_embeddings_input_dim"], config["addition_time_embed_dim"]
        sizes = 5 if width - 5 * each == 1280 else 6  # the refiner has five
        shapes = {"text_embeds": width - sizes * each, "time_ids": sizes}
    elif getattr(model, "use_additional_conditions", False):
        shapes = {"resolution": 2, "aspect_ratio": 1}
    return [tensor_spec(f"added_cond_kwargs.{name}", 1, size, dtype=floats) for name, size in shapes.items()]


def usual_inputs(model: Any) -> list[Spec]:
    """One for each argument of its forward that its config gives a size for."""
    config, floats = model.config, str(model.dtype).removeprefix("torch.")
    family = ChainMap(*(row for part, row in FAMILIES.items() if part in type(model).__name__))
    takes = inspect.signature(model.forward).parameters
    channels, sizes = first_number(config, "in_channels audio_channels", 3), latent_sizes(model, family)
    latent = (
        [sizes[0], channels, *sizes[1:]] if family.get("frames_first") and "timestep" in takes else [channels, *sizes]
    )
    text, text_width = first_number(config, "max_text_seq_length", family["text"]), first_number(config, TEXT_WIDTHS)
    axes = len(config.get("axes_dims_rope") or "xyz")
    pixels = 2 ** (len(config.get("conditioning_embedding_out_channels") or "x") - 1)
    has_classes = first_number(config, "num_class_embeds num_embeds_ada_norm") and not text_width
    has_mask = "encoder_attention_mask" in takes and takes["encoder_attention_mask"].default is inspect.Parameter.empty
    shapes: dict[str, Any] = {
        next(iter(takes)): [1, math.prod(sizes), channels] if family.get("is_packed") else [1, *latent],
        "timestep": [1],
        "encoder_hidden_states": text_width and [1, text, text_width],
        "encoder_attention_mask": has_mask and [1, text],
        "pooled_projections": [1, first_number(config, "pooled_projection_dim")],
        "class_labels": (has_classes or config.get("num_class_embeds")) and [1],
        "guidance": config.get("guidance_embeds") and [1],
        "timestep_cond": config.get("time_cond_proj_dim") and [1, config["time_cond_proj_dim"]],
        "img_ids": [math.prod(sizes), axes],
        "txt_ids": [text, axes],
        "added_time_ids": [1, 3],
        "controlnet_cond": [1, first_number(config, "conditioning_channels", channels), *(it * pixels for it in sizes)],
    }
    specs = [
        tensor_spec(name, *shape, dtype="int64" if name == "class_labels" else floats)
        for name, shape in shapes.items()
        if shape and name in takes
    ]
    numbers = dict(zip(("num_frames", "height", "width"), sizes)) if "num_frames" in takes else {}
    if "img_shapes" in takes:
        numbers.update({f"img_shapes.0.0.{place}": size for place, size in enumerate([1, *sizes])})
    specs += [{**tensor_spec(name), "kind": "int", "value": size} for name, size in numbers.items()]
    return specs + (added_conditions(model, floats) if "added_cond_kwargs" in takes else [])


def from_config(config: dict[str, Any], dtype: torch.dtype, with_values: bool) -> Built:
    kind = model_class(config["_class_name"])
    channel.progress(f"Building {kind.__name__}")
    settings = {key: value for key, value in config.items() if not key.startswith(("_", "quantization_"))}
    with building_limit.bounded(), torch.device("cpu" if with_values else "meta"):
        model = kind.from_config(settings)
    torch.nn.Module.to(model, dtype)
    name = type(model).__name__
    built = Built(model, f"as diffusers' {name} from its config.json", architectures=[f"diffusers:{name}"])
    built.usual_inputs, built.has_live_paths = usual_inputs(model), True
    if any(spec["name"] == "timestep" for spec in built.usual_inputs):
        built.assumptions.append(
            "These figures are of one denoising step. A picture takes many, and classifier-free guidance doubles "
            "the batch of each."
        )
    return built


def build(config: dict[str, Any], checkpoint: Checkpoint) -> Built:
    built = from_config(config, weights.main_dtype(checkpoint), checkpoint.with_values)
    # Folders from before 2023 have other names for the layers of attention.
    modern = {"query": "to_q", "key": "to_k", "value": "to_v", "proj_attn": "to_out.0"}
    own, names = weights.shapes_of(built.model), {}
    for name in checkpoint.shapes:
        renamed = ".".join(modern.get(part, part) for part in name.split("."))
        names[renamed if renamed in own else name] = name
    weights.load_into(built, checkpoint.renamed(names))
    return built
