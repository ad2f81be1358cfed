"""Pairs a checkpoint's tensors with a model's, and loads them."""

from __future__ import annotations

from collections import Counter

import torch
from torch import Tensor, nn

from .built import Built
from .channel import Problem
from .places import Place, Reader, dtype_of

Shapes = dict[str, tuple[int, ...]]


class Checkpoint:
    def __init__(self, places: list[Place], with_values: bool) -> None:
        self.places = {place["name"]: place for place in places if hasattr(torch, place["dtype"])}
        self.shapes: Shapes = {name: tuple(place["shape"]) for name, place in self.places.items()}
        self.with_values = with_values

    def renamed(self, names: dict[str, str]) -> Checkpoint:
        """With only some of its tensors. `names` gives for each new name the one that it has now."""
        places = [{**self.places[old], "name": new, "saved_as": self.saved_name(old)} for new, old in names.items()]
        return Checkpoint(places, self.with_values)

    def saved_name(self, name: str) -> str:
        return str(self.places[name].get("saved_as", name))

    def tensors(self) -> dict[str, Tensor]:
        """Without `with_values` the tensors take no memory, because nothing ever touches their pages."""
        if not self.with_values:
            return {name: torch.empty(place["shape"], dtype=dtype_of(place)) for name, place in self.places.items()}
        reader = Reader()
        return {name: reader.tensor(place) for name, place in self.places.items()}


def shapes_of(model: nn.Module) -> Shapes:
    return {name: tuple(value.shape) for name, value in model.state_dict().items() if isinstance(value, Tensor)}


def main_dtype(checkpoint: Checkpoint) -> torch.dtype:
    """That of most of its matrices."""
    floats = Counter(dtype_of(place) for place in checkpoint.places.values() if len(place["shape"]) > 1)
    return max((each for each in floats if each.is_floating_point), key=lambda it: floats[it], default=torch.float32)


def prefixes_of(name: str) -> list[str]:
    parts = name.split(".")[:-1]
    return ["".join(part + "." for part in parts[:count]) for count in range(min(len(parts), 3) + 1)]


def pair_names(own: Shapes, saved: Shapes) -> dict[str, str]:
    """Pairs the model's names with the checkpoint's, under whichever wrapper prefixes pair the most."""
    saved_under: dict[str, list[str]] = {}
    for name in saved:
        for prefix in prefixes_of(name):
            saved_under.setdefault(name[len(prefix) :], []).append(prefix)
    votes: Counter[tuple[str, str]] = Counter()
    for name, shape in own.items():
        for prefix in prefixes_of(name):
            rest = name[len(prefix) :]
            for other in saved_under.get(rest, []) if not prefix else [""] * (rest in saved):
                votes[prefix, other] += 2 if saved[other + rest] == shape else 1
    if not votes:
        return {}
    ours, theirs = max(votes, key=lambda pair: (votes[pair], -len(pair[0] + pair[1])))
    pairs = {name: theirs + name[len(ours) :] for name in own if name.startswith(ours)}
    return {name: other for name, other in pairs.items() if other in saved}


def load_into(built: Built, checkpoint: Checkpoint) -> None:
    """Loads what fits, and notes what does not."""
    own = shapes_of(built.model)
    pairs = pair_names(own, checkpoint.shapes)
    built.names = {name: checkpoint.saved_name(other) for name, other in pairs.items()}
    fitting = {name: other for name, other in pairs.items() if own[name] == checkpoint.shapes[other]}
    if not fitting and own:
        raise Problem(
            "None of the checkpoint's weights fits the model. It has names such as "
            f"'{next(iter(checkpoint.shapes), '')}', and the model '{next(iter(own))}'. Check the code's arguments."
        )
    if checkpoint.with_values:
        tensors = checkpoint.tensors()
        built.model.load_state_dict({name: tensors[other] for name, other in fitting.items()}, strict=False)
    state = built.model.state_dict(keep_vars=True)
    loaded = {id(state[name]) for name in fitting}  # a tied weight is often saved under one name only
    built.missing = [name for name in own if id(state[name]) not in loaded and not name.endswith("num_batches_tracked")]
    used = set(fitting.values())
    built.unexpected = [checkpoint.saved_name(name) for name in checkpoint.shapes if name not in used]
