"""What the calls raise."""

from __future__ import annotations

TYPE_CHECKING = False  # without importing `typing`, which would slow the start of a script that is recorded
if TYPE_CHECKING:
    from .result import Result


class Error(Exception):
    """Layerscope could not do what was asked. The message names the cause, and what to do.

    If a forward pass has failed, `result` has the layers up to there, and `__cause__` is what the model raised.
    """

    def __init__(self, text: str, result: Result | None = None) -> None:
        super().__init__(text)
        self.result = result
