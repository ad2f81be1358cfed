"""Training that the collector could harm or miscount on a GPU: hazard_scripts.py NAME DEVICE

Each prints one line of JSON. On the CPU, stand-ins take the place of what only CUDA has.
"""

import collections
import ctypes
import gc
import json
import sys
import threading
import time
import warnings
from unittest import mock

import torch
from torch import nn
from torch.utils.data import DataLoader

warnings.simplefilter("ignore")
device = torch.device(sys.argv[2])
on_gpu = device.type == "cuda"
Pair = collections.namedtuple("Pair", "inputs targets")


def build(**options):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 4)).to(device)
    return model, torch.optim.SGD(model.parameters(), lr=0.01, **options)


def step(model, optimizer, batch):
    optimizer.zero_grad()
    loss = model(batch.to(device)).square().mean()
    loss.backward()
    optimizer.step()
    return loss


def collect_and_look(_worker):
    """A worker that frees the events or the pinned memory of its parent aborts."""
    gc.collect()
    sessions = [each for each in gc.get_objects() if type(each).__name__ == "Session"]
    assert len(sessions) != 1, "the parent's session is gone"


def forked_workers():
    model, optimizer = build()
    loader = DataLoader(torch.randn(64, 16), 8, num_workers=1, worker_init_fn=collect_and_look)
    return {"losses": [step(model, optimizer, batch).item() for _ in range(3) for batch in loader]}


class Replaying:
    """What PyTorch's CUDAGraph finds in place of CUDA on a CPU."""

    def capture_begin(self, *_arguments, **_keywords):
        assert not torch.autograd._profiler_enabled(), "stopping this profiler would wait for the device"

    def capture_end(self):
        assert not torch.autograd._profiler_enabled(), "a profiler has started during the capture"

    def replay(self):
        self.loss.detach().add_(1)


class GraphOnCpu(torch.cuda.CUDAGraph, Replaying):
    def __new__(cls):
        with mock.patch.object(torch.cuda.CUDAGraph.__base__, "__new__", lambda kind, *_: object.__new__(kind)):
            return super().__new__(cls)

    def __init__(self):
        pass


def graph(warm_up):
    model, optimizer = build()
    batch = torch.randn(8, 16, device=device)
    if on_gpu:
        torch.cuda.synchronize(device)
        with torch.cuda.stream(torch.cuda.Stream(device)):
            losses = [step(model, optimizer, batch).item() for _ in range(warm_up)]
        captured = torch.cuda.CUDAGraph()
        with torch.cuda.graph(captured):
            loss = step(model, optimizer, batch)
    else:
        losses = [step(model, optimizer, batch).item() for _ in range(warm_up)]
        captured = GraphOnCpu()
        captured.capture_begin()
        loss = captured.loss = step(model, optimizer, batch)
        captured.capture_end()
    for _ in range(30):
        captured.replay()
        losses.append(loss.item())
    return {"losses": losses}


def microseconds_a_launch():
    number, times = torch.ones(8, device=device), []
    for _ in range(20):
        start = time.perf_counter()
        for _ in range(2000):
            number.add_(1)
        number.sum().item()
        times.append((time.perf_counter() - start) * 500)
    return min(times)


def launches():
    model, optimizer = build()
    before = microseconds_a_launch()
    losses = [step(model, optimizer, torch.ones(8, 16)).item() for _ in range(11)]
    return {"losses": losses, "slowing": microseconds_a_launch() / before}


def profiler_calls():
    """What the collector's profiler asks of CUDA for a script on the second card, which need not exist."""
    from layerscope.collector import profilers

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    card, waits, teardowns = torch.device("cuda", 1), set(), []
    disable, profile = torch._C._autograd._disable_profiler, torch.autograd.profiler.profile

    def noting_disable():
        teardowns.append(getenv(b"TEARDOWN_CUPTI").decode())
        return disable()

    with (
        mock.patch.object(profilers, "can_time_kernels", return_value=True),
        mock.patch.object(torch.autograd.profiler, "profile", lambda **_: profile(use_kineto=True)),
        mock.patch.object(torch._C._autograd, "_disable_profiler", noting_disable),
        mock.patch.object(torch.cuda, "synchronize", lambda device=None: waits.add(str(device))),
        mock.patch.object(torch.cuda, "device") as chosen,
    ):
        sample = profilers.Profilers(card, detailed=False)
        sample.start()
        sample.stop()
        profilers.detach_from_cuda(card, has_graphs=False)
    cards = sorted(waits | {str(call.args[0]) for call in chosen.call_args_list})
    return {"cards": cards, "teardowns": [*teardowns, getenv(b"TEARDOWN_CUPTI")]}


def last_card():
    """With several cards, it trains on the last and leaves the first alone."""
    global device
    device = torch.device("cuda", torch.cuda.device_count() - 1) if on_gpu else device
    model, optimizer = build()
    losses = [step(model, optimizer, torch.ones(8, 16)).item() for _ in range(10)]
    cards = range(torch.cuda.device_count() if on_gpu else 0)
    return {"losses": losses, "contexts": [torch._C._cuda_hasPrimaryContext(each) for each in cards]}


def pinning_thread():
    """A thread builds tuples all the time, as the one that pins memory does."""
    errors, running = [], True

    def slowly():
        for _ in range(2):
            time.sleep(0.0002)
            yield 0

    def build_tuples():
        try:
            while running:
                Pair(*slowly())
        except SystemError as error:
            errors.append(str(error))

    thread = threading.Thread(target=build_tuples)
    thread.start()
    model, optimizer = build()
    data = [Pair(torch.randn(16), 0) for _ in range(80)]
    loader = DataLoader(data, 8, num_workers=int(on_gpu), pin_memory=on_gpu)
    losses = [step(model, optimizer, batch.inputs).item() for _ in range(3) for batch in loader]
    running = False
    thread.join()
    return {"losses": losses, "errors": errors}


def compiled():
    """Its second layer is one kernel of Triton's, and no product."""
    model, optimizer = build()
    model[1] = torch.compile(nn.Sequential(nn.GELU(), nn.Tanh()), backend="inductor" if on_gpu else "aot_eager")
    return {"losses": [step(model, optimizer, torch.ones(8, 16)).item() for _ in range(12)]}


def sharded_scaler():
    from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler

    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    model, optimizer = build()
    scaler, losses = ShardedGradScaler(device.type, init_scale=2.0**20), []
    for _ in range(14):
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.float16):
            loss = (model(torch.ones(8, 16, device=device)).float() - 3).square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert scaler.get_scale() < 2.0**20, "no step was skipped"
    torch.distributed.destroy_process_group()
    return {"losses": losses}


class ThreadsOnCpu(nn.DataParallel):
    """DataParallel runs no threads without a GPU."""

    def forward(self, batch):
        return torch.cat(self.parallel_apply([self.replica(self.module) for _ in range(2)], batch.chunk(2), None))

    def replica(self, module):
        copy = module._replicate_for_data_parallel()
        copy._modules = {name: self.replica(child) for name, child in module._modules.items()}
        vars(copy).update(module._parameters)
        return copy


def apply_on_threads(replicas, inputs, *_rest):
    outputs = {}
    for place, (replica, batch) in enumerate(zip(replicas, inputs, strict=True)):
        thread = threading.Thread(
            target=lambda *given: outputs.update({given[0]: given[1](given[2])}), args=(place, replica, batch)
        )
        thread.start()
        thread.join()
    return list(outputs.values())


def data_parallel():
    model, optimizer = build()
    if not on_gpu:
        sys.modules["torch.nn.parallel.data_parallel"].parallel_apply = apply_on_threads
    parallel = nn.DataParallel(model, [device.index or 0] * 2) if on_gpu else ThreadsOnCpu(model)
    return {"losses": [round(step(parallel, optimizer, torch.ones(8, 16)).item(), 5) for _ in range(10)]}


name, _, number = sys.argv[1].partition(":")
print(json.dumps(globals()[name](*map(int, number.split()))))
