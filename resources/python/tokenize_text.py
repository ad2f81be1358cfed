"""Turns texts into a model's inputs and saves those with torch.save: tokenize_text.py < REQUEST.json

It reads only tokenizer.json, which names no code.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import tokenizers  # type: ignore[import-untyped, import-not-found, unused-ignore]
import torch


def of_length(tokens: list[int], length: int | None) -> list[int]:
    """A text is cut or repeated."""
    return tokens if length is None else [tokens[place % len(tokens)] for place in range(length)]


def tensor_for(name: str, tokens: list[int], batch: int) -> torch.Tensor:
    if "mask" in name or "token_type" in name:
        tokens = [int("mask" in name)] * len(tokens)
    elif "position" in name:
        tokens = list(range(len(tokens)))
    return torch.tensor([tokens] * batch)


def inputs_for(request: dict[str, Any]) -> dict[str, torch.Tensor]:
    tokenizer = tokenizers.Tokenizer.from_file(request["tokenizer"])
    tokenizer.no_padding()
    config = json.loads(Path(request["config"]).read_bytes()) if os.path.isfile(request["config"]) else {}
    texts = {name: tokenizer.encode(text).ids for name, text in request["texts"].items()}
    if not all(texts.values()):
        raise ValueError("the text has no tokens")
    first = next((tokens for name, tokens in texts.items() if "decoder" not in name), next(iter(texts.values())))
    decoded = next((tokens for name, tokens in texts.items() if "decoder" in name), first)
    decoded = [config.get("decoder_start_token_id") or 0, *decoded[:-1]]
    usual = ["input_ids", "decoder_input_ids"] if config.get("is_encoder_decoder") else ["input_ids"]
    longest = config.get("max_position_embeddings") or config.get("n_positions")
    inputs = {}
    for each in request["inputs"] or [{"name": name} for name in usual]:
        name = each["name"]
        tokens = decoded if "decoder" in name else texts.get(name, first)
        length = each.get("length") or (None if "decoder" in name else request["tokens"] or None)
        if not length and longest and len(tokens) > longest:
            raise ValueError(f"the text has {len(tokens)} tokens, and the model takes at most {longest}")
        row = tensor_for(name, of_length(tokens, length), each.get("batch") or request["batch"])
        inputs[name] = row.to(getattr(torch, each.get("dtype", "int64")))
    return inputs


if __name__ == "__main__":
    asked = json.loads(sys.stdin.buffer.read())
    try:
        draft = f"{asked['output']}.{os.getpid()}"
        torch.save(inputs_for(asked), draft)
        os.replace(draft, asked["output"])
    except Exception as error:  # the library raises plain exceptions
        sys.exit(str(error).partition("\n")[0])
