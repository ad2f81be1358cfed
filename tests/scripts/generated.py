"""Writes training scripts from seeds, and runs each in a process of its own: generated.py FIRST COUNT

Each prints its losses and all else that the collector could disturb: how often its own methods were called, when its
tensors were freed, its tracebacks and its random state. With a COUNT of 0, it prints the script of that seed.
"""

import os
import random
import sys
import textwrap
import traceback
import warnings

import torch

START = """
import collections, collections.abc, copy, gc, io, threading, time, traceback, weakref
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader
torch.manual_seed(SEED)
calls = collections.Counter()
Pair = collections.namedtuple("Pair", "inputs extra")

def counted(name, value=None):
    calls[name] += 1
    torch.rand(1)
    return value

class Counting(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        calls["function"] += 1
        return super().__torch_function__(function, types, arguments, keywords or {})

class Wrapper(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    def __new__(cls, inner):
        made = torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        made.inner = inner
        return made
    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), keywords=None):
        calls["dispatch"] += 1
        return function(*[each.inner if type(each) is cls else each for each in arguments], **(keywords or {}))

class Dispatching(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        calls["dispatch mode"] += 1
        return function(*arguments, **(keywords or {}))

class Functions(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        calls["function mode"] += 1
        return function(*arguments, **(keywords or {}))

class Lazy:
    __class__ = property(lambda self: counted("class", Lazy))
    def __getattr__(self, name):
        raise counted("attribute", AttributeError(name))

class Batch(collections.abc.Mapping):
    def __init__(self, inputs): self.inputs = inputs
    def __getitem__(self, key): return counted("item", self.inputs)
    def __iter__(self): return counted("keys", iter([0]))
    def __len__(self): return counted("length", 1)

class Items(list):
    def __len__(self): return counted("length", list.__len__(self))
    def __iter__(self): return counted("items", list.__iter__(self))

class Buckets:
    def __iter__(self): return iter(torch.randperm(40).view(5, 8).tolist())
    def __len__(self): return counted("buckets", 5)

class Yielding(DataLoader):
    def __iter__(self):
        try:
            yield from super().__iter__()
        finally:
            counted("closed")

class Failing(DataLoader):
    def __iter__(self):
        yield from super().__iter__()
        raise LookupError("no more")

class Mapped(DataLoader):
    def __iter__(self): return map(lambda batch: counted("mapped", batch), super().__iter__())

def on_thread(function, value):
    made = []
    thread = threading.Thread(target=lambda: made.append(function(value)))
    thread.start()
    thread.join()
    return made[0]

def freed(name):
    print("freed", name, "in step", calls["steps"])

lazy, kept, data, eye = Lazy(), Items(), torch.randn(40, 8), torch.eye(8)
"""
LAYERS = [
    "(eye.to_sparse_csr() @ x.float()).to(x.dtype)",
    "(eye.to_sparse_csc() @ x.float()).to(x.dtype)",
    "(eye.to_sparse() @ x.float()).to(x.dtype)",
    "x + eye.to_sparse_bsr((2, 2)).to_dense().to(x.dtype)",
    "torch.cat(torch.nested.as_nested_tensor([x[:3], x[3:]]).relu().unbind())",
    "torch.nested.as_nested_tensor([x[:3], x[3:]], layout=torch.jagged).relu().values()",
    "x + eye.to_mkldnn().relu().to_dense().to(x.dtype)",
    "x + torch.quantize_per_tensor(eye, 0.1, 0, torch.qint8).dequantize().to(x.dtype)",
    "x + torch.empty(8, 0, dtype=x.dtype) @ torch.empty(0, 8, dtype=x.dtype)",
    "x + torch.ones(3, device='meta').add(1).numel()",
    "torch.fft.fft(x.float()).real.to(x.dtype)",
    "x.as_subclass(Counting).tanh()",
    "x + Wrapper(eye.to(x.dtype)) * 2",
    "torch.vmap(torch.sin)(x)",
    "x + torch.func.grad(lambda y: (y @ y).sum())(eye).to(x.dtype)",
    "checkpoint(self.inner, x, use_reentrant=False)",
    "checkpoint(self.inner, x, use_reentrant=True)",
    "on_thread(self.inner, x)",
    "nn.functional.dropout(x[torch.randperm(8)], 0.2)",
]
SETTINGS = [
    "gc.disable()",
    "gc.set_threshold(5)",
    "torch.__future__.set_swap_module_params_on_conversion(True)",
    "model.first.register_forward_hook(lambda module, inputs, output: counted('hook'))",
    "model.last.register_full_backward_hook(lambda module, inputs, outputs: counted('backward hook'))",
    "model.last.weight.register_hook(lambda gradient: counted('tensor hook', gradient * 2))",
    "torch.nn.modules.module.register_module_forward_pre_hook(lambda module, inputs: counted('global hook'))",
    "torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda it: counted('unpack', it)).__enter__()",
    "model.lazy = lazy",
    "Functions().__enter__()",
    "Dispatching().__enter__()",
]
BATCHES = [
    "data.split(8)",
    "DataLoader(data, 8, shuffle=True)",
    "DataLoader(data, 8, num_workers=1)",
    "DataLoader(data, batch_sampler=Buckets())",
    "(next(iter(bucketed)) for _ in range(5))",
    "(it.inputs for it in DataLoader([Pair(row, 0) for row in data], 8))",
    "(it[0] for it in DataLoader(data, 8, collate_fn=lambda rows: Batch(torch.stack(rows))))",
    "(it[0] for it in DataLoader(data, 8, collate_fn=lambda rows: Items([torch.stack(rows), lazy])))",
    "DataLoader(data.as_subclass(Counting), 8)",
    "Yielding(data, 8)",
    "Failing(data, 8)",
    "Mapped(data, 8)",
    "map(torch.from_numpy, Mapped(data, 8, collate_fn=lambda rows: torch.stack(rows).numpy()))",
]
UPDATES = [
    "loss = closure(); optimizer.step()",
    "loss = optimizer.step(closure)",
    "loss = searching.step(closure)",
    "model.zero_grad(); scaler.scale(loss := loss_of(batch)).backward(); scaler.step(optimizer); scaler.update()",
    "closure(); loss = loss_of(batch); loss.backward(torch.tensor(-0.5, dtype=loss.dtype)); optimizer.step()",
]
AFTER_STEPS = [
    "kept.append(loss)",
    "local = torch.ones(2); weakref.finalize(local, freed, 'local').atexit = False",
    "window.append(loss.detach() + 1); weakref.finalize(window[-1], freed, 'number').atexit = False",
    "window = window if len(window) < 2 else []",
    "torch.utils.swap_tensors(spare, spare + 1)",
    "copy.deepcopy(model.first).load_state_dict(model.first.state_dict())",
    "torch.save(model.last.state_dict(), io.BytesIO())",
    "with torch.no_grad(): model.eval()(data[:8].to(dtype), lazy); model.train()",
    "if calls['steps'] == 7: break",
]
TRAINING = """
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.inner, self.last = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 2)
    def forward(self, x, extra):
        x = self.first(x)
{layers}
        torch.utils.swap_tensors(swapped, swapped + 1) if {swaps} else None
        return self.last(x)

dtype = torch.{dtype}
model, spare, swapped, window = Model().to(dtype), torch.ones(2), torch.ones(2), []
optimizer = torch.optim.{optimizer}(model.parameters(), 0.01)
searching = torch.optim.LBFGS(model.last.parameters(), 0.01, max_iter=2)
scaler, bucketed = torch.amp.GradScaler("cpu"), DataLoader(data, batch_sampler=Buckets())
{settings}

def loss_of(batch):
    return model(batch.to(dtype), Batch(batch)).square().mean()

def train():
    global window
    ticks, counted_ticks, running = 0, [0], True
    def tick():
        nonlocal ticks
        while running:
            ticks += 1
            counted_ticks[0] += 1
            time.sleep(1e-4)
    ticking = threading.Thread(target=tick if IS_NEW_PYTHON else None, daemon=True)
    ticking.start()
    for batch in {batches}:
        def closure():
            model.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            return loss
        calls["steps"] += 1
        {update}
        print(float(loss.detach()).hex())
{after_steps}
    running = False
    ticking.join()
    print("lost ticks", counted_ticks[0] - ticks)

for epoch in range(3):
    try:
        train()
    except LookupError as error:
        print([each.name for each in traceback.extract_tb(error.__traceback__)] if IS_NEW_PYTHON else "failed")
print(sorted(calls.items()), torch.rand(1).item(), gc.isenabled())
"""


def script_of(seed):
    """The seed itself picks one of each list, so that a run of seeds covers them all."""
    chance = random.Random(seed)

    def some(choices, count):
        return list(dict.fromkeys([choices[seed % len(choices)], *chance.sample(choices, count)]))

    update = UPDATES[seed % len(UPDATES)]
    settings = some(SETTINGS, 1)
    layers = some(LAYERS, 2)
    if any("saved_tensors_hooks" in each for each in settings):  # PyTorch refuses the two together
        layers = [each for each in layers if "torch.func" not in each]
    return START + TRAINING.format(
        layers=textwrap.indent("\n".join("x = " + each for each in layers), " " * 8),
        swaps=chance.random() < 0.15,
        dtype=chance.choice(["float32", "float64"] + ["bfloat16"] * ("scaler" not in update)),
        optimizer=chance.choice(["SGD", "Adam", "AdamW"]),
        settings="\n".join(settings),
        batches=BATCHES[seed % len(BATCHES)],
        update=update,
        after_steps=textwrap.indent("\n".join(some(AFTER_STEPS, 3)), " " * 8),
    )


def run(seed):
    warnings.simplefilter("ignore")
    # Before Python 3.11, a traceback that the script prints itself has a frame of the collector's. And tracing may,
    # very rarely, undo what another thread has just written to a closure.
    names = {"__name__": "__main__", "SEED": seed, "IS_NEW_PYTHON": sys.hexversion >= 0x030B0000}
    try:
        exec(compile(script_of(seed), f"script_{seed}.py", "exec"), names)
        print("finished")
    except Exception as error:  # some combinations are more than PyTorch can do, and must fail alike
        print(traceback.format_exception_only(type(error), error)[-1].split("\n")[0])


def main(first, count):
    if not count:
        print(script_of(first))
    torch.optim.SGD([torch.ones(1)])  # so that its slow imports are done once
    for seed in range(first, first + count):
        print("seed", seed, flush=True)
        if not os.fork():
            run(seed)
            sys.stdout.flush()
            os._exit(0)
        print("status", os.wait()[1], flush=True)


main(int(sys.argv[1]), int(sys.argv[2]))
