"""The progress bar of a call: in a notebook's cell, or on one line of a terminal."""

from __future__ import annotations

import html
import shutil
import sys
import time
from typing import Any, TextIO

# Quicker work shows none.
DELAY_SECONDS = 1.0
BAR_LETTERS = 20


def is_in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class ProgressBar:
    INTERVAL = 0.25

    def __init__(self, terminal: TextIO | None) -> None:
        self._terminal = terminal if terminal and not is_in_notebook() and terminal.isatty() else None
        self._start = time.monotonic()
        self._due = self._start + DELAY_SECONDS
        self._text, self._step, self._steps = "Starting", 0, 0
        self._is_shown = False
        self._cell: Any = None

    def update(self, text: str, step: int, steps: int) -> None:
        """`steps` is 0 for work whose length is not known."""
        self._text, self._step, self._steps = text, step, steps

    def draw(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due, self._is_shown = now + self.INTERVAL, True
        text = f"{self._text} ({now - self._start:.0f} s)"
        if self._terminal:
            done = BAR_LETTERS * self._step // self._steps if self._steps else 0
            bar = f"[{'#' * done:<{BAR_LETTERS}}] " if self._steps else ""
            self._write((bar + text)[: shutil.get_terminal_size().columns - 1])
        elif is_in_notebook():
            share = f' value="{self._step}" max="{self._steps}"' if self._steps else ""
            self._display({"text/html": f"<progress{share}></progress> {html.escape(text)}", "text/plain": text})

    def close(self) -> None:
        if self._is_shown and self._terminal:
            self._write("")
        elif self._cell:
            self._display({"text/html": "", "text/plain": ""})

    def _write(self, line: str) -> None:
        print("\r\033[K" + line, end="", file=self._terminal, flush=True)

    def _display(self, forms: dict[str, str]) -> None:
        if self._cell:
            self._cell.update(forms, raw=True)
        else:
            self._cell = sys.modules["IPython.display"].display(forms, raw=True, display_id=True)
