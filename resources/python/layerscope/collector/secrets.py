"""Masks the passwords and tokens in a command, and in a text that may repeat them. secrets.txt has the patterns."""

from __future__ import annotations

import functools
import os
import re
import sys

MASK = "***"
# A shorter value would be found in ordinary words too.
SHORTEST_REPEATED = 6


@functools.cache
def patterns() -> list[re.Pattern[str]]:
    with open(os.path.join(os.path.dirname(__file__), "secrets.txt"), encoding="utf-8") as file:
        text = re.sub(r"(?m)^#.*\n", "", file.read())
    names: dict[str, str] = {}
    found = []
    for paragraph in filter(None, map(str.strip, text.split("\n\n"))):
        for name, meaning in names.items():
            paragraph = paragraph.replace(name, meaning)
        if paragraph.startswith("<"):
            name, _, names[name] = paragraph.partition(" = ")
        else:
            found.append(re.compile(paragraph, re.VERBOSE | re.IGNORECASE | re.ASCII))
    return found


def without_secrets(text: str) -> tuple[str, list[str]]:
    """The masked text, and what has been taken out of it."""
    secrets = []
    for pattern in patterns():
        for match in reversed(list(pattern.finditer(text))):
            secrets.append(match["secret"])
            text = text[: match.start("secret")] + MASK + text[match.end("secret") :]
    return text, secrets


def masked_command(words: list[str]) -> list[str]:
    return without_secrets("".join("\0" + word for word in words))[0].split("\0")[1:]


def masked_text(text: str) -> str:
    """Also without the secrets of this process's own arguments and environment, wherever they stand in it."""
    own = [*sys.argv, *(f"{name}={value}" for name, value in os.environ.items() if name != "PWD")]
    for secret in sorted(without_secrets("".join("\0" + word for word in own))[1], key=len, reverse=True):
        if len(secret) >= SHORTEST_REPEATED:
            text = text.replace(secret, MASK)
    return without_secrets(text)[0]
