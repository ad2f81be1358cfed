"""Training loops with one planted cause each of growing memory or of lost time, and healthy ones that look alike.

The line to change ends with the name of its case. Usage: causes.py CASE [ARGUMENT]
"""

import collections
import copy
import functools
import gc
import os
import random
import resource
import sys
import tempfile
import time

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

torch.manual_seed(0)
torch.set_num_threads(1)
random.seed(0)


def mlp(width=64):
    return nn.Sequential(nn.Linear(16, width), nn.ReLU(), nn.Linear(width, 4))


def batches(count, size=8):
    return DataLoader(TensorDataset(torch.randn(count * size, 16), torch.randint(4, (count * size,))), size)


def train(model=None, loader=None, epochs=3, each_step=None, each_epoch=None):
    model = mlp() if model is None else model
    loader = batches(20) if loader is None else loader
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(epochs):
        for x, y in loader:
            optimizer.zero_grad()
            out = model(x)
            loss = nn.functional.cross_entropy(out, y)
            loss.backward()
            optimizer.step()
            if each_step:
                each_step(out, loss)
        if each_epoch:
            each_epoch(model)
    print(loss.item())


# Who holds it


class Metric:
    def __init__(self):
        self.outputs = []
        self.seen = torch.zeros(0, 1024)

    def add(self, _out, _loss):
        self.outputs.append(torch.zeros(2500))  # attribute

    def join(self, _out, _loss):
        self.seen = torch.cat([self.seen, torch.zeros(8, 1024)])  # joined


def attribute():
    train(each_step=Metric().add)


def joined():
    train(each_step=Metric().join)


history = {"loss": [], "batch": []}


def nested():
    train(each_step=lambda _, loss: history["loss"].append(loss))  # nested


def default_argument():
    def remember(_out, _loss, log=[]):  # noqa: B006
        log.append(torch.zeros(2500))  # default_argument

    train(each_step=remember)


class Centre(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("spread", torch.ones(512))

    def forward(self, h):
        self.spread = 0.9 * self.spread + 0.1 * h.var(0)  # buffer
        return h


def buffer():
    train(nn.Sequential(nn.Linear(16, 512), Centre(), nn.Linear(512, 4)))


def running_total():
    model, loader = mlp(), batches(30)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(3):
        epoch_loss = 0
        for x, y in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            epoch_loss = epoch_loss + loss * len(x)  # running_total
        print(epoch_loss.item())


@functools.cache  # cache
def size_of(model):
    return sum(each.numel() for each in model.parameters())


def cache():
    for _ in range(4):
        model = mlp(1000)
        size_of(model)
        train(model, batches(5), epochs=5)


def sweep():
    results = []
    for _ in range(4):
        model = mlp(1000)
        train(model, batches(5), epochs=5)
        results.append({"score": 0, "model": model})  # sweep


def snapshots():
    kept = []
    train(mlp(1000), batches(5), 8, each_epoch=lambda model: kept.append(copy.deepcopy(model)))  # snapshots


def arrays():
    images = []
    train(epochs=5, each_step=lambda _out, _loss: images.append(np.ones(50_000)))  # arrays


def package():
    """Its table keeps objects whose memory Python cannot measure, as pyplot's does with open figures."""
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(folder + "/site-packages")
        with open(folder + "/site-packages/plots.py", "w") as file:
            file.write(
                "import mmap\n"
                "class Figure:\n"
                "    open = {}\n"
                "    def __init__(self):\n"
                "        self.points, self.pixels = [0.5] * 10_000, mmap.mmap(-1, 4 << 20)\n"
                "        self.pixels.write(bytes(4 << 20))\n"
                "        Figure.open[len(Figure.open)] = self\n"
            )
        sys.path.append(folder + "/site-packages")
        import plots
    train(loader=batches(5), epochs=30, each_epoch=lambda _: plots.Figure())  # package


def hooks():
    model = mlp()
    train(model, each_step=lambda _out, _loss: model[0].register_forward_hook(lambda *_: None))  # hooks


class Names(Dataset):
    def __init__(self):
        self.names = [f"{number:01000d}" for number in range(150_000)]

    def __len__(self):
        return 300

    def __getitem__(self, index):
        time.sleep(0.005)
        length = sum(map(len, self.names[500 * index : 500 * index + 500]))  # workers_read
        return torch.full((16,), length % 7 / 7), index % 4


class Decoded(Dataset):
    def __init__(self):
        self.decoded = {}

    def __len__(self):
        return 300

    def __getitem__(self, index):
        time.sleep(0.005)
        self.decoded[index] = np.ones(60_000)  # workers_cache
        return torch.zeros(16), index % 4


def workers_read():
    train(loader=DataLoader(Names(), 4, num_workers=1), epochs=1)


def workers_cache():
    train(loader=DataLoader(Decoded(), 4, num_workers=1), epochs=1)


# Validation


def validation():
    loader = batches(40, 256)

    def validate(model):
        model.eval()
        scores = [model(x).mean() for x, _ in loader]  # validation
        model.train()
        print(sum(scores).item())

    if sys.argv[2:] == ["limited"]:
        with open("/proc/self/statm") as file:
            mapped = int(file.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (300 << 20),) * 2)
        loader = batches(400, 256)
    train(mlp(4096), batches(10), each_epoch=validate)


def validation_without_loader():
    model, x = mlp(), torch.randn(8, 16)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(30):
        if step % 10 == 9:
            model.eval()
            print(sum(model(x).sum().item() for _ in range(3)))  # validation_without_loader
            model.train()
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()


# Time


def collecting():
    gc.unfreeze()

    def log(_out, loss):
        loss.item()
        gc.collect()  # collecting

    train(loader=batches(15), epochs=1, each_step=log)


def augmenting():
    def augment(x):
        time.sleep(0.02)  # augmenting
        return x

    model = mlp()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for x, y in batches(50):
        nn.functional.cross_entropy(model(augment(x)), y).backward()
        optimizer.step()


class Slow(Dataset):
    def __len__(self):
        return 200

    def __getitem__(self, index):
        time.sleep(0.005)  # loading
        return torch.zeros(16), index % 4


def loading():
    train(loader=DataLoader(Slow(), 4), epochs=1)


def restarting():
    data = batches(20).dataset
    train(loader=DataLoader(data, 8, num_workers=1, worker_init_fn=lambda _: time.sleep(0.7)))  # restarting


def carried_state():
    rnn = nn.GRU(16, 32, batch_first=True)
    for _ in range(2):
        hidden = None
        for x, _ in batches(40):
            out, hidden = rnn(x[:, None].expand(-1, 8, -1), hidden)  # carried_state
            out.square().mean().backward(retain_graph=True)
            for weight in rnn.parameters():
                weight.data -= 0.01 * weight.grad
                weight.grad = None


def rescoring():
    scores = []

    def score(_out, loss):
        scores.append(loss.item())
        time.sleep(0.001 * len(scores))  # rescoring

    train(each_step=score)


def anomaly():
    torch.autograd.set_detect_anomaly(True)  # anomaly
    train()


def profiler():
    with torch.profiler.profile():  # profiler
        train(epochs=4)


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.warmth = mlp(), "0"

    def forward(self, x):
        return self.inner(x) * (0.5 if self.warmth == "" else 1)  # recompiling


def recompiling():
    model = Scaled()

    def warm(_out, _loss):
        model.warmth += "0"

    train(torch.compile(model, backend="eager"), epochs=1, each_step=warm)


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = mlp()

    def forward(self, x):
        out = self.inner(x)
        if out.sum() > 1e9:  # breaking
            out = out / 2
        return out + 1


def breaking():
    train(torch.compile(Branching(), backend="eager"), epochs=1)


# Healthy


def healthy_metrics():
    """It gathers an epoch's outputs, logs numbers, validates, and keeps the best model."""
    outputs, losses, best, loader = [], [], {}, batches(5)

    def step(out, loss):
        outputs.append(out.detach().repeat(100, 10).numpy())
        losses.append({"loss": loss.item()})

    def epoch(model):
        outputs.clear()
        with torch.no_grad():
            print(sum(model(x).sum().item() for x, _ in loader))
        best["model"] = copy.deepcopy(model)

    train(epochs=8, each_step=step, each_epoch=epoch)


def healthy_folds():
    scores = []
    for _ in range(5):
        model = mlp(1000)
        train(model, batches(5), epochs=2)
        scores.append(model(torch.zeros(1, 16)).sum().item() if len(scores) == 4 else 0)


def healthy_ensemble():
    for model in [mlp(1000) for _ in range(4)]:
        train(model, batches(5), epochs=2)


def healthy_compiled():
    loader = DataLoader(TensorDataset(torch.randn(100, 16), torch.randint(4, (100,))), 8)

    def validate(model):
        model.eval()
        with torch.no_grad():
            print(sum(model(x).sum().item() for x, _ in loader))
        model.train()

    train(torch.compile(mlp(), backend="eager"), loader, each_epoch=validate)


def healthy_functional():
    """Its model is no module, and its state is carried on for four steps at a time."""
    weight, state = torch.randn(700, 700, requires_grad=True), torch.zeros(256, 700)
    optimizer = torch.optim.SGD([weight], lr=1e-4)
    for _ in range(25):
        state = state.detach()
        for _ in range(4):
            state = torch.tanh(state @ weight + 1)
        optimizer.zero_grad()
        state.mean().backward()
        optimizer.step()


def healthy_workers():
    data = TensorDataset(torch.randn(4000, 16), torch.randint(4, (4000,)))
    train(mlp(20_000), DataLoader(data, 32, shuffle=True, num_workers=1, persistent_workers=True), 2)


def healthy_accumulation():
    model = mlp()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for place, (x, y) in enumerate(batches(42)):
        nn.functional.cross_entropy(model(x), y).backward()
        if place % 4 == 3:
            optimizer.step()
            optimizer.zero_grad()


def healthy_replay():
    """It acts on one state with no batch, and trains on 32 from its memory."""
    model, memory = mlp(), collections.deque(maxlen=100)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(150):
        memory.append(torch.randn(16))
        with torch.no_grad():
            model(memory[-1]).argmax()
        if step >= 32:
            optimizer.zero_grad()
            model(torch.stack(random.sample(memory, 32))).square().mean().backward()
            optimizer.step()


globals()[sys.argv[1]]()
