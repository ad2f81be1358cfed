"""Builds a model with code that the user has vouched for: a callable of theirs, or a pickled module."""

from __future__ import annotations

import argparse
import ast
import contextlib
import functools
import importlib
import importlib.util
import os
import pickle
import sys
import types
from pathlib import Path
from typing import Any

import torch
from torch import nn

from . import building_limit, channel
from .built import Built, tensor_spec
from .channel import Problem

# For code that takes its settings as attributes or keys, and has no class for them.
HOLDERS: dict[str, Any] = {"dict": dict, "Namespace": argparse.Namespace, "SimpleNamespace": types.SimpleNamespace}


def value_of(node: ast.expr, module: Any) -> Any:
    """A plain value, or an object that the user's code makes of such values, as GPTConfig(n_layer=6) is."""
    if not isinstance(node, ast.Call):
        return ast.literal_eval(node)
    path = ast.unparse(node.func).split(".")
    if not hasattr(module, path[0]) and path[-1] not in HOLDERS:
        raise Problem(f"Its code has no '{path[0]}'. Name a class or a function that it defines or imports.")
    positional, keywords = arguments_of(node, module)
    try:
        create = functools.reduce(getattr, path, module) if hasattr(module, path[0]) else HOLDERS[path[-1]]
        return create(*positional, **keywords)
    except (TypeError, ValueError, AttributeError) as error:
        raise Problem(f"Calling {path[-1]} failed with {channel.error_summary(error)}. Check its arguments.") from None


def arguments_of(call: ast.Call, module: Any) -> tuple[list[Any], dict[str, Any]]:
    keywords = {str(each.arg): value_of(each.value, module) for each in call.keywords}
    return [value_of(each, module) for each in call.args], keywords


def literal(text: str, module: Any) -> Any:
    try:
        return value_of(ast.parse(text.strip(), mode="eval").body, module)
    except (ValueError, SyntaxError):
        return text


def parse_call(text: str, arguments: list[str], module: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """From "Net(10, depth=2)", and further arguments such as "width=8"."""
    name, bracket, _ = text.partition("(")
    try:
        call = ast.parse(text.strip(), mode="eval").body
        positional, keywords = arguments_of(call, module) if bracket and isinstance(call, ast.Call) else ([], {})
    except (ValueError, SyntaxError):
        raise Problem(
            f"'{text}' is not a name with plain arguments. Write it like Net(10, norm='batch'), or like "
            "GPT(GPTConfig(n_layer=6))."
        ) from None
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if equals and key.strip().isidentifier():
            keywords[key.strip()] = literal(value.strip(), module)
        else:
            positional.append(literal(argument, module))
    return name.strip(), positional, keywords


def import_source(source: str) -> Any:
    sys.path.insert(0, os.getcwd())
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = Path(source).expanduser().absolute()
    if not path.is_file():
        raise Problem(f"There is no file {path}. Check the path to the model's code.")
    # A file inside a package is imported as a part of that package, so that its relative imports work.
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path[:0] = [str(root), str(path.parent)]
    if root != path.parent:
        return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    spec: Any = importlib.util.spec_from_file_location(
        path.stem if path.stem not in sys.modules else "model_code", path
    )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def from_callable(code: str, arguments: list[str], with_values: bool) -> Built:
    channel.progress("Running your code")
    head, bracket, tail = code.partition("(")
    source, _, name = head.rpartition(":")
    module = import_source(source)
    name, positional, keywords = parse_call(name + bracket + tail, arguments, module)
    try:
        create = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        classes = [
            key for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, nn.Module)
        ]
        raise Problem(f"{source} has no '{name}'. Its modules are: {', '.join(classes[:10]) or 'none'}.") from None
    try:
        with building_limit.bounded(), contextlib.nullcontext() if with_values else torch.device("meta"):
            model = create if isinstance(create, nn.Module) else create(*positional, **keywords)
    except (TypeError, ValueError, AssertionError) as error:
        summary = channel.error_summary(error)
        raise Problem(f"Calling {name} failed with {summary}. Check its arguments.", "name code") from None
    if not isinstance(model, nn.Module):
        raise Problem(f"{name} gives a {type(model).__name__}, not a torch.nn.Module. Name a callable that gives one.")
    return Built(unwrapped(model), f"by {code}")


def unwrapped(model: nn.Module) -> nn.Module:
    for name, child in list(model.named_children()):
        if name == "_orig_mod" or (name == "module" and type(model).__name__.endswith("DataParallel")):
            return unwrapped(child)
        if unwrapped(child) is not child:
            setattr(model, name, unwrapped(child))
    return model


def value_at(value: Any, path: list[str]) -> Any:
    for name in path:
        if isinstance(value, dict):
            value = next(item for key, item in value.items() if str(key) == name)
        else:
            value = value[int(name)] if isinstance(value, (list, tuple)) else getattr(value, name)
    return value


def from_pickle(file: str, path: list[str], with_values: bool) -> Built:
    """This runs the file's code. Layerscope asks for it only with the user's consent."""
    channel.progress("Loading the pickled module")
    sys.path += [os.path.dirname(file), os.getcwd()]
    try:
        saved = torch.load(file, map_location="cpu" if with_values else "meta", weights_only=False)
    except (AttributeError, pickle.UnpicklingError) as error:
        raise Problem(
            f"It needs a class that this Python does not have ({channel.error_summary(error)}). Install the version "
            "that it was saved with, or name the code that builds it.",
            "name code",
        ) from None
    built = Built(unwrapped(value_at(saved, path)), "by loading the pickled module")
    parameters = [each for each in built.model.parameters() if each.is_floating_point()]
    # Ultralytics halves and freezes a model only to store it.
    if parameters and not any(each.requires_grad for each in parameters):
        for each in parameters:
            each.requires_grad_(True)
        if parameters[0].dtype == torch.float16:
            built.model.float()
            built.how += ", with its frozen float16 weights as float32"
    if type(built.model).__module__.startswith("ultralytics."):
        built.usual_inputs = [tensor_spec("", 1, getattr(built.model, "yaml", {}).get("channels", 3), 640, 640)]
    return built
