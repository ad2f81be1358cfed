"""A module on an accelerator, as far as the test device stands for one."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys, torch, layerscope
from layerscope.engine import devices
from live_models import *
torch.ops.load_library(sys.argv[1])
device = torch.device(devices.plug_in_type(), 0)
model, x = convnet().to(device), images().to(device)
before = state_of(model)
run = layerscope.profile(model, x, repeat=1)
assert (run.macs, run.device) == (2 * CONVNET_MACS, str(device)), run
assert layerscope.profile(model, x, repeat=0, device="cpu").macs == 2 * CONVNET_MACS
assert layerscope.verify(model, x).verdict == "same"
assert layerscope.forecast(model, x, gpu="T4").origin == "forecast"
assert any(each["latency_ms"] for each in layerscope.tune(model, x, seconds=5).trials)
assert state_of(model) == before
"""


@pytest.mark.skipif("LAYERSCOPE_TEST_DEVICE" not in os.environ, reason="the device is built for the worker's PyTorch")
def test_it_runs_where_it_is():
    import layerscope

    folders = [os.path.dirname(os.path.dirname(layerscope.__file__)), os.path.dirname(__file__)]
    path = os.pathsep.join([os.environ.get("LAYERSCOPE_PROGRAMS", ""), os.environ["PATH"]])
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(folders), "PATH": path}
    subprocess.run([sys.executable, "-c", SCRIPT, os.environ["LAYERSCOPE_TEST_DEVICE"]], env=variables, check=True)
