"""Loads a TorchScript file, or the outline of one that was sent without its weights."""

from __future__ import annotations

import ast
import base64
import io
import json
import re
import tempfile
import tokenize
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import torch

from ..helper import torchscript
from ..helper.channel import Problem, message_of
from . import operators


def attributes_in(source: str) -> Iterator[str]:
    """Every name after a dot, and every text that getattr could be given."""
    skipped = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
    tokens = [it for it in tokenize.generate_tokens(io.StringIO(source).readline) if it.type not in skipped]
    text = ""
    for before, token in zip(tokens, tokens[1:]):
        if before.string == ".":
            yield token.string
        text = text + str(ast.literal_eval(token.string)) if token.type == tokenize.STRING else ""
        if text and "getattr" in source:
            yield text


def check_code(archive: zipfile.ZipFile) -> None:
    """Python cannot take operators out of TorchScript as the worker does, and loading already runs __setstate__."""
    sources = [archive.read(name).decode(errors="replace") for name in archive.namelist() if name.endswith(".py")]
    for namespace in {name for source in sources for name in re.findall(r"\bops\.(\w+)\.", source)}:
        operators.import_package_of(namespace)
    refused = {name.partition("::")[2]: name for name in operators.file_operators()}
    for source in sources:
        if "\\" in source or "getattr" in source or any(name in source for name in refused):
            for name in refused.keys() & attributes_in(source):
                raise operators.refusal_of(refused[name])


def write_from_outline(outline: str, file: IO[bytes]) -> None:
    """Each entry has its content, or else its size."""
    with open(outline, "rb") as entries, zipfile.ZipFile(file, "w") as archive:
        for name, content in json.load(entries).items():
            archive.writestr(f"model/{name}", bytes(content) if isinstance(content, int) else base64.b64decode(content))


def load(request: dict[str, Any]) -> Any:
    if not request["shapes_only"]:
        return load_file(request["file"])
    with tempfile.NamedTemporaryFile() as file:
        write_from_outline(request["file"], file.file)
        file.flush()
        return load_file(file.name)


def load_file(path: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        if not any(entry.endswith("/constants.pkl") for entry in archive.namelist()):
            raise Problem("It is inside another zip. Unzip it first.")
        check_code(archive)
    try:
        return torchscript.load(path, "cpu")
    except RuntimeError as error:
        if missing := re.search(r"Unknown builtin op: (\S+)\.\s|Unknown type name '__torch__\.([^']+)", str(error)):
            raise operators.absence_of(missing[1] or missing[2]) from None
        cause = message_of(error).partition("\n")[0]
        raise Problem(f"PyTorch {torch.__version__} cannot load it: {cause}", "choose python") from None
