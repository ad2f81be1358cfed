"""Reads tensors from the places that Layerscope has found in a zip, or makes them up. Nothing is unpickled."""

from __future__ import annotations

import io
import zipfile
from typing import Any

import torch
from torch import Tensor

from ..helper.channel import Problem
from ..helper.places import sparse_tensor


class Archive:
    """Entries are named from the folder that holds the model. "a.pt!data/0" is in an archive inside this one."""

    def __init__(self, file: Any) -> None:
        self._zip = zipfile.ZipFile(file)
        self._inner: dict[str, Archive] = {}
        self._names: dict[str, str] = {}
        for name in sorted(self._zip.namelist(), key=len, reverse=True):
            parts = name.split("/")
            self._names.update({"/".join(parts[start:]): name for start in range(len(parts))})

    def read(self, name: str) -> bytes:
        outer, nested, rest = name.partition("!")
        if nested:
            if outer not in self._inner:
                self._inner[outer] = Archive(io.BytesIO(self.read(outer)))
            return self._inner[outer].read(rest)
        if name not in self._names:
            raise Problem("It is inside another zip. Unzip it first.")
        with self._zip.open(self._names[name]) as entry:
            entry._expected_crc = None  # type: ignore[attr-defined]  # torch.save can be told to leave checksums out
            return entry.read()


class Files:
    def __init__(self) -> None:
        self._archives: dict[str, Archive] = {}

    def tensor(self, place: dict[str, Any]) -> Tensor:
        """`place` is the protocol's TensorPlace."""
        if place["form"].startswith("sparse_"):
            return sparse_tensor(place, [self.tensor(part) for part in place["parts"]])
        dtype = getattr(torch, place["dtype"])
        if 0 in place["shape"]:
            return torch.empty(place["shape"], dtype=dtype)
        if place["file"] not in self._archives:
            self._archives[place["file"]] = Archive(place["file"])
        data = bytearray(self._archives[place["file"]].read(place["storage"]))
        # The copy is aligned as PyTorch's kernels like it.
        storage = torch.frombuffer(data, dtype=torch.uint8).clone().view(dtype)
        return storage.as_strided(place["shape"], place["strides"], place["offset"])


def fill_with_made_up_values(tensor: Tensor, name: str) -> Tensor:
    """Such that activations stay of ordinary size, since a processor is slower on those near zero."""
    if not tensor.is_floating_point():
        return tensor.zero_()
    if tensor.dim() < 2:
        return tensor.fill_(0 if "bias" in name or "mean" in name else 1)
    return tensor.copy_(torch.randn(tensor.shape) / max(tensor[:1].numel(), 1) ** 0.5)
