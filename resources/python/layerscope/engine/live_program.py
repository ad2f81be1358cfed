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
from .program import Inputs, Loader, tensors_in


class LiveProgram:
    mode = "faithful"

    def __init__(self, call: Call, example: dict[str, Any], renames: dict[str, str]) -> None:
        self.call = call
        leaves, self._structure = pytree.tree_flatten_with_path(example)
        # What is no tensor stays as it is in every pass.
        self._leaves = {name_of(keys): None if isinstance(leaf, Tensor) else leaf for keys, leaf in leaves}
        self.inputs = [
            f"{name_of(keys)}={'x'.join(map(str, leaf.shape)) or 'scalar'}:{dtype_name(leaf.dtype)}"
            for keys, leaf in leaves
            if isinstance(leaf, Tensor)
        ]
        self.input_names = [name_of(keys) for keys, leaf in leaves if isinstance(leaf, Tensor)]
        named = list(call.model.named_modules(prefix="model", remove_duplicate=False))
        # What get_submodule() calls the layer of each path.
        self.live_names: dict[str, str] = {}
        for name, _ in named:
            self.live_names.setdefault(paths.path_for(name, renames), name.partition(".")[2])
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
            return self.call(**arguments)

    @contextlib.contextmanager
    def _followed_by(self, layers: Layers) -> Iterator[None]:
        """Without hooks, since some of PyTorch's layers take another path when they have one."""

        def call(path: str, module: nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
            layers.enter(path)
            arguments, keywords = layers.crossing((arguments, keywords), False)
            try:
                result = layers.crossing(module._call_impl(*arguments, **keywords), True)
            except Exception:
                layers.note_failure([list(it.shape) for it in tensors_in((arguments, keywords)) if not it.is_nested])
                raise
            layers.leave()
            return result

        layers.plain = self._plain_layers
        followed = {id(it): (path, it) for path, it in reversed(self._modules) if not is_scripted(it)}.values()
        for path, module in followed:
            vars(module)["_compiled_call_impl"] = functools.partial(call, path, module)
        try:
            yield
        finally:
            for _, module in followed:
                del vars(module)["_compiled_call_impl"]

    @property
    def model(self) -> nn.Module:
        return self.call.model

    def modules_by_path(self) -> dict[str, nn.Module]:
        """Where several have one path, the outermost."""
        return {path: self.model.get_submodule(name) for path, name in self.live_names.items()}

    def _weights(self) -> Iterator[tuple[str, Tensor, bool]]:
        for path, module in self._modules:
            for name, tensor, buffer in own_weights(module):
                yield f"{path}.{name}" if path else name, tensor, buffer

    def weights(self) -> list[Tensor]:
        return [tensor for _, tensor, _ in self._weights()]

    def named_weights(self) -> list[tuple[str, Tensor]]:
        return [(name, tensor) for name, tensor, _ in self._weights()]

    def parameters(self) -> list[tuple[str, Tensor]]:
        return [(name, tensor) for name, tensor, buffer in self._weights() if not buffer]


def is_scripted(module: nn.Module) -> bool:
    return isinstance(module, torch.jit.ScriptModule)


def name_of(keys: Any) -> str:
    return ".".join(str(getattr(key, "key", getattr(key, "idx", getattr(key, "name", "")))) for key in keys)


def version_of(package: str) -> str:
    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return "none"


def build(request: dict[str, Any], for_values: bool = False, reports: bool = True) -> Loader:
    """If it `reports`, it builds at once and tells Layerscope what. Each further load builds the model again."""
    # The fused path would hide the layers inside it. An export never has it.
    torch.backends.mha.set_fastpath_enabled(False)
    os.makedirs(request["index"], exist_ok=True)
    request["index"] += f"/architectures-{version_of('torchvision')}-{version_of('timm')}.txt"

    def make(is_reported: bool, placement: Placement | None = None) -> LiveProgram:
        torch.default_generator.manual_seed(0)
        asked = {**request, "placement": placement, "for_values": for_values}
        built, call, example = task.make_ready(asked, with_values=True)
        if for_values:
            call.gives_only_answers = True
            for module in call.modules():  # its nested tensors leave the padding at zero, which is no difference
                if isinstance(module, nn.TransformerEncoder):
                    module.use_nested_tensor = False
        names = [name for name in call.order if name not in call.fixed]
        program = LiveProgram(call, dict(zip(names, example)), paths.checkpoint_paths(built))
        if is_reported:
            live = {"model": program.describe(), "arguments": names, "inputs": program.inputs}
            channel.send("built", {**task.report_on(built, example, "run as it is"), "live": live})
        return program

    ready = [make(True)] if reports else []
    if "lent" in request:  # its copies are made in their places
        return functools.partial(make, False)
    if not for_values:
        return ready[0].placed
    return lambda placement: (ready.pop() if ready else make(False)).placed(placement)
