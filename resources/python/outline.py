"""Prints the classes and functions of a Python file as JSON, and runs none of it: outline.py FILE"""

from __future__ import annotations

import ast
import json
import sys
from pathlib import Path


def parameters_of(function: ast.FunctionDef, is_method: bool) -> list[dict[str, object]]:
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + [*given.defaults, *given.kw_defaults]
    pairs = zip([*positional, *given.kwonlyargs], defaults)
    return [
        {"name": each.arg, "has_default": default is not None, "reads": attributes_read(function, each.arg)}
        for each, default in list(pairs)[is_method:]
    ]


def attributes_read(function: ast.FunctionDef, name: str) -> list[str]:
    """`n_layer` for config.n_layer."""
    nodes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
    return sorted({node.attr for node in nodes if isinstance(node.value, ast.Name) and node.value.id == name})


def fields_of(definition: ast.ClassDef | ast.FunctionDef) -> list[dict[str, object]] | None:
    """Of a dataclass, which has no constructor of its own."""
    fields = [each for each in definition.body if isinstance(each, ast.AnnAssign)]
    is_dataclass = any("dataclass" in ast.unparse(each) for each in definition.decorator_list)
    described = [{"name": ast.unparse(each.target), "has_default": bool(each.value), "reads": []} for each in fields]
    return [dict(each) for each in described] if is_dataclass else None


def outline_of(definition: ast.ClassDef | ast.FunctionDef) -> dict[str, object]:
    nodes = list(ast.walk(definition))
    methods = {each.name: each for each in definition.body if isinstance(each, ast.FunctionDef)}
    constructor = definition if isinstance(definition, ast.FunctionDef) else methods.get("__init__")
    return {
        "name": definition.name,
        "is_class": isinstance(definition, ast.ClassDef),
        "bases": [ast.unparse(base) for base in getattr(definition, "bases", [])],
        "parameters": parameters_of(constructor, isinstance(definition, ast.ClassDef))
        if constructor
        else fields_of(definition),
        "has_forward": "forward" in methods,
        "returns": any(isinstance(node, ast.Return) for node in nodes),
        "calls": [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)],
        "attributes": [n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)],
    }


if __name__ == "__main__":
    try:
        module = ast.parse(Path(sys.argv[1]).read_bytes())
    except (SyntaxError, ValueError, OSError) as error:
        sys.exit(str(error).replace("<unknown>, ", ""))
    print(json.dumps([outline_of(each) for each in module.body if isinstance(each, (ast.ClassDef, ast.FunctionDef))]))
