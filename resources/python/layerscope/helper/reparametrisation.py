"""Sees a plain architecture through pruning, weight norm, spectral norm and parametrizations, and puts them back."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from .built import Built
from .weights import Checkpoint, Shapes


def kept_dimension(magnitude: tuple[int, ...]) -> Any:
    """Weight norm's `dim`, from the shape of its g."""
    return next((place for place, size in enumerate(magnitude) if size > 1), 0) if magnitude else None


def add_sparsifier(module: nn.Module, name: str, _: tuple[int, ...]) -> None:
    from torch.ao.pruning.sparsifier.utils import FakeSparsity

    parametrize.register_parametrization(module, name, FakeSparsity(torch.ones_like(getattr(module, name))))


class Kind(NamedTuple):
    """The names that a weight is saved under, with {} for its plain one."""

    # The tensor with the weight's own shape, then the one that tells this kind from others, then any more.
    names: tuple[str, ...]
    # Gets the module, the plain name, and the shape of the second tensor.
    apply: Callable[[nn.Module, str, tuple[int, ...]], Any]
    is_norm: bool = True


INSIDE = "parametrizations.{}."
KINDS = [
    Kind(("{}_orig", "{}_mask"), lambda module, name, _: prune.identity(module, name), is_norm=False),
    Kind((INSIDE + "original", INSIDE + "0.mask"), add_sparsifier, is_norm=False),
    Kind(("{}_orig", "{}_u", "{}_v"), lambda module, name, _: nn.utils.spectral_norm(module, name)),
    Kind(("{}_v", "{}_g"), lambda module, name, shape: nn.utils.weight_norm(module, name, kept_dimension(shape))),
    Kind(
        (INSIDE + "original1", INSIDE + "original0"),
        lambda module, name, shape: parametrizations.weight_norm(module, name, kept_dimension(shape)),
    ),
    Kind(
        (INSIDE + "original", INSIDE + "0._u", INSIDE + "0._v"),
        lambda module, name, _: parametrizations.spectral_norm(module, name),
    ),
    Kind((INSIDE + "original", INSIDE + "0.base"), lambda module, name, _: parametrizations.orthogonal(module, name)),
]
# One of the user's own making, which cannot be put back.
UNKNOWN = Kind((INSIDE + "original",), lambda *_: None, is_norm=False)


class Found(NamedTuple):
    kind: Kind
    # The module's path with a dot after it, and the weight's plain name.
    prefix: str
    name: str

    def saved_names(self) -> list[str]:
        return [self.prefix + each.format(self.name) for each in self.kind.names]


def find_all(shapes: Shapes, with_norms: bool) -> dict[str, Found]:
    """By the saved name of the tensor that stands for each weight."""
    found: dict[str, Found] = {}
    candidates = [name for name in shapes if name.endswith(("_orig", "_v", ".original", ".original1"))]
    for kind in [*KINDS, UNKNOWN] if candidates else []:
        pattern = re.compile(r"(.*\.|)" + re.escape(kind.names[0]).replace(r"\{\}", r"(\w+)"))
        for match in filter(None, map(pattern.fullmatch, candidates)):
            each = Found(kind, match[1], match[2])
            if all(name in shapes for name in each.saved_names()):
                found.setdefault(match[0], each)
    return {name: each for name, each in found.items() if with_norms or not each.kind.is_norm}


def plain_view(checkpoint: Checkpoint, found: dict[str, Found]) -> Checkpoint:
    """The checkpoint as it would have been without any of them."""
    companions = {name for each in found.values() for name in each.saved_names()[1:]}
    names = [name for name in checkpoint.shapes if name not in companions]
    return checkpoint.renamed(
        {found[name].prefix + found[name].name if name in found else name: name for name in names}
    )


def put_back(built: Built, checkpoint: Checkpoint, found: dict[str, Found]) -> None:
    """For a model that has been loaded from the plain view."""
    wanted = {name: name for each in found.values() for name in each.saved_names()}
    values = checkpoint.renamed(wanted).tensors() if checkpoint.with_values else {}
    for own, saved in list(built.names.items()):
        if not (each := found.get(saved)):
            continue
        path, _, name = own.rpartition(".")
        built.names[own] = each.prefix + each.name
        if each.kind is UNKNOWN:
            continue
        module = built.model.get_submodule(path)
        each.kind.apply(module, name, checkpoint.shapes[each.saved_names()[1]])
        state = {**dict(module.named_parameters()), **dict(module.named_buffers())}
        for pattern, source in zip(each.kind.names, each.saved_names() if values else []):
            state[pattern.format(name)].data.copy_(values[source])
    if any(each.kind is UNKNOWN for each in found.values()):
        built.assumptions.append(
            "Some of its weights have a parametrization that only your code knows. They are used as they are stored."
        )
