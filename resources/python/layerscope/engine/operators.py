"""Loads the user's libraries, finds operators by name, and keeps a graph from those that touch files."""

from __future__ import annotations

import contextlib
import importlib
import os
from typing import Any

import torch

from ..collector.hooks import C
from ..helper import own_code
from ..helper.channel import Problem, error_summary

# The packages that a graph may cause to be imported, by the namespace of their operators. A file chooses no other.
PACKAGES = {
    "torchvision": "torchvision",
    "torchaudio": "torchaudio",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
}


def load_libraries(paths: list[str]) -> None:
    for path in paths:
        if not os.path.isfile(path):
            raise Problem(f"Cannot load the library {path}: there is no such file.")
        try:
            own_code.import_source(path) if path.endswith(".py") else torch.ops.load_library(path)
        except Exception as error:
            raise Problem(
                f"Cannot load the library {os.path.basename(path)} into PyTorch {torch.__version__}: "
                f"{error_summary(error.__cause__ or error)}."
            ) from None


def import_package_of(namespace: str) -> None:
    with contextlib.suppress(KeyError, ImportError):
        importlib.import_module(PACKAGES[namespace])


def touches_files(schema: Any) -> bool:
    return any(
        str(each.type) == "str" and ("file" in each.name or "path" in each.name or schema.name.endswith("_file"))
        for each in schema.arguments
    )


def file_operators() -> set[str]:
    return {schema.name for schema in C._jit_get_all_schemas() if touches_files(schema)}


def refusal_of(operator: str) -> Problem:
    return Problem(
        f"It calls {operator}, which reads or writes files. Layerscope does not let a model do that; remove the call "
        "and save the model again."
    )


def absence_of(operator: str) -> Problem:
    start = f"It uses {operator}, which PyTorch {torch.__version__} does not have. "
    if operator.startswith(("aten::", "prim::")):
        return Problem(start + "It may come from a newer PyTorch.", "choose python")
    if operator.startswith("torchvision::"):
        return Problem(start + "Install torchvision there (pip install torchvision).", "choose python", "needs python")
    return Problem(start + "Load the library or the Python file that defines it.", "load library", "needs python")


def find(target: str) -> Any:
    """The overload for "torch.ops.aten.conv2d.default"."""
    parts = target.split(".")
    if len(parts) != 5 or not target.startswith("torch.ops."):
        raise Problem(
            f"It calls the Python function {target}, and opening a file runs none of its Python. "
            "Open its checkpoint with its code."
        )
    namespace, name, overload = parts[2:]
    import_package_of(namespace)
    # By its schema first, so that the file's text reaches no other attribute of torch.ops.
    schemas = C._jit_get_schemas_for_operator(f"{namespace}::{name}") if name.isidentifier() else []
    schema = next((each for each in schemas if (each.overload_name or "default") == overload), None)
    if schema is None:
        raise absence_of(f"{namespace}::{name}")
    if touches_files(schema):
        raise refusal_of(schema.name)
    return getattr(getattr(getattr(torch.ops, namespace), name), overload)
