"""Records PyTorch training for Layerscope. Importing this package imports nothing else, not even torch.

From a shell:

    python -m layerscope record train.py --lr 0.1

In a notebook:

    with layerscope.record("run.lsrec"):
        train()
"""

from __future__ import annotations

import os
import sys
from types import TracebackType

__version__ = "0.1.0"


def mark_epoch() -> None:
    """Ends an epoch, where the passes over a loader do not show it. Does nothing unless it is being recorded."""
    hooks = sys.modules.get(__name__ + ".collector.hooks")
    if hooks:
        hooks.notify("epoch_marked")


class record:
    """Records the training inside a `with` block. It appends to `path`, or else makes a new file in this folder.

    With `sampling=False` no step runs under the profiler, so the layers have no costs and leaks are not looked for.
    With `watch_values=True` steps are slower and none is sampled, but a NaN is traced to its layer, operator and line.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, sampling: bool = True, watch_values: bool = False
    ) -> None:
        from .collector import journal

        self.path = os.path.abspath(path or journal.new_name("training"))
        self._sampling, self._watches = sampling, watch_values
        self._started = False

    def __enter__(self) -> record:
        from .collector import hooks, journal, session

        # Under `layerscope-cli record`, or inside another block, that recording has it already.
        if hooks.active is None and journal.add_launch(self.path, []):
            session.start(self.path, self._sampling, watches=self._watches)
            self._started = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        from .collector import session

        if self._started:
            self._started = False
            session.stop(error)
