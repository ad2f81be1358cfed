"""The inputs of a live module. The engines see only their tensors, by name, and the module gets them as they were."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .copier import Copier, Path

# A graph's batch holds a store, which holds a mapping, and so on.
OBJECT_DEPTH = 6


def takes(module: nn.Module, *positional: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(module.forward).bind(*positional, **keywords)
    except TypeError:
        return False
    return True


def spread(module: nn.Module, inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A tuple is the arguments, and a dict the keywords, unless the module takes it only whole."""
    if type(inputs) is tuple and (takes(module, *inputs) or not takes(module, inputs)):
        return inputs, {}
    has_names = isinstance(inputs, Mapping) and all(isinstance(key, str) for key in inputs)
    if has_names and (takes(module, **inputs) or not takes(module, inputs)):
        return (), dict(inputs)
    return (inputs,), {}


def unused_name(text: str, taken: Any) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", text)
    while not name or name in taken or name == "self" or keyword.iskeyword(name):
        name += "_"
    return name


class Arguments:
    def __init__(self, module: nn.Module, inputs: Any, home: torch.device | None) -> None:
        """`home` is the device of the module's weights."""
        positional, keywords = spread(module, inputs)
        parameters = inspect.signature(module.forward).parameters.values()
        names = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
        names += [f"input{place}" for place in range(len(names), len(positional))]
        # Each argument by its name here, with its keyword, or None if it goes by its place.
        self._given: dict[str, tuple[str | None, Any]] = {}
        for name, is_keyword, value in [
            *((name, False, value) for name, value in zip(names, positional)),
            *((name, True, value) for name, value in keywords.items()),
        ]:
            own = unused_name(name if name.isidentifier() else f"input_{name}", self._given)
            self._given[own] = name if is_keyword else None, value

        found = {name: tensors_by_name(value) for name, (_, value) in self._given.items()}
        devices = [tensor.device for tensors in found.values() for tensor in tensors.values()]
        self.home = home or next((each for each in devices if each.type != "cpu"), torch.device("cpu"))
        self.are_meta = any(each.type == "meta" for each in devices)
        # Beside inputs on a GPU, one on the CPU is meant to be there, as the lengths of packed sequences are.
        stays_on_cpu = self.home.type not in ("cpu", "meta") and self.home in devices
        self._tensors = {
            name: {key: it for key, it in tensors.items() if not (stays_on_cpu and it.device.type == "cpu")}
            for name, tensors in found.items()
        }

    def plain(self) -> dict[str, Any]:
        """Each argument that has tensors: as itself if it is one, and else as a flat dict of them."""
        return {name: tensors.get("", tensors) for name, tensors in self._tensors.items() if tensors}

    def dotted(self) -> dict[str, Tensor]:
        """By the names that the engine's plan has."""
        return {
            f"{name}.{key}" if key else name: tensor
            for name, tensors in self._tensors.items()
            for key, tensor in tensors.items()
        }

    def rebuilt(self, plain: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """From other tensors, in the form of plain(). What that has beyond ours is passed by keyword."""
        positional = []
        keywords = {name: value for name, value in plain.items() if name not in self._given}
        for name, (key, value) in self._given.items():
            tensors = self._tensors[name]
            if tensors and name not in plain:
                continue
            if "" in tensors:
                value = plain[name]
            else:
                known = {id(tensor): plain[name][each] for each, tensor in tensors.items()}
                value = Copier(lambda tensor, _: tensor.clone(), OBJECT_DEPTH, known).copy(value)
            if key is None:
                positional.append(value)
            else:
                keywords[key] = value
        return tuple(positional), keywords


def tensors_by_name(value: Any) -> dict[str, Tensor]:
    """Each has a name that the engines can read. That of `value` itself is empty."""
    found: dict[str, Tensor] = {}

    def note(tensor: Tensor, path: Path) -> Tensor:
        # The engines make their inputs dense. Any other kind stays a part of the call, as a number does.
        is_dense = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_quantized)
        if is_dense and "_parameters" not in path and "_buffers" not in path:
            found[unused_name("_".join(map(str, path)), found) if path else ""] = tensor
        return tensor

    Copier(note, OBJECT_DEPTH).copy(value)
    return found


def repeated_to(tensor: Tensor, dimension: int, size: int) -> Tensor:
    """Cut short or repeated along one dimension."""
    if tensor.shape[dimension] == size:
        return tensor
    return tensor.index_select(dimension, torch.arange(size, device=tensor.device) % tensor.shape[dimension])
