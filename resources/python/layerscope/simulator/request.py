"""What Layerscope asks of a script's forecast. It imports no torch, since trackers may be imported before that."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import json
import mmap
import os

from ..collector.startup import SIMULATION_VARIABLE


@dataclasses.dataclass
class Request:
    # What the script is told of its GPU.
    card: str = "GPU"
    card_bytes: int = 80 << 30
    compute_capability: float = 8.0
    gpus: int = 1
    # Its calls of a model are the steps, even if it looks as if it may go on to train.
    inference: bool = False
    # The seconds that it may take to reach the next step; 0 for no limit.
    timeout: float = 0


def asked() -> Request:
    return Request(**json.loads(os.environ[SIMULATION_VARIABLE]))


def scratch_folder(recording: str) -> str:
    """It takes what must not be written where the script meant it to go, and is removed at the end."""
    return recording + ".scratch"


def show_presence(recording: str) -> None:
    """Layerscope ends a Python that has loaded PyTorch and has not mapped the recording. A fork keeps the mapping."""
    with contextlib.suppress(OSError, ValueError), open(recording, "rb") as file:
        mapping = mmap.mmap(file.fileno(), 1, prot=mmap.PROT_READ)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(mapping))  # or Python would unmap it while it shuts down


def switch_off_trackers(recording: str) -> None:
    scratch = scratch_folder(recording)
    os.environ.update(
        WANDB_MODE="disabled",
        SWANLAB_MODE="disabled",
        COMET_MODE="DISABLED",
        COMET_AUTO_LOG_DISABLE="1",
        COMET_START_ONLINE="0",
        COMET_OFFLINE_DIRECTORY=scratch,
        NEPTUNE_MODE="debug",
        CLEARML_OFFLINE_MODE="1",
        DISABLE_MLFLOW_INTEGRATION="TRUE",
        MLFLOW_TRACKING_URI="file://" + os.path.join(scratch, "mlruns"),
        TRACKIO_DIR=scratch,
        # No tracker, but transformers would otherwise download CUDA kernels, which cannot run here.
        USE_HUB_KERNELS="NO",
    )
