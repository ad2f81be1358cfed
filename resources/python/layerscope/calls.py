"""The calls. Each turns its keywords into a command of layerscope-cli, which does all the counting and judging."""

from __future__ import annotations

import os
import sys

from .errors import Error
from .result import Result

TYPE_CHECKING = False  # a script that is recorded imports this module, so it imports others only when it needs them
if TYPE_CHECKING:
    from typing import Any

    from torch import nn

    Model = nn.Module | str | os.PathLike[str]


def profile(model: Model, inputs: Any = None, **options: Any) -> Result:
    """Counts and times each layer of a model in inference, on the model's own device. The model stays as it is.

    `inputs` is a tensor, a tuple of arguments or a dict of keywords. `model` may also be a file, which needs none.
    The keywords are the options of `layerscope-cli profile`: `repeat=0` only counts, and `dtype=torch.float16`,
    `device="cuda"`, `batch=32` and `sweep=[1, 8, 64]` change how it runs. On the meta device it is only counted.
    """
    from .commands import Command

    return Command("profile", options).run(model, inputs)


def forecast(model: Model, inputs: Any = None, **options: Any) -> Result:
    """Forecasts the memory and the time of training a model on any card, with no GPU.

    `model` and `inputs` are as for `profile`. The keywords are the options of `layerscope-cli forecast`, such as
    `gpu="RTX 4090"` or `gpu="all"`, `batch=64`, `amp=torch.bfloat16`, `lora=16` and `inference=True`.
    """
    from .commands import Command

    return Command("forecast", options).run(model, inputs)


def verify(model: Model, inputs: Any = None, *, other: Model | None = None, **options: Any) -> Result:
    """Checks a model's values against its own in float32 on the CPU, and finds the layer to blame if they differ.

    The keywords are the options of `layerscope-cli verify`, and describe the candidate: `dtype=torch.float16`,
    `autocast=torch.bfloat16`, `device="cuda"`, `quantize="int8"` or `compile=True`. `other` is another model to
    take as the candidate. The result has `verdict`, `output_error`, `culprits` and `keep`.
    """
    from .commands import Command

    return Command("verify", options).run(model, inputs, other)


def tune(model: Model, inputs: Any = None, **options: Any) -> Result:
    """Tries changes that may make a model faster, on copies of it, and keeps the best whose values hold.

    The keywords are the options of `layerscope-cli tune`, such as `seconds=60` and `tolerance=0.01`. The result has
    `trials` and `best`, and `save("faster.py")` writes the function `optimize(model)` that applies the best.
    """
    from .commands import Command

    return Command("tune", options).run(model, inputs)


def compare(*runs: Result | Model, inputs: Any = None, **options: Any) -> Result:
    """Says what has changed between two or more results, files or modules. The first is the baseline.

    Modules are counted first, on `inputs`. The keywords are the options of `layerscope-cli compare`, such as
    `cost="flops"` and `limit={"flops": "+5%"}`. The result's `passed` is False if a limit is exceeded.
    """
    from .commands import flags_of, path_of

    if len(runs) < 2:
        raise Error("compare() takes two or more runs. The first is the baseline.")
    parts: list[bytes | str] = []
    for place, run in enumerate(runs):
        if "torch" in sys.modules and isinstance(run, sys.modules["torch"].nn.Module):
            number = f" #{place + 1}" if sum(type(each) is type(run) for each in runs) > 1 else ""
            run = profile(run, inputs, repeat=0, name=type(run).__name__ + number)
        if not isinstance(run, (Result, str, os.PathLike)):
            raise Error(f"compare() takes results, files and modules, and was given a {type(run).__name__}.")
        parts += run._runs if isinstance(run, Result) else [path_of(run)]
    result = Result(["compare", *flags_of(options)], parts)
    result.to_dict()
    return result


def open(path: str | os.PathLike[str], **options: Any) -> Result:
    """Opens any file that the window does: a saved run, a recording, a model, a trace, a snapshot or a log.

    The keywords are the options of `layerscope-cli show`.
    """
    from .commands import Command

    return Command("show", options).run(path, None)
