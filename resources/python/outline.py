"""Prints the classes and functions of a Python file as JSON, and runs none of it: outline.py FILE"""

from __future__ import annotations

import ast
import json
import sys
from pathlib import Path


def parameters_of(function: ast.FunctionDef) -> list[dict[str, object]]:
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + [*given.defaults, *given.kw_defaults]
    pairs = zip([*positional, *given.kwonlyargs], defaults)
    return [{"name": each.arg, "has_default": default is not None} for each, default in pairs if each.arg != "self"]


def outline_of(definition: ast.ClassDef | ast.FunctionDef) -> dict[str, object]:
    nodes = list(ast.walk(definition))
    methods = {each.name: each for each in definition.body if isinstance(each, ast.FunctionDef)}
    constructor = definition if isinstance(definition, ast.FunctionDef) else methods.get("__init__")
    return {
        "name": definition.name,
        "is_class": isinstance(definition, ast.ClassDef),
        "bases": [ast.unparse(base) for base in getattr(definition, "bases", [])],
        "parameters": constructor and parameters_of(constructor),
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
