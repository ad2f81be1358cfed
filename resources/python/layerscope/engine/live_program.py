"""The model that the helper builds from a checkpoint, run as it is, with no graph."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from importlib import metadata
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from ..collector.models import dtype_name, own_weights
from ..helper import channel, paths, task
from ..helper.inputs import Call
from .layers import Layers, plain_layers
from .placement import Placement
from .program import Inputs, Loader


class LiveProgram:
    mode = "faithful"

    def __init__(self, call: Call, example: dict[str, Any], renames: dict[str, str]) -> None:
        self._call = call
        leaves, self._structure = pytree.tree_flatten_with_path(example)
        # What is no tensor stays as it is in every pass.
        self._leaves = {name_of(keys): None if isinstance(leaf, Tensor) else leaf for keys, leaf in leaves}
        self.inputs = [
            f"{name_of(keys)}={'x'.join(map(str, leaf.shape)) or 'scalar'}:{dtype_name(leaf.dtype)}"
            for keys, leaf in leaves
            if isinstance(leaf, Tensor)
        ]
        named = call.model.named_modules(prefix="model", remove_duplicate=False)
        self._modules = [(paths.path_for(path, renames), module) for path, module in named]
        self._plain_layers = plain_layers(self._modules)

    def describe(self) -> dict[str, Any]:
        """As the protocol's LiveModel."""
        types: dict[str, str] = {}
        for path, module in self._modules:
            types.setdefault(path, type(module).__name__)
        weights = [
            {
                "name": name,
                "shape": list(tensor.shape),
                "dtype": dtype_name(tensor.dtype),
                "buffer": buffer,
                "frozen": not buffer and not tensor.requires_grad,
                "identity": str(id(tensor)),
            }
            for name, tensor, buffer in self._weights()
        ]
        return {"layers": [{"path": path, "type": kind} for path, kind in types.items()], "weights": weights}

    def placed(self, placement: Placement) -> LiveProgram:
        """It moves the model itself, so this is the only copy."""
        moved: dict[int, tuple[Tensor, Tensor]] = {}
        for _, module in self._modules:
            for table in (module._parameters, module._buffers, vars(module)):
                for name, tensor in list(table.items()):
                    if isinstance(tensor, Tensor):
                        if id(tensor) not in moved:
                            placed = placement.place(tensor)
                            is_parameter = isinstance(tensor, nn.Parameter)
                            placed = nn.Parameter(placed, tensor.requires_grad) if is_parameter else placed
                            moved[id(tensor)] = moved[id(placed)] = (tensor, placed)
                        table[name] = moved[id(tensor)][1]
            if isinstance(module, nn.RNNBase):
                module._init_flat_weights()
        return self

    def arguments(self, inputs: Inputs) -> Any:
        return pytree.tree_unflatten([inputs.get(name, leaf) for name, leaf in self._leaves.items()], self._structure)

    def run(self, arguments: Any, layers: Layers | None) -> Any:
        with self._followed_by(layers) if layers else contextlib.nullcontext():
            return self._call(**arguments)

    @contextlib.contextmanager
    def _followed_by(self, layers: Layers) -> Iterator[None]:
        def enter(path: str, *_: Any) -> None:
            layers.enter(path)

        layers.plain = self._plain_layers
        with contextlib.ExitStack() as hooks:
            for path, module in {id(module): (path, module) for path, module in reversed(self._modules)}.values():
                if not isinstance(module, torch.jit.ScriptModule):
                    hooks.enter_context(module.register_forward_pre_hook(functools.partial(enter, path), prepend=True))
                    hooks.enter_context(module.register_forward_hook(lambda *_: layers.leave()))
            yield

    def _weights(self) -> Iterator[tuple[str, Tensor, bool]]:
        for path, module in self._modules:
            for name, tensor, buffer in own_weights(module):
                yield f"{path}.{name}" if path else name, tensor, buffer

    def weights(self) -> list[Tensor]:
        return [tensor for _, tensor, _ in self._weights()]

    def parameters(self) -> list[tuple[str, Tensor]]:
        return [(name, tensor) for name, tensor, buffer in self._weights() if not buffer]


def name_of(keys: Any) -> str:
    return ".".join(str(getattr(key, "key", getattr(key, "idx", getattr(key, "name", "")))) for key in keys)


def version_of(package: str) -> str:
    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return "none"


def build(request: dict[str, Any]) -> Loader:
    """Tells Layerscope what it has built."""
    # Hooks turn the fused path off in some passes only. An export never has it.
    torch.backends.mha.set_fastpath_enabled(False)
    os.makedirs(request["index"], exist_ok=True)
    request["index"] += f"/architectures-{version_of('torchvision')}-{version_of('timm')}.txt"
    built, call, example = task.make_ready(request, with_values=True)
    names = [name for name in call.order if name not in call.fixed]
    program = LiveProgram(call, dict(zip(names, example)), paths.checkpoint_paths(built))
    live = {"model": program.describe(), "arguments": names, "inputs": program.inputs}
    channel.send("built", {**task.report_on(built, example, "run as it is"), "live": live})
    return program.placed
