"""Runs the candidate under torch.compile, whole or only in some layers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from ..engine import failures
from ..engine.program import tensors_in
from .passes import Pass
from .side import Side


def is_within(path: str, outer: str) -> bool:
    return not outer or path == outer or path.startswith(outer + ".")


@contextlib.contextmanager
def compiled_layers(program: Any, exact: set[str]) -> Iterator[None]:
    """Compiles the outermost layers that have no exact one in them."""
    chosen: dict[str, Any] = {}
    for path, module in program.modules_by_path().items():
        is_callable = type(module).forward is not torch.nn.Module.forward
        is_free = not any(is_within(each, path) for each in exact)
        if is_callable and is_free and not any(is_within(path, each) for each in chosen):
            chosen[path] = module
            module.compile()
    try:
        yield
    finally:
        for module in chosen.values():
            vars(module).pop("_compiled_call_impl", None)


def run_compiled(side: Side, exact: set[str], draws: bool) -> list[Tensor]:
    """A graph is compiled whole. So is a model that draws random numbers, which only a trace of it can fix."""
    mode, side.mode = side.mode, torch.no_grad
    try:
        with side.ready() as arguments, failures.located():
            if side.is_live and not draws and not side.quantizes:
                with compiled_layers(side.program, exact):
                    return tensors_in(side.program.run(arguments, None))
            names = [name for name, each in side.inputs.items() if isinstance(each, Tensor)]

            def forward(*tensors: Tensor) -> list[Tensor]:
                return Pass(side).run_on(side.program.arguments({**side.inputs, **dict(zip(names, tensors))}))

            tensors = [side.inputs[name] for name in names]
            graph = make_fx(forward, _error_on_data_dependent_ops=False)(*(each.clone() for each in tensors))
            return tensors_in(torch.compile(graph)(*(each.clone() for each in tensors)))
    finally:
        side.mode = mode
