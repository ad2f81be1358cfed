"""The Python engine. It reads one JSON request, and answers as the worker does."""

from __future__ import annotations

import gc
import os

from layerscope.helper import channel


def serve(request: dict[str, object]) -> None:
    gc.disable()  # collecting garbage would take a third of the time of importing PyTorch
    from layerscope.engine import tasks

    gc.freeze()
    gc.enable()
    tasks.carry_out(request)


if __name__ == "__main__":
    # Without waiting for threads that the model's code has started.
    os._exit(channel.serve("python", ["devices", "count", "profile", "train", "verify", "tune", "plain"], serve))
