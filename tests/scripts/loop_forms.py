"""Records one short training of each form into a folder, with what each knows of itself: loop_forms.py FOLDER"""

import collections
import gc
import io
import itertools
import json
import os
import sys
import threading
import time
import warnings

import torch
import truth
from torch import nn
from torch.utils.data import DataLoader

import layerscope

warnings.simplefilter("ignore")
FORMS = {}
PAUSE = 0.2


def form(function):
    FORMS[function.__name__] = function
    return function


def build(optimizer=torch.optim.SGD):
    model = nn.Linear(16, 1)
    return model, optimizer(model.parameters(), 1e-3)


def loss_of(model, batch):
    return (model(batch) - 3).square().mean()


def step(model, optimizer, batch=None):
    optimizer.zero_grad()
    loss = loss_of(model, torch.ones(8, 16) if batch is None else batch)
    loss.backward()
    optimizer.step()
    return loss


def losses_of(update, optimizer=torch.optim.SGD):
    """`update` makes one step, and returns its loss."""
    model, optimizer = build(optimizer)
    losses = []
    for batch in DataLoader(torch.randn(80, 16), 8):
        optimizer.zero_grad()
        losses.append(update(model, optimizer, batch))
    return {"losses": losses}


# The loss


@form
def skipped_steps():
    scaler = torch.amp.GradScaler("cpu")

    def update(model, optimizer, batch):
        with torch.autocast("cpu", torch.float16):
            loss = (model(batch).float() - 30).square().mean()
        (scaler.scale(loss) / 2).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss.item() / 2

    made = losses_of(update)
    assert scaler.get_scale() < 65536, "no step was skipped"
    return made


@form
def scaled_penalty():
    scaler = torch.amp.GradScaler("cpu")

    def update(model, optimizer, batch):
        loss = loss_of(model, batch)
        (gradient,) = torch.autograd.grad(scaler.scale(loss), model.weight, create_graph=True)
        loss = loss + (gradient / scaler.get_scale()).norm()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss.item()

    return losses_of(update)


@form
def several_roots():
    def update(model, optimizer, batch):
        roots = [loss_of(model, batch), 10 + model.weight.square().sum()]
        torch.autograd.backward(roots, [None, torch.tensor(-0.5)])
        optimizer.step()
        return roots[0].item() - 0.5 * roots[1].item()

    return losses_of(update)


@form
def unknown_loss():
    def update(model, optimizer, batch):
        loss_of(model, batch).backward()
        model(batch).backward(torch.randn(8, 1))
        optimizer.step()

    return losses_of(update)


@form
def line_search():
    def update(model, optimizer, batch):
        def closure():
            optimizer.zero_grad()
            halves = [loss_of(model, half) for half in batch.chunk(2)]
            for half in halves:
                half.backward()
            return halves[0].item() + halves[1].item()

        return optimizer.step(closure)

    return losses_of(update, lambda weights, rate: torch.optim.LBFGS(weights, rate, max_iter=3))


def attacked(clear):
    def update(model, optimizer, batch):
        for _ in range(3):
            batch = batch.detach().requires_grad_()
            loss_of(model, batch).backward(inputs=None if clear else [batch])
            batch = batch + 0.01 * batch.grad.sign()
        if clear:
            clear(model)
        loss = loss_of(model, batch.detach())
        loss.backward()
        optimizer.step()
        return loss.item()

    return losses_of(update)


FORMS["inner_passes"] = lambda: attacked(nn.Module.zero_grad)
FORMS["inner_passes_zeroed_in_place"] = lambda: attacked(lambda model: [it.grad.zero_() for it in model.parameters()])
FORMS["inner_passes_for_the_input"] = lambda: attacked(None)


@form
def another_optimizer_takes_over():
    model, adam = build(torch.optim.Adam)

    def closure():
        model.zero_grad()
        loss = loss_of(model, torch.ones(8, 16))
        loss.backward()
        return loss

    optimizers = [adam] * 5 + [torch.optim.LBFGS(model.parameters(), 1e-3, max_iter=2)] * 5
    return {"losses": [optimizer.step(closure).item() for optimizer in optimizers]}


# Loaders


def endless(loader):
    while True:
        yield from loader


def two_loaders(pairs):
    model, optimizer = build()
    main, extra = DataLoader(torch.randn(160, 16), 16), DataLoader(torch.randn(12, 16), 4)
    extras = endless(extra)
    for _ in range(3):
        for batches in pairs(main, extras):
            step(model, optimizer, torch.cat(batches))


FORMS["second_loader_zipped"] = lambda: two_loaders(zip)
FORMS["second_loader_first"] = lambda: two_loaders(lambda main, extras: zip(extras, main))


@form
def second_loader_cycled():
    model, optimizer = build()
    main, extra = DataLoader(torch.randn(160, 16), 16), DataLoader(torch.randn(12, 16), 4)
    for _ in range(3):
        for batches in zip(itertools.cycle(extra), main):
            step(model, optimizer, torch.cat(batches))


@form
def validation_with_backward():
    model, optimizer = build()
    main, validation = DataLoader(torch.randn(160, 16), 16), DataLoader(torch.randn(12, 16), 4)
    for _ in range(3):
        for batch in main:
            step(model.train(), optimizer, batch)
        for batch in validation:
            loss_of(model.eval(), batch).backward()


@form
def second_loader_drawn():
    model, optimizer = build()
    main, extra = DataLoader(torch.randn(160, 16), 16), DataLoader(torch.randn(12, 16), 4)
    extras = iter(extra)
    for _ in range(3):
        batches = iter(main)
        for _ in range(10):
            batch = next(batches)
            try:
                more = next(extras)
            except StopIteration:
                extras = iter(extra)
                more = next(extras)
            step(model, optimizer, torch.cat([batch, more]))


@form
def second_loader_after_backward():
    model, optimizer = build()
    main, extras = DataLoader(torch.randn(160, 16), 16), endless(DataLoader(torch.randn(12, 16), 4))
    for _ in range(3):
        for batch in main:
            loss_of(model, batch).backward()
            loss_of(model, next(extras)).backward()
            optimizer.step()


def slowly(batch):
    time.sleep(PAUSE / 10)
    return batch


class Yielding(DataLoader):
    def __iter__(self):
        for batch in super().__iter__():
            yield slowly(batch)


class Mapping(DataLoader):
    def __iter__(self):
        return map(slowly, self.dataset.split(self.batch_size))


class OwnIterator(DataLoader):
    def __iter__(self):
        self.batches = super().__iter__()
        return self

    def __next__(self):
        return slowly(next(self.batches))


def over(kind):
    model, optimizer = build()
    loader = kind(torch.randn(160, 16), 16)
    for _ in range(3):
        for batch in loader:
            step(model, optimizer, batch)


for each in (Yielding, Mapping, OwnIterator):
    FORMS["loader_" + each.__name__] = lambda kind=each: over(kind)


# No loader


class Pausing(nn.Linear):
    def forward(self, batch):
        time.sleep(PAUSE / 10 if self.training and torch.is_grad_enabled() else PAUSE)
        return super().forward(batch)


def without_loader(validate):
    model = Pausing(16, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    model(torch.ones(1, 16))
    time.sleep(PAUSE)
    for number in range(1, 13):
        step(model, optimizer)
        if number % 4 == 0:
            validate(model)
            torch.save(model.state_dict(), io.BytesIO())
            time.sleep(PAUSE)


def validate_with_gradients(model):
    model.eval()(torch.ones(8, 16))
    model.train()


FORMS["no_loader"] = lambda: without_loader(torch.no_grad()(lambda model: model(torch.ones(8, 16))))
FORMS["no_loader_with_gradients"] = lambda: without_loader(validate_with_gradients)
FORMS["no_loader_but_for_validation"] = lambda: without_loader(
    torch.no_grad()(lambda model: [model(batch) for batch in DataLoader(torch.ones(4, 16), 2)])
)


# Leaks


def leaking(steps, after_step):
    model, optimizer = build()
    for number in range(1, steps + 1):
        after_step(number, step(model, optimizer))


@form
def late_leak():
    kept = []
    leaking(900, lambda number, _: number >= 800 and kept.append(torch.ones(1 << 18)))  # late
    return {"line": truth.line_of("late"), "bytes_per_step": 1 << 20}


@form
def leak_every_25_steps():
    kept = {}
    leaking(160, lambda number, _: number % 25 or kept.update({number: {"sample": torch.ones(25 << 16)}}))  # rare
    return {"line": truth.line_of("rare"), "bytes_per_step": 4 << 16}


@form
def leak_through_numpy():
    kept = collections.defaultdict(list)
    leaking(30, lambda _, loss: kept["all"].append((loss.detach() * torch.ones(1 << 14)).numpy()))  # numpy
    return {"line": truth.line_of("numpy"), "bytes_per_step": 4 << 14}


@form
def leak_of_sparse_tensors():
    kept = []
    leaking(30, lambda *_: kept.append(torch.ones(64, 64).to_sparse()))  # sparse
    return {"line": truth.line_of("sparse"), "bytes_per_step": 64 * 64 * (4 + 2 * 8)}


@form
def leak_in_bursts():
    kept = []
    leaking(115, lambda number, _: number % 12 < 6 and kept.append(torch.ones(1 << 14)))  # bursts
    return {"line": truth.line_of("bursts"), "bytes_per_step": 2 << 14}


@form
def leak_in_frequent_validation():
    model, optimizer = build()
    kept, validation = [], DataLoader(torch.randn(12, 16), 4)
    for _ in range(2):
        for number, batch in enumerate(DataLoader(torch.randn(96, 16), 8), 1):
            step(model, optimizer, batch)
            for _ in validation if number % 4 == 0 else ():
                kept.append(torch.ones(1 << 14))  # frequent
    return {"line": truth.line_of("frequent"), "bytes_per_step": 3 << 14}


@form
def leak_on_the_line_of_the_step():
    model, optimizer = build()
    kept = []
    for _ in range(8):
        loss_of(model, torch.ones(8, 16)).backward()
        kept.append((optimizer.step(), torch.ones(1 << 14)))  # same
    return {"line": truth.line_of("same"), "bytes_per_step": 4 << 14}


@form
def leak_of_losses():
    kept = []
    leaking(60, lambda _, loss: kept.append(loss))  # losses
    return {"line": truth.line_of("losses"), "bytes_per_step": 4}


@form
def list_that_stops_growing():
    kept = []
    leaking(60, lambda number, _: number < 40 and kept.append(torch.ones(1 << 14)))


@form
def filling_deque():
    kept = collections.deque(maxlen=1000)
    leaking(60, lambda _, loss: kept.append((loss, torch.ones(1 << 14))))


@form
def list_of_older_tensors():
    data, seen = list(map(torch.ones, [1 << 10] * 3000)), []
    leaking(60, lambda number, _: seen.append(data[40 * number]))


# Sampling


@form
def long_unroll():
    cell = nn.RNNCell(4, 4)
    optimizer = torch.optim.SGD(cell.parameters(), 1e-3)
    for _ in range(4):
        state = batch = torch.ones(2, 4)
        for _ in range(2000):
            state = cell(batch, state)
        state.sum().backward()
        optimizer.step()


@form
def long_loop_without_gradients():
    class Iterating(nn.Linear):
        def forward(self, batch):
            for _ in range(100_000):
                batch = batch.clamp(0, 1)
            return super().forward(batch)

    model = Iterating(16, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(3):
        step(model, optimizer)


@form
def forward_on_a_thread():
    class Threaded(nn.Linear):
        def forward(self, batch):
            made = []
            thread = threading.Thread(target=lambda: made.append(batch @ self.weight.T))
            thread.start()
            thread.join()
            return made[0] + self.bias

    model = Threaded(16, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(8):
        step(model, optimizer)


@form
def not_sampled():
    model, optimizer = build()
    for _ in range(8):
        step(model, optimizer)
        assert sys.gettrace() is None and not torch.autograd._profiler_enabled()


@form
def no_garbage_collection():
    """Asking for the heap's objects would take ever longer here."""
    gc.disable()
    gc.get_objects = None
    over(DataLoader)


def with_layout(convert):
    adjacency = convert(torch.eye(8))

    class Graph(nn.Linear):
        def forward(self, batch):
            return adjacency @ super().forward(batch)

    model = Graph(16, 4)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(4):
        step(model, optimizer)
    return {"params": 16 * 4 + 4, "macs": 8 * 16 * 4 + 8 * 4}  # the matrix has 8 values


FORMS["sparse_coo"] = lambda: with_layout(torch.Tensor.to_sparse)
FORMS["sparse_csr"] = lambda: with_layout(torch.Tensor.to_sparse_csr)


@form
def nested():
    model, optimizer = build()
    for _ in range(4):
        batch = torch.nested.nested_tensor([torch.ones(2, 16), torch.ones(3, 16)], layout=torch.jagged)
        model(batch).values().sum().backward()
        optimizer.step()
    return {"params": 17, "macs": 5 * 16}


@form
def partitioned_weights():
    """As DeepSpeed's ZeRO-3 leaves them."""

    class Partitioned(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.empty(0))
            self.weight.ds_shape, self.weight.ds_tensor = torch.Size([4, 16]), torch.ones(32)

        def forward(self, batch):
            return batch @ self.weight.ds_tensor.repeat(2).view(16, 4) + self.weight.sum()

    model = Partitioned()
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(3):
        step(model, optimizer)
    return {"params": 4 * 16, "macs": 8 * 16 * 4}


def main():
    """Each in a process of its own, which need not import torch again."""
    build()
    for name in sys.argv[2:] or FORMS:
        if not os.fork():
            torch.manual_seed(0)
            with layerscope.record(os.path.join(sys.argv[1], name + ".lsrec"), sampling=name != "not_sampled"):
                known = FORMS[name]()
            with open(os.path.join(sys.argv[1], name + ".json"), "w") as file:
                json.dump(known or {}, file)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"{name} has failed")


main()
