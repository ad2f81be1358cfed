"""Finds the script's models, and gives each of their modules its path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import nn

from .storages import attributes_of, shape_of

# The children under which torch.compile, FSDP and checkpointing keep the module that they wrap.
WRAPPED = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
PARALLEL = (nn.parallel.DistributedDataParallel, nn.DataParallel)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def whole_shape_of(weight: Any) -> tuple[int, ...]:
    """DeepSpeed's ZeRO-3 empties a parameter between its uses, and keeps its shape beside it."""
    return tuple(attributes_of(weight).get("ds_shape") or shape_of(weight) or ())


def is_compiled(module: nn.Module) -> bool:
    own = attributes_of(module)
    return type(module).__name__ == "OptimizedModule" or own.get("_compiled_call_impl") is not None


def children_of(module: Any) -> list[tuple[str, Any]]:
    """A module that is still being built may have no children yet."""
    children = attributes_of(module).get("_modules")
    return [(name, child) for name, child in children.items() if child is not None] if children is not None else []


def own_weights(module: Any) -> Iterator[tuple[str, Any, bool]]:
    """Each with its name, and whether it is a buffer."""
    for key in ("_parameters", "_buffers"):
        for name, tensor in (attributes_of(module).get(key) or {}).items():
            if tensor is not None and not nn.parameter.is_lazy(tensor):
                yield name, tensor, key == "_buffers"


def modules_in(*roots: nn.Module) -> dict[int, nn.Module]:
    found: dict[int, nn.Module] = {}
    waiting = list(roots)
    while waiting:
        module = waiting.pop()
        if id(module) not in found:
            found[id(module)] = module
            waiting += [child for _, child in children_of(module)]
    return found


def parameters_in(modules: Iterable[nn.Module]) -> set[int]:
    return {id(tensor) for module in modules for _, tensor, buffer in own_weights(module) if not buffer}


def gradients_in(model: nn.Module) -> list[torch.Tensor]:
    weights = (each for module in modules_in(model).values() for _, each, buffer in own_weights(module) if not buffer)
    return [each.grad for each in weights if each.is_leaf and each.grad is not None]


def originals_of(replica: nn.Module, original: nn.Module) -> dict[int, nn.Module]:
    """By the id of each module in DataParallel's copy of a model, the one that it was copied from."""
    found = {id(replica): original}
    for (_, copy), (_, child) in zip(children_of(replica), children_of(original)):
        found.update(originals_of(copy, child))
    return found


def find_roots(reached: list[nn.Module], called: list[nn.Module], trained: list[torch.Tensor]) -> list[nn.Module]:
    """The outermost modules that hold a called module or a trained parameter. One without parameters is a loss."""
    everything = list(modules_in(*reached, *called).values())[::-1]
    children = {id(child) for module in everything for _, child in children_of(module)}
    trained_ids = {id(each) for each in trained}
    # An activation may be shared with a model that does not run, as a default argument is.
    called = [module for module in called if children_of(module) or parameters_in([module])]
    candidates: list[tuple[int, int, int, nn.Module, set[int]]] = []
    for root in everything:
        if id(root) in children:
            continue
        inside = modules_in(root)
        parameters = parameters_in(inside.values())
        first_call = next((place for place, module in enumerate(called) if id(module) in inside), len(called))
        if first_call < len(called) or parameters & trained_ids:
            candidates.append((first_call, -len(inside), len(candidates), root, parameters))
    roots: list[nn.Module] = []
    covered: set[int] = set()
    for *_, root, parameters in sorted(candidates, key=lambda candidate: candidate[:3]):
        if parameters - covered:
            roots.append(root)
            covered |= parameters
    return roots


class Models:
    """One tree over all models. If there are several, each is a child of its top, named after its variable or class."""

    def __init__(
        self, reached: list[nn.Module], called: list[nn.Module], trained: list[torch.Tensor], variables: dict[int, str]
    ) -> None:
        """`reached` has the modules that the script's variables lead to."""
        self.paths: dict[int, str] = {}
        self.tensors: list[torch.Tensor] = []
        # The path of each weight's layer, by the weight's id.
        self.owners: dict[int, str] = {}
        self._types: dict[str, str] = {}
        self._weights: dict[str, dict[str, Any]] = {}
        self._flat: list[Any] = []
        # For each module inside a compiled one, the start of its weights' names.
        self._prefixes: dict[int, str] = {}
        roots = self.roots = find_roots(reached, called, trained)
        for root in roots:
            name = variables.get(id(root), type(root).__name__) if len(roots) > 1 else ""
            self._add(root, f"{name}_{len(self.paths)}" if name in self._types else name)
        self._add_flattened_weights()
        for place, tensor in enumerate([] if roots else trained):
            self._add_weight(f"parameter_{place}", tensor, whole_shape_of(tensor), False, str(id(tensor)))

    def describe(self) -> dict[str, Any]:
        layers = [{"path": path, "type": kind} for path, kind in self._types.items()]
        return {"layers": layers, "weights": list(self._weights.values())}

    def path_in_tree(self, module: nn.Module) -> str:
        """Inside a compiled module too, which the tree of costs has as one layer."""
        return self._prefixes[id(module)].replace("/", ".").rstrip(".")

    def _add(self, module: nn.Module, path: str, inside_compiled: str | None = None) -> None:
        """A compiled module is one layer, so the weights of its children become its own."""
        if id(module) in self.paths:
            return
        self.paths[id(module)] = path
        if inside_compiled is None:
            inner = dict(children_of(module)).get("_orig_mod", module)
            self._types[path] = type(inner).__name__ + (" (compiled)" if is_compiled(module) else "")
            inside_compiled = "" if is_compiled(module) else None
        self._prefixes[id(module)] = (path + "." if path else "") + (inside_compiled or "")
        for name, tensor, buffer in own_weights(module):
            if "_param_infos" not in attributes_of(tensor):
                self._add_weight(
                    self._prefixes[id(module)] + name, tensor, whole_shape_of(tensor), buffer, str(id(tensor))
                )
        flat = getattr(attributes_of(module).get("_handle"), "flat_param", None)
        if hasattr(flat, "_param_infos"):
            self._flat.append(flat)
        for name, child in children_of(module):
            if name in WRAPPED or (name == "module" and isinstance(module, PARALLEL)):
                self._add(child, path, inside_compiled)
            elif inside_compiled is not None:
                self._add(child, path, f"{inside_compiled}{name}/")
            else:
                self._add(child, f"{path}.{name}" if path else name)

    def _add_flattened_weights(self) -> None:
        """The first FSDP keeps one shard of all parameters, with a list of their owners and whole shapes."""
        for flat in self._flat:
            for place, (info, shape) in enumerate(zip(flat._param_infos, flat._shapes)):
                name = self._prefixes[id(info.module)] + info.param_name
                self._add_weight(name, flat, shape, False, f"{id(flat)}.{place}")
            for shared in flat._shared_param_infos:
                first = self._weights[self._prefixes[id(shared.prim_module)] + shared.prim_param_name]
                name = self._prefixes[id(shared.module)] + shared.param_name
                self._weights[name] = {**first, "name": name}

    def _add_weight(self, name: str, tensor: Any, shape: Any, buffer: bool, identity: str) -> None:
        self.tensors.append(tensor)
        self.owners.setdefault(id(tensor), name.rpartition(".")[0])
        self._weights[name] = {
            "name": name,
            "shape": list(shape),
            "dtype": dtype_name(tensor.dtype),
            "buffer": buffer,
            "frozen": not buffer and not tensor.requires_grad,
            "identity": identity,
        }
