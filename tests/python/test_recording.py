"""The collector inside this process: what it writes of a small training loop, and what it leaves as it was."""

import base64
import json
import sys
import zlib

import pytest
import torch
from torch import nn

import layerscope

# The places of these in the line of an iteration. docs/run-format.md has the format.
OPTIMIZER, LOSS = 9, 15


def train(steps=8):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 6), nn.Dropout(), nn.Linear(6, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model(torch.randn(3, 4)).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def lines_of(path, kind):
    return [line[kind] for line in map(json.loads, filter(None, path.read_text().splitlines())) if kind in line]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.lsrec"


@pytest.mark.parametrize("sampling", [True, False])
def test_each_step_has_the_loss_that_it_has_unrecorded(path, sampling):
    with layerscope.record(path, sampling=sampling):
        losses = train()
    assert losses == train()
    assert [line[LOSS] for line in lines_of(path, "lap") if line[OPTIMIZER] >= 0] == pytest.approx(losses)


def test_a_sample_gives_each_product_its_layer_and_shape(path):
    with layerscope.record(path):
        train()
    packed = next(sample["trace"] for sample in lines_of(path, "sample") if "trace" in sample)
    log = json.loads(zlib.decompress(base64.b64decode(packed["zlib"])))["trace"]
    products = [
        (log["calls"][call]["path"], outputs[0][0])
        for name, _, call, _, _, _, outputs, _ in log["operations"]
        if name == "aten::linear"
    ]
    assert products == [("0", [3, 6]), ("2", [3, 2])]


def test_an_error_passes_through_and_nothing_stays_switched_on(path):
    with pytest.raises(KeyError), layerscope.record(path):
        train(1)  # the next step is one that is sampled
        raise KeyError
    assert sys.gettrace() is None
    assert not torch.autograd._profiler_enabled()


def test_a_block_inside_another_adds_to_the_outer_recording(path, tmp_path):
    with layerscope.record(path), layerscope.record(tmp_path / "inner.lsrec"):
        train(3)
    assert not (tmp_path / "inner.lsrec").exists()
    assert sum(line[OPTIMIZER] >= 0 for line in lines_of(path, "lap")) == 3
