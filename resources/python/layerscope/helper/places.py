"""Reads tensors from the places that Layerscope has found in a file. Nothing is unpickled."""

from __future__ import annotations

import io
import math
import zipfile
from typing import Any

import torch
from torch import Tensor

from .channel import Problem

# As the protocol's TensorPlace.
Place = dict[str, Any]


def is_quantized(place: Place) -> bool:
    return str(place["dtype"]).startswith("q")


def dtype_of(place: Place) -> torch.dtype:
    """A quantized weight is read as floats, to be quantized again once its model has been built."""
    dtype: torch.dtype = torch.float32 if is_quantized(place) else getattr(torch, place["dtype"])
    return dtype


def sparse_tensor(place: Place, parts: list[Tensor]) -> Tensor:
    """`parts` are its values and then its indices, the innermost first."""
    if place["form"] == "sparse_coo":
        return torch.sparse_coo_tensor(parts[1], parts[0], place["shape"], check_invariants=True).coalesce()
    layout = getattr(torch, place["form"])
    return torch.sparse_compressed_tensor(
        parts[2], parts[1], parts[0], place["shape"], layout=layout, check_invariants=True
    )


class Archive:
    """Entries are named from the folder that holds the model."""

    def __init__(self, file: str | io.BytesIO) -> None:
        self._zip = zipfile.ZipFile(file)
        indexes = [name for name in self._zip.namelist() if name.rpartition("/")[2] == "data.pkl"]
        if not indexes:
            raise Problem("Its weights are inside another zip. Unzip it first.")
        self._folder = min(indexes, key=len).removesuffix("data.pkl")

    def read(self, name: str) -> bytearray:
        with self._zip.open(self._folder + name) as entry:
            entry._expected_crc = None  # type: ignore[attr-defined]  # torch.save can be told to leave checksums out
            return bytearray(entry.read())


class Reader:
    """Tensors that share a storage in the file share it here too."""

    def __init__(self) -> None:
        self._archives: dict[str, Archive] = {}
        self._storages: dict[tuple[str, str], Tensor] = {}

    def tensor(self, place: Place) -> Tensor:
        if place["form"].startswith("sparse_"):
            return sparse_tensor(place, [self.tensor(part) for part in place["parts"]])
        if place["form"] == "chunked":
            return self._joined(place)
        if not place["storage"] or 0 in place["shape"] or place["dtype"] in ("quint4x2", "quint2x4"):
            return torch.zeros(place["shape"], dtype=dtype_of(place))
        key = (place["file"], place["storage"])
        if key not in self._storages:
            self._storages[key] = torch.frombuffer(self._bytes_of(place), dtype=torch.uint8)
        stored = getattr(torch, place["dtype"].removeprefix("q"))
        values = self._storages[key].view(stored).as_strided(place["shape"], place["strides"], place["offset"])
        # Its scales are not read, so the integers get the spread that a fresh layer has.
        return values / (128 * math.sqrt(values[:1].numel())) if is_quantized(place) else values

    def _joined(self, place: Place) -> Tensor:
        whole = torch.zeros(place["shape"], dtype=dtype_of(place))
        for chunk in place["parts"]:
            region = tuple(slice(start, start + size) for start, size in zip(chunk["corner"], chunk["shape"]))
            whole[region] = Reader().tensor(chunk)
        return whole

    def _bytes_of(self, place: Place) -> bytearray:
        if place["start"] < 0:
            if place["file"] not in self._archives:
                self._archives[place["file"]] = Archive(place["file"])
            return self._archives[place["file"]].read(place["storage"])
        data = bytearray(place["bytes"])
        with open(place["file"], "rb") as file:
            file.seek(place["start"])
            file.readinto(data)
        return Archive(io.BytesIO(data)).read(place["entry"]) if place["entry"] else data
