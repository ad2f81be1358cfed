"""Layerscope for Python: what each layer of a model costs, on this machine or on any card.

    layerscope.profile(model, x)
    layerscope.forecast(model, x, gpu="RTX 4090")
    layerscope.verify(model, x, dtype=torch.float16)
    layerscope.tune(model, x)

    with layerscope.record() as run:
        train()

Importing this package does not import torch. All but `record` need the programs: pip install "layerscope[app]".
"""

from __future__ import annotations

import os
import sys
from types import TracebackType

from .calls import compare, forecast, open, profile, tune, verify
from .errors import Error
from .result import Result

__all__ = ["Error", "Result", "compare", "forecast", "mark_epoch", "open", "profile", "record", "tune", "verify"]
__version__ = "0.2.0"


def mark_epoch() -> None:
    """Ends an epoch, where the passes over a loader do not show it. Does nothing unless it is being recorded."""
    hooks = sys.modules.get(__name__ + ".collector.hooks")
    if hooks:
        hooks.notify("epoch_marked")


class record(Result):
    """Records the training inside a `with` block. It appends to `path`, or else makes a new file in this folder.

    With `sampling=False` no step runs under the profiler, so the layers have no costs and leaks are not looked for.
    With `watch_values=True` steps are slower and none is sampled, but a NaN is traced to its layer, operator and line.
    It is its own result: after the block it has `findings`, prints as a table, and draws itself in a notebook.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, sampling: bool = True, watch_values: bool = False
    ) -> None:
        from .collector import journal

        self.path = os.path.abspath(path or journal.new_name("training"))
        self._sampling, self._watches = sampling, watch_values
        self._started = False
        super().__init__(["show"], [self.path])

    def __enter__(self) -> record:
        from .collector import hooks, journal, session

        # Under `layerscope-cli record`, or inside another block, that recording has it already.
        if hooks.active is None and journal.add_launch(self.path, []):
            session.start(self.path, self._sampling, watches=self._watches)
            self._started = True
        self._outcome = self._json = None
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        from .collector import session

        if self._started:
            self._started = False
            session.stop(error)
        self._outcome = self._json = None

    def __repr__(self) -> str:
        try:
            return super().__repr__()
        except Error as error:
            return f"A recording in {self.path}. {error}"

    def _repr_html_(self) -> str | None:
        try:
            return super()._repr_html_()
        except Error:
            return None
