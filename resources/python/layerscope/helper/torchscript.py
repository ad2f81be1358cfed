"""Loads and traces TorchScript in any PyTorch. 2.16 has dropped the names from torch.jit, and kept their modules."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn


def load(path: str, device: str | torch.device) -> Any:
    from torch.jit import _serialization

    return _serialization.load(path, map_location=device)


def traced_bytes(model: nn.Module, example: tuple[Any, ...], extra_files: dict[str, str]) -> bytes:
    """The file that saving the model's trace gives."""
    from torch.jit._trace import trace

    return bytes(trace(model, example, strict=False, check_trace=False).save_to_buffer(_extra_files=extra_files))
