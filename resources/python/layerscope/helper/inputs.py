"""Makes example inputs, and wraps a model so that a graph of it takes just those and gives plain tensors."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .built import Spec
from .channel import Problem

# The names under which a model takes, or a file holds, what its loss compares with.
TARGETS = ("targets", "target", "labels", "label", "y")


def read_file(spec: Spec) -> Any:
    return torch.load(spec["value"], map_location="cpu", weights_only=True)


def holds_several(spec: Spec) -> bool:
    return isinstance(read_file(spec), (Mapping, tuple, list))


def with_defaults(given: list[Spec], usual: list[Spec]) -> list[Spec]:
    """Gives the user's inputs the usual names and dtypes, and adds those left out, at the same batch size."""
    named = {spec["name"].partition(".")[0] for spec in given} - {""}
    left = [spec for spec in usual if spec["name"].partition(".")[0] not in named]
    specs = []
    for spec in given:
        like = next((each for each in usual if each["name"] == spec["name"] != ""), None)
        if like is None and left and (not spec["name"] or not left[0]["name"]):
            like = left.pop(0)
        if like and spec["kind"] == "file" and not spec["name"] and ("." in like["name"] or holds_several(spec)):
            like = None  # the file has the whole list, or names its inputs itself
        specs.append({**spec, **{key: spec.get(key) or (like or {}).get(key) for key in ("name", "dtype")}})
    if any(spec["kind"] == "file" for spec in given):
        return specs
    batch = next((spec["shape"][:1] for spec in given if spec.get("shape")), None)
    own_batch = usual[0]["shape"][:1] if usual else []
    return specs + [with_batch(spec, batch[0]) if batch and spec["shape"][:1] == own_batch else spec for spec in left]


def with_batch(spec: Spec, batch: int) -> Spec:
    return {**spec, "shape": [batch, *spec["shape"][1:]]}


def with_tokens(specs: list[Spec], tokens: int | None) -> list[Spec]:
    """Gives that length to each integer input of samples by tokens, but for a decoder's."""

    def is_text(spec: Spec) -> bool:
        is_integer = "int" in (spec["dtype"] or "") or (spec["name"] or "").endswith(("_ids", "_mask"))
        return is_integer and len(spec["shape"]) == 2 and "decoder" not in (spec["name"] or "")

    if tokens and not any(map(is_text, specs)):
        raise Problem("It has no input of tokens, whose length could be set. Give the input's shape.", "enter input")
    return [{**spec, "shape": [spec["shape"][0], tokens]} if tokens and is_text(spec) else spec for spec in specs]


def with_image_size(specs: list[Spec], size: list[int]) -> list[Spec]:
    def is_image(spec: Spec) -> bool:
        return spec["kind"] == "tensor" and len(spec["shape"]) >= (3 if "." in (spec["name"] or "") else 4)

    return [{**spec, "shape": [*spec["shape"][:-2], *size]} if is_image(spec) else spec for spec in specs]


def leaves_read(model: nn.Module) -> list[str]:
    """The inputs that forward needs, by its source: batch.image for batch["image"]."""
    parameters = inspect.signature(model.forward).parameters.values()
    needed = [
        each.name for each in parameters if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    try:
        source = inspect.getsource(model.forward)
    except (OSError, TypeError):
        source = ""
    leaves = []
    for name in needed:
        uses = re.findall(rf"""(?<![\w.]){name}\[\s*["'](\w+)["']\s*\](\s*=(?!=))?""", source)
        written = dict(reversed(uses))  # whether the first use of each key sets it
        keys = dict.fromkeys(key for key, _ in uses if not written[key])
        leaves += [f"{name}.{key}" for key in keys] or [name]
    return leaves


def make_value(spec: Spec, floats: torch.dtype) -> Any:
    kind, name = spec["kind"], spec["name"] or ""
    if kind == "file":
        return read_file(spec)
    if kind in ("int", "float"):
        return int(spec["value"]) if kind == "int" else float(spec["value"])
    if kind != "tensor":
        return {"bool": spec["value"] == "true", "str": spec["value"]}.get(kind)
    dtype = (
        getattr(torch, spec["dtype"]) if spec["dtype"] else torch.int64 if name.endswith(("_ids", "_mask")) else floats
    )
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(spec["shape"]).to(dtype)
    return torch.full(spec["shape"], 0 if "token_type" in name else 1, dtype=dtype)


def nested(leaves: dict[str, Any]) -> Any:
    """Dotted names as dicts, and as lists where the keys count from 0."""
    if "" in leaves:
        return leaves[""]
    keys = dict.fromkeys(name.partition(".")[0] for name in leaves)
    items = {
        key: nested({n.partition(".")[2]: v for n, v in leaves.items() if n.partition(".")[0] == key}) for key in keys
    }
    return list(items.values()) if list(items) == [str(i) for i in range(len(items))] else items


def items_by_argument(saved: Mapping[Any, Any], takes: list[str], needs: list[str]) -> dict[str, Any]:
    """A key that the model does not know goes to the next argument that it needs, and a target to its own."""
    items = {key: item for key, item in saved.items() if key in takes}
    own_target = next((name for name in takes if name in TARGETS), None)
    for key, item in saved.items():
        places = [own_target] if key in TARGETS else [name for name in needs if name not in TARGETS]
        if key not in takes and (place := next((it for it in places if it and it not in items), None)):
            items[place] = item
    return items


def without_unread_target(batch: dict[Any, Any], model: nn.Module) -> dict[Any, Any]:
    """The engine's loss then gets it."""
    read = {leaf.partition(".")[2] for leaf in leaves_read(model)} - {""}
    return {key: item for key, item in batch.items() if not read or key in read or key not in TARGETS}


def make_arguments(model: nn.Module, specs: list[Spec], spreads_dicts: bool) -> dict[str, Any]:
    """Keys the arguments by the names of the forward method's parameters, where it has any.

    A file's dict that has none of those names is one argument, unless `spreads_dicts`.
    """
    parameters = inspect.signature(model.forward).parameters.values()
    takes = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    keywords = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
    required = {each.name for each in parameters if each.default is each.empty} | set(takes[:1])
    floats = next((each.dtype for each in model.parameters() if each.is_floating_point()), torch.float32)
    free = [name for name in takes if all((spec["name"] or "").partition(".")[0] != name for spec in specs)]
    leaves: dict[str, Any] = {}
    for spec in specs:
        value = make_value(spec, floats)
        unpacked = spec["kind"] == "file" and not spec["name"]
        if unpacked and isinstance(value, Mapping) and (spreads_dicts or any(key in takes + keywords for key in value)):
            leaves.update(items_by_argument(value, free + keywords, [name for name in free if name in required]))
            free = [name for name in free if name not in leaves]
            continue
        if unpacked and isinstance(value, dict):
            value = without_unread_target(value, model)
        items = list(value) if unpacked and isinstance(value, (tuple, list)) else [value]
        # What a file of training data holds beyond the model's inputs is its targets.
        for item in items[: len(free) or None]:
            leaves[spec["name"] or (free.pop(0) if free else f"input{len(leaves)}")] = item
    arguments: dict[str, Any] = nested(leaves) if leaves else {}
    if not all(str(name).isidentifier() and not keyword.iskeyword(name) and name != "self" for name in arguments):
        raise Problem(f"An input needs a name that Python allows. This model takes: {', '.join(takes)}.")
    return arguments


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, (Mapping, list, tuple)):
        return [each for item in (value.values() if isinstance(value, Mapping) else value) for each in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


def answers_in(output: Any) -> Any:
    if not isinstance(output, (Mapping, list, tuple, Tensor)) and hasattr(output, "__dict__"):  # as a dataclass has
        output = vars(output)
    if not isinstance(output, Mapping):
        return output
    by_products = r"past_key_values|cache|hidden_states|attentions|^encoder_last"
    return {key: item for key, item in output.items() if not re.search(by_products, str(key))} or output


class Call(nn.Module):
    """Wraps a model for capture. Layer paths in the graph start with "model", and non-tensor values are baked in."""

    def __init__(self, model: nn.Module, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        self.order = list(arguments)
        # It leaves out what a model returns beside its answer.
        self.gives_only_answers = False
        self.feed: Callable[..., Any] | None = None
        self.fixed = {name: value for name, value in arguments.items() if not tensors_in(value)}
        parameters = inspect.signature(model.forward).parameters
        kinds = [parameters[name].kind if name in parameters else None for name in arguments]
        named = [kind in (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY) for kind in kinds]
        takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        self.by_keyword = all(named) or (any(named) and takes_any)

    def arguments_for(self, varying: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """What the model itself is called with."""
        arguments = {**self.fixed, **varying}
        return ((), arguments) if self.by_keyword else (tuple(arguments[name] for name in self.order), {})

    def call(self, **varying: Any) -> tuple[Tensor, ...]:
        positional, keywords = self.arguments_for(varying)
        output = (self.feed or self.model)(*positional, **keywords)
        if self.training and isinstance(output, Mapping):  # or hidden states would add to the loss
            kept = [output[key] for key in ("loss", "logits") if output.get(key) is not None]
            output = kept or output.get("last_hidden_state", output)
        if self.gives_only_answers:
            output = answers_in(output)
        tensors = tensors_in(output) or tensors_in(getattr(output, "__dict__", None))  # as of a dataclass
        if self.training and any(name in TARGETS for name in self.order):  # a scalar that comes first is the whole loss
            tensors.sort(key=lambda each: each.dim() > 0 or not each.is_floating_point())
        return tuple(tensors)


def wrap(model: nn.Module, arguments: dict[str, Any], kind: type[Call] = Call) -> tuple[Call, tuple[Any, ...]]:
    """Generates a forward with these argument names, because exports and traces name their inputs after them."""
    names = [name for name, value in arguments.items() if tensors_in(value)]
    forward = eval(f"lambda self, {', '.join(names)}: self.call({', '.join(f'{name}={name}' for name in names)})")
    forward.__name__ = "forward"
    return type("Call", (kind,), {"forward": forward})(model, arguments), tuple(arguments[name] for name in names)
