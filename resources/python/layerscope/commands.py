"""Turns a call's model, inputs and keywords into a command of layerscope-cli, and its outcome into a result."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping
from typing import Any

from . import programs
from .errors import Error
from .result import Result

# They decide how a run is shown, so they are given again for each form of it.
OF_THE_REPORT = ("by", "depth", "price", "epoch_samples")
SHORT_NAMES = {"float16": "fp16", "bfloat16": "bf16"}
# How much of the table of layers goes into the message of an error.
MOST_LINES_IN_ERROR = 60


def text_of(name: str, value: Any) -> str:
    if type(value).__name__ == "dtype":
        kind = str(value).removeprefix("torch.")
        return SHORT_NAMES.get(kind, kind) if name in ("amp", "autocast") else kind
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags_of(options: Mapping[str, Any]) -> list[str]:
    """True is a switch, and a list or a dict repeats its option. False and None leave it out."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        if value is True:
            flags.append(flag)
        elif value is not False and value is not None:
            items = value if isinstance(value, (list, tuple, range)) else [value]
            flags += [f"{flag}={text_of(name, item)}" for item in items]
    return flags


def path_of(file: str | os.PathLike[str]) -> str:
    """It stays right if the folder changes. A name such as timm:resnet50 is no file."""
    path = os.path.expanduser(file)
    return os.path.abspath(path) if os.path.exists(path) else path


class Command:
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self._name, self._options = name, dict(options)
        if "format" in options:
            raise Error("A result has every format. Use print(), to_dict(), to_pandas() or save().")
        self._destinations = [it for it in (self._options.pop(key, None) for key in ("save", "output")) if it]
        self._lender: Any = None

    def run(self, model: Any, inputs: Any, other: Any = None) -> Result:
        from_report = {name: self._options.pop(name) for name in OF_THE_REPORT if name in self._options}
        again = ["forecast" if self._name == "forecast" else "show", *flags_of(from_report)]
        from_report.pop("depth", None)
        programs.find("layerscope-cli")
        with programs.private_folder() as folder:
            models = [model] if other is None else [model, other]
            names = [self._name_of(each, inputs, f"{folder}/{place}") for place, each in enumerate(models)]
            saved = folder + "/run.lsrun"
            flags = [*flags_of({**self._options, **from_report}), "--format=json", f"--save={saved}"]
            with self._lender.lending() if self._lender else contextlib.nullcontext() as converse:
                outcome = programs.run([self._name, *flags, *names], converse)
            result = None
            if outcome.output and os.path.exists(saved):
                with open(saved, "rb") as file:
                    result = Result(again, [file.read()], outcome)
        if outcome.has_failed or result is None:
            raise Error(outcome.error() + self._rows_so_far(result), result) from self._lender and self._lender.cause
        for path in self._destinations:
            result.save(path)
        return result

    def _rows_so_far(self, result: Result | None) -> str:
        """The layers that have run, or the last of them."""
        if result is None or self._name != "profile" or "layers" not in result.to_dict():
            return ""
        table = next((it for it in repr(result).split("\n\n") if it.startswith("Layer")), "").splitlines()
        ran = [line for line, row in zip(table[1:], result.layers) if row.get("flops") is not None]
        if len(ran) > MOST_LINES_IN_ERROR:
            ran = ["...", *ran[-MOST_LINES_IN_ERROR:]]
        return "\n".join(["\n\nThe layers up to there:", *table[:1], *ran]) if ran else ""

    def _name_of(self, model: Any, inputs: Any, folder: str) -> str:
        """What the command line is to open."""
        torch = sys.modules.get("torch")
        if isinstance(model, (str, os.PathLike)):
            self._save_inputs(inputs, folder)
            return path_of(model)
        is_export = type(model).__name__ == "ExportedProgram"
        if not torch or not (is_export or isinstance(model, torch.nn.Module)):
            raise Error(f"{self._name}() takes a torch.nn.Module or a file, and was given a {type(model).__name__}.")
        if not is_export and not isinstance(model, torch.jit.ScriptModule):
            return self._lend(model, inputs)
        # A graph has no Python to follow, and its file tells its layers.
        os.mkdir(folder)
        path = f"{folder}/model.pt2" if is_export else f"{folder}/{model.original_name}.pt"
        (torch.export if is_export else torch.jit).save(model, path)
        self._save_inputs(inputs, folder)
        device = next(iter(model.parameters()), torch.empty(0)).device
        if self._name != "forecast" and not self._options.get("dry") and device.type != "meta":
            self._options.setdefault("device", device)
        return path

    def _save_inputs(self, inputs: Any, folder: str) -> None:
        if inputs is None or self._lender or "input" in self._options:
            return
        if isinstance(inputs, (str, os.PathLike)):
            self._options["input"] = inputs
        else:
            import torch

            torch.save(dict(inputs) if isinstance(inputs, Mapping) else inputs, folder + "-inputs.pt")
            self._options["input"] = f"file:{folder}-inputs.pt"

    def _lend(self, model: Any, inputs: Any) -> str:
        import torch

        from .live.lender import Lender
        from .live.lent import Lent

        options = self._options
        if inputs is None:
            raise Error(
                f"A live module needs its inputs as one argument, as in layerscope.{self._name}(model, x). "
                "That may be a tensor, a tuple, or a dict such as a tokenizer gives, without ** before it."
            )
        if options.get("host"):
            raise Error("A live module runs only in its own Python. For a host, pass torch.export.export(model, ...).")
        lent = Lent(model, inputs)
        if not lent.has_values and self._name in ("verify", "tune"):
            raise Error(f"{lent.name} or its input is on the meta device, so it has no values to {self._name} with.")
        if not lent.has_values and self._name == "profile":
            options["dry"] = True
        if options.get("dry") and options.get("repeat") == 0:
            del options["repeat"]
        runs = self._name != "forecast" and not options.get("dry")
        if runs and lent.device.type != "cpu" and not options.get("quantize"):
            options.setdefault("device", lent.device)
        if runs and self._name != "tune":  # the caller's own modes
            kind = lent.device.type
            if kind in ("cpu", "cuda", "xpu") and torch.is_autocast_enabled(kind):
                options.setdefault("autocast", torch.get_autocast_dtype(kind))
            if kind == "cuda" and uses_tf32(torch):
                options.setdefault("tf32", True)
        options.update(python=sys.executable, timeout=0)  # nothing could stop this process
        self._lender = self._lender or Lender()
        return str(self._lender.name_of(lent))


def uses_tf32(torch: Any) -> bool:
    """By the newer setting where there is one, since the older cannot be read once that has been set."""
    matmul = torch.backends.cuda.matmul
    return bool(matmul.fp32_precision == "tf32" if hasattr(torch.backends, "fp32_precision") else matmul.allow_tf32)
