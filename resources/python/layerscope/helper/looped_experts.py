"""Lets a mixture whose code loops over its experts run on shapes alone, with its tokens spread evenly."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from .built import Built
from .known_values import KnownValues


def loops_over_experts(model: nn.Module) -> bool:
    """transformers wraps the forward of those experts that it can run as grouped products."""
    forwards = {type(each).forward for each in model.modules() if re.search("Experts|Mo[eE]", type(each).__name__)}
    return any(
        not hasattr(forward, "__wrapped__") and re.search(r"^\s*for \w+ in .*expert", inspect.getsource(forward), re.M)
        for forward in forwards
    )


class EvenRouting(KnownValues):
    """Each router chooses the experts in turn."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = super().__torch_function__(func, types, args, kwargs)
        if getattr(func, "__name__", "") == "topk":
            self.assume(result[1], lambda shape: torch.arange(math.prod(shape)).view(shape) % args[0].shape[-1])
        return result


def route_evenly(built: Built) -> None:
    def feed(**arguments: Any) -> Any:
        with EvenRouting(torch.device("meta")):
            return built.model(**arguments)

    built.feed = feed
    built.assumptions.append(
        "Its code loops over its experts, so its tokens are taken to be spread evenly among them. Its graph then takes "
        "only one batch size and length, and its active parameters are not counted."
    )
