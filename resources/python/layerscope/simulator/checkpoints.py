"""Keeps a forecast from writing made-up weights, and from replacing or removing real ones.

What the script saves goes to a scratch folder, from where it can load it again.
"""

from __future__ import annotations

import builtins
import contextlib
import hashlib
import importlib
import io
import os
import re
import shutil
from typing import Any

import torch
from torch import nn

from .card import Card
from .placement import CUDA, type_named
from .values import mapped

CHECKPOINT = re.compile(r"\.(pt|pth|ckpt|safetensors|bin|pt2|onnx|gguf)(\.|$)|checkpoint|ckpt", re.IGNORECASE)


def is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def is_checkpoint(path: Any) -> bool:
    name = os.path.basename(os.fsdecode(path)) if is_path(path) else ""
    return bool(CHECKPOINT.search(name)) and not re.search(r"\.(py|pyc|lock)(\.|$)", name)


class Checkpoints:
    def __init__(self, card: Card, scratch: str) -> None:
        self._card, self._scratch = card, scratch
        self._open, self._save, self._load = builtins.open, torch.save, torch.load
        self._remove, self._replace = os.remove, os.replace
        # Until the script has saved something, a new file of weights is a download, and is really written.
        self._has_saved = False

    def install(self) -> None:
        vars(builtins)["open"] = vars(io)["open"] = self.open
        for module in (torch, torch.serialization):
            vars(module).update(save=self.save, load=self.load)
        vars(torch.jit).update(save=self.save_nothing)
        vars(os).update(remove=self.remove, unlink=self.remove, rename=self.replace, replace=self.replace)
        remove_tree = shutil.rmtree

        def rmtree(path: Any, *arguments: Any, **keywords: Any) -> None:
            names = (name for _, folders, files in os.walk(path) for name in (*folders, *files))
            if os.fsdecode(path) == self._scratch or not any(map(is_checkpoint, names)):
                remove_tree(path, *arguments, **keywords)

        vars(shutil)["rmtree"] = rmtree
        with contextlib.suppress(ImportError):
            vars(importlib.import_module("safetensors")).update(serialize_file=self.save_nothing)
            # This spares it the copies to the host, unless it is the module that is importing torch right now.
            vars(importlib.import_module("safetensors.torch")).update(save_file=self.save_nothing)

    def _stand_in(self, path: Any) -> str:
        os.makedirs(self._scratch, 0o700, exist_ok=True)
        return os.path.join(self._scratch, hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest())

    def _as_saved(self, path: Any) -> Any:
        has_stand_in = self._has_saved and is_path(path) and os.path.exists(self._stand_in(path))
        return self._stand_in(path) if has_stand_in else path

    def _is_guarded(self, path: Any) -> bool:
        return is_checkpoint(path) and (self._has_saved or self._card.log.has_begun or os.path.isfile(path))

    def open(self, file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        if mode.strip("rbt") and self._is_guarded(file):
            self._has_saved, real, file = True, self._as_saved(file), self._stand_in(file)
            if mode[0] in "ra" and real != file and os.path.isfile(real):  # it builds on what is there
                with self._open(real, "rb") as source, self._open(file, "wb") as copy:
                    shutil.copyfileobj(source, copy)
        elif is_checkpoint(file):
            file = self._as_saved(file)
        return self._open(file, mode, *arguments, **keywords)

    def save_nothing(self, *_arguments: Any, **_keywords: Any) -> None:
        self._has_saved = True

    def save(self, obj: Any, f: Any, *arguments: Any, **keywords: Any) -> None:
        self._has_saved = True
        name: Any = f if is_path(f) else getattr(f, "name", None)
        if is_path(name) and not os.fsdecode(name).startswith(self._scratch):
            if name is not f and not os.path.getsize(name):  # the script has just made it
                self._remove(name)
            f = self._stand_in(name)
        with torch._C.DisableTorchFunction():  # the card's tensors are saved as the meta tensors that they are
            self._save(obj, f, *arguments, **keywords)

    def load(self, f: Any, map_location: Any = None, *arguments: Any, **keywords: Any) -> Any:
        saved_on: set[str | None] = set()

        def on_host(storage: Any, location: str) -> Any:
            saved_on.add(type_named(location))
            return storage

        if map_location is not None and type_named(map_location) != "cuda":
            return self._load(self._as_saved(f), map_location, *arguments, **keywords)
        loaded = self._load(self._as_saved(f), on_host, *arguments, **keywords)
        return on_card(loaded) if map_location is not None or "cuda" in saved_on else loaded

    def remove(self, path: Any, **keywords: Any) -> None:
        if not is_checkpoint(path):
            self._remove(path, **keywords)

    def replace(self, source: Any, target: Any, **keywords: Any) -> None:
        if (saved := self._as_saved(source)) is not source:
            self._replace(saved, self._stand_in(target))
        elif self._is_guarded(target) and not is_checkpoint(source):  # a temporary file
            self._has_saved = True
            shutil.copyfile(source, self._stand_in(target))
            self._remove(source)
        elif not (self._is_guarded(target) or (self._card.log.has_begun and is_checkpoint(source))):
            self._replace(source, target, **keywords)


def on_card(value: Any) -> Any:
    if isinstance(value, dict):
        for key in value:
            value[key] = on_card(value[key])
        return value
    return mapped(
        value, (torch.Tensor, nn.Module, dict), lambda each: on_card(each) if isinstance(each, dict) else each.to(CUDA)
    )
