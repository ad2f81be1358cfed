"""A call leaves the module and the process as they were."""

import contextlib
import gc
import os
import signal
import threading
import time

import pytest
import torch
from live_models import CONVNET_MACS, Meddler, convnet, images, process_state, state_of
from torch import nn

import layerscope
from layerscope.live import lent

CALLS = {
    "profile": lambda *given: layerscope.profile(*given, repeat=2, threads=1, attention="eager"),
    "in 16 bits": lambda *given: layerscope.profile(*given, repeat=0, dtype=torch.bfloat16),
    "under autocast": lambda *given: layerscope.profile(*given, repeat=0, autocast=torch.bfloat16),
    "verify": lambda *given: layerscope.verify(*given, dtype=torch.bfloat16),
    "tune": lambda *given: layerscope.tune(*given, seconds=8),
    "forecast": lambda *given: layerscope.forecast(*given, gpu="T4"),
}


def meddler():
    """In the middle of its training, with one layer frozen and in another mode."""
    model, inputs = Meddler(), (torch.tensor([1, 2, 3]), torch.ones(1))
    model(torch.tensor([7, 8]), torch.ones(1)).sum().backward()
    model.head.eval().bias.requires_grad_(False)
    model.norm.register_forward_hook(lambda *_: None)
    return model, inputs


@contextlib.contextmanager
def unchanged(model, inputs):
    import torch._dynamo  # noqa: F401  (importing it adds filters for warnings)

    before = state_of(model), [it._version for it in inputs], process_state()
    yield
    assert (state_of(model), [it._version for it in inputs], process_state()) == before


@pytest.mark.parametrize("call", CALLS)
def test_nothing_changes(call):
    model, inputs = meddler()
    with unchanged(model, inputs), contextlib.suppress(*[layerscope.Error] * (call == "forecast")):
        assert CALLS[call](model, inputs).params == sum(each.numel() for each in model.parameters())


@pytest.mark.parametrize("call", ["profile", "verify", "tune", "forecast"])
def test_no_copy_outlives_a_call(call):
    class Own(nn.Linear):
        pass

    model = Own(4, 4)
    gc.disable()
    try:
        CALLS[call](model, images(2).reshape(-1, 4))
        assert [each for each in gc.get_objects() if type(each) is Own] == [model]
    finally:
        gc.enable()


def test_weights_that_are_too_large_to_copy_are_not_written_to(monkeypatch):
    monkeypatch.setattr(lent, "MOST_COPIED_BYTES", 0)
    model, inputs = meddler()
    with unchanged(model, inputs):
        assert layerscope.profile(model, inputs, repeat=1).macs == 3 * 256 * 4


@pytest.mark.parametrize("error", [ValueError("no"), KeyboardInterrupt()])
@pytest.mark.parametrize("call", ["profile", "verify"])
def test_nothing_changes_after_an_error(call, error):
    model, inputs = meddler()
    model.fails = error
    with unchanged(model, inputs), pytest.raises(layerscope.Error if isinstance(error, Exception) else type(error)):
        CALLS[call](model, inputs)


def test_ctrl_c_ends_a_call_and_its_processes():
    started = threading.Event()

    class Slow(nn.Linear):
        def forward(self, x):
            started.set()
            time.sleep(0.05)
            return super().forward(x)

    model, inputs = Slow(4, 4), (torch.ones(1, 4),)
    threading.Thread(target=lambda: started.wait() and os.kill(os.getpid(), signal.SIGINT), daemon=True).start()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a test in the background ignores it
    with unchanged(model, inputs), pytest.raises(KeyboardInterrupt):
        layerscope.profile(model, inputs, repeat=100_000)
    signal.signal(signal.SIGINT, handler)
    assert layerscope.profile(model, inputs, repeat=0).macs == 16


def test_a_module_that_is_reached_through_a_global_is_put_back():
    global outer

    class Outer(nn.Module):
        def forward(self, x):
            outer.seen = True
            return outer.norm(x)

    outer = Outer()
    outer.norm = nn.BatchNorm1d(4)
    layerscope.profile(outer, torch.randn(8, 4), repeat=1)
    assert not hasattr(outer, "seen") and not outer.norm.running_mean.any() and outer.norm.num_batches_tracked == 0


def test_a_backward_pass_that_is_pending_still_runs():
    model, x = convnet(), images()
    loss = model(x).square().sum()
    wanted = torch.autograd.grad(loss, model[0].weight, retain_graph=True)[0]
    layerscope.profile(model, x, repeat=1)
    loss.backward()
    assert torch.equal(model[0].weight.grad, wanted)


def test_the_callers_autocast_is_taken_as_the_option():
    with torch.autocast("cpu", torch.bfloat16), torch.inference_mode():
        run = layerscope.profile(convnet(), images(1), repeat=0)
        assert torch.is_autocast_enabled("cpu") and torch.is_inference_mode_enabled()
    assert (run.macs, run.autocast) == (CONVNET_MACS, "bf16")
