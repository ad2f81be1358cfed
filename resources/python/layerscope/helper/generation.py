"""What a language model of transformers holds while it generates, beside its weights, keys and values."""

from __future__ import annotations

import re
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .hugging_face import scans_text
from .known_values import KnownValues


def held_after(model: nn.Module, tokens: int) -> list[Tensor]:
    """All that transformers' cache has of a sequence, but for its keys and values."""
    text = torch.ones(1, tokens, dtype=torch.long, device=next(model.parameters()).device)
    known = KnownValues(text.device)
    known.assume(text)
    with torch.no_grad(), known:
        output = model(text, use_cache=True)
    caches = {id(value): value for value in output.values() if type(value).__name__.endswith("Cache")}.values()
    holders = [holder for cache in caches for holder in (cache, *getattr(cache, "layers", []))]
    of_attention = ("keys", "values", "key_cache", "value_cache")
    held = [value for holder in holders for key, value in vars(holder).items() if key not in of_attention]
    floats = [each for each in tree_leaves(held) if isinstance(each, Tensor) and each.is_floating_point()]
    return [each for each in floats if each.dim() > 1 and each.numel()]


def kept_tensors(model: nn.Module) -> list[dict[str, Any]]:
    """As the protocol's KeptTensor: recurrent states, and what indexers keep of each token or group of tokens."""
    if getattr(model, "main_input_name", "") != "input_ids" or not hasattr(model, "generate"):
        return []
    kinds = " ".join({type(module).__name__ for module in model.modules()})
    has_indexer = bool(re.search("Indexer|Compressor", kinds))
    if not has_indexer and not scans_text(model) and not re.search("Conv1d|Lightning", kinds):
        return []
    step = 128  # a multiple of the groups that tokens are compressed in
    short = held_after(model, step if has_indexer else 8)
    kept = []
    for before, after in zip(short, held_after(model, 2 * step) if has_indexer else short):
        shape, tokens = list(before.shape), 0
        for side, size in enumerate(after.shape):
            if (growth := size - shape[side]) > 0:
                shape[side], tokens = 1, max(1, step // growth)
        kept.append({"shape": shape, "dtype": str(before.dtype).removeprefix("torch."), "tokens": tokens})
    return kept


def table_positions(config: Any, rope: dict[str, Any]) -> int:
    """How many positions vLLM works out ahead. It scales even a limit that has been scaled already."""
    positions, kind = getattr(config, "max_position_embeddings", 0) or 0, rope.get("rope_type", rope.get("type"))
    if kind == "yarn":
        positions = rope.get("original_max_position_embeddings") or positions
    if kind in ("linear", "dynamic", "yarn"):
        positions *= rope.get("factor") or 1
    return int(positions * (4 if "mrope_section" in rope else 1))  # for the frames of a video


def rotary_tables(model: Any) -> list[list[int]]:
    """Positions by features, once for each set of rotary settings that its text has."""
    if not hasattr(model, "main_input_name"):
        return []
    config = model.config.get_text_config() if hasattr(model.config, "get_text_config") else model.config
    settings = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    tables = {}
    for module in model.modules():
        for name, frequencies in module.named_buffers(recurse=False) if vars(module).get("config") is config else ():
            if name.endswith("inv_freq") and "original" not in name:
                rope = settings.get(name.removesuffix("_inv_freq"), settings)
                tables[str(rope), frequencies.numel()] = [table_positions(config, rope), 2 * frequencies.numel()]
    return list(tables.values())
