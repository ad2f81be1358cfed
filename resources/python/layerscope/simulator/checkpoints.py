"""Keeps a forecast from writing made-up weights, from removing real ones, and from replacing any earlier file.

What the script saves goes to a scratch folder, from where it can load it again.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import hashlib
import importlib
import io
import os
import re
import shutil
import stat
import time
from typing import Any

import torch
from torch import nn

from . import ending
from .card import Card
from .placement import CUDA, type_named
from .values import mapped

CHECKPOINT = re.compile(r"\.(pt|pth|ckpt|safetensors|bin|pt2|onnx|gguf)(\.|$)|checkpoint|ckpt", re.IGNORECASE)


def is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def is_checkpoint(path: Any) -> bool:
    name = os.path.basename(os.fsdecode(path)) if is_path(path) else ""
    return bool(CHECKPOINT.search(name)) and not re.search(r"\.(py|pyc|lock)(\.|$)", name)


def is_in_checkpoint(path: Any) -> bool:
    return is_path(path) and is_checkpoint(os.path.dirname(os.path.normpath(path)))


class Checkpoints:
    def __init__(self, card: Card, scratch: str) -> None:
        self._card, self._scratch = card, scratch
        self._open, self._save, self._load = builtins.open, torch.save, torch.load
        self._remove, self._replace, self._stat = os.remove, os.replace, os.stat
        self._started = time.time()
        self._stand_ins: dict[str | bytes, str] = {}
        # Until the script has saved something, a new file of weights is a download, and is really written.
        self._has_saved = False

    def install(self) -> None:
        vars(builtins)["open"] = vars(io)["open"] = self.open
        for module in (torch, torch.serialization):
            vars(module).update(save=self.save, load=self.load)
        vars(torch.jit).update(save=self.save_nothing)
        vars(os).update(remove=self.remove, unlink=self.remove, rename=self.replace, replace=self.replace)
        vars(os).update({name: self._on_stand_in(vars(os)[name]) for name in ("stat", "lstat", "chmod", "utime")})
        remove_tree, make_folder, make_link = shutil.rmtree, os.mkdir, os.symlink

        def mkdir(path: Any, *arguments: Any, **keywords: Any) -> None:
            make_folder(path, *arguments, **keywords)
            if is_checkpoint(path):  # a later run would try to resume from it
                ending.folders_to_remove.append(os.path.abspath(path))

        def symlink(source: Any, target: Any, *arguments: Any, **keywords: Any) -> None:
            if not (self._has_saved and is_checkpoint(source)):
                make_link(source, target, *arguments, **keywords)

        def rmtree(path: Any, *arguments: Any, **keywords: Any) -> None:
            names = (name for _, folders, files in os.walk(path) for name in (*folders, *files))
            if os.fsdecode(path) == self._scratch or not (is_checkpoint(path) or any(map(is_checkpoint, names))):
                remove_tree(path, *arguments, **keywords)

        vars(shutil)["rmtree"] = rmtree
        vars(os).update(mkdir=mkdir, symlink=symlink)
        with contextlib.suppress(ImportError):
            vars(importlib.import_module("safetensors")).update(serialize_file=self.save_nothing)
            # This spares it the copies to the host, unless it is the module that is importing torch right now.
            vars(importlib.import_module("safetensors.torch")).update(save_file=self.save_nothing)

    def _stand_in(self, path: Any) -> str:
        os.makedirs(self._scratch, 0o700, exist_ok=True)
        whole = os.path.abspath(path)
        name = hashlib.sha256(os.fsencode(whole)).hexdigest()
        return self._stand_ins.setdefault(whole, os.path.join(self._scratch, name))

    def _as_saved(self, path: Any) -> Any:
        return self._stand_ins.get(os.path.abspath(path), path) if self._stand_ins and is_path(path) else path

    def _on_stand_in(self, function: Any) -> Any:
        def call(path: Any, *arguments: Any, **keywords: Any) -> Any:
            return function(self._as_saved(path), *arguments, **keywords)

        return functools.partial(call)  # which, like the original, does not become a method in a class

    def _is_guarded(self, path: Any) -> bool:
        has_begun = self._has_saved or self._card.log.has_begun
        if is_checkpoint(path):
            return has_begun or os.path.isfile(path)
        return self._as_saved(path) is not path or (has_begun and is_in_checkpoint(path))

    def _is_earlier(self, path: Any) -> bool:
        """Such as the results or the log of a real run."""
        with contextlib.suppress(OSError, TypeError, ValueError):
            status = self._stat(os.fspath(path))
            return stat.S_ISREG(status.st_mode) and status.st_size > 0 and status.st_mtime < self._started
        return False

    def _is_temporary(self, path: Any) -> bool:
        return os.path.isfile(path) and not is_checkpoint(path) and not self._is_earlier(path)

    def open(self, file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        saved = self._as_saved(file)
        if mode.strip("rbt") and (self._is_guarded(file) or ("w" in mode and self._is_earlier(file))):
            self._has_saved |= is_checkpoint(file)
            builds_on_it = mode[0] in "ra" and saved is file and os.path.isfile(file)
            saved = self._stand_in(file)
            if builds_on_it:
                with self._open(file, "rb") as source, self._open(saved, "wb") as copy:
                    shutil.copyfileobj(source, copy)
        return self._open(saved, mode, *arguments, **keywords)

    def save_nothing(self, *_arguments: Any, **_keywords: Any) -> None:
        self._has_saved = True

    def save(self, obj: Any, f: Any, *arguments: Any, **keywords: Any) -> None:
        self._has_saved = True
        name: Any = f if is_path(f) else getattr(f, "name", None)
        if is_path(name) and not os.fsdecode(name).startswith(self._scratch):
            if name is not f and not self._stat(name).st_size:  # the script has just made it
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
        if not (is_checkpoint(path) or (is_in_checkpoint(path) and self._is_earlier(path))):
            self._remove(path, **keywords)

    def replace(self, source: Any, target: Any, **keywords: Any) -> None:
        if (saved := self._as_saved(source)) is not source:
            self._replace(saved, self._stand_in(target))
            del self._stand_ins[os.path.abspath(source)]
        elif (self._is_guarded(target) or self._is_earlier(target)) and self._is_temporary(source):
            self._has_saved |= is_checkpoint(target)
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
