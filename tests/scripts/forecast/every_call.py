"""Uses what scripts for a GPU use, in a loop like nanoGPT's. It fails if any answer is not a GPU's."""

import inspect
import threading

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

assert torch.cuda.is_available() and torch.cuda.device_count() == 1 and torch.cuda.is_bf16_supported()
torch.cuda.set_device(0)
torch.cuda.manual_seed_all(1)
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.benchmark = True
print(torch.cuda.get_device_name(0), torch.cuda.get_device_properties(0).total_memory)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(500, 64), nn.Linear(64, 500, bias=False)
        self.block = nn.Sequential(nn.Linear(64, 64, device="cuda"), nn.GELU())
        self.head.weight = self.words.weight

    def forward(self, ids, targets):
        places = torch.arange(ids.shape[1], device=ids.device)
        hidden = checkpoint(self.block, self.words(ids) + self.words(places), use_reentrant=False)
        return nn.functional.cross_entropy(self.head(hidden).flatten(0, 1), targets.flatten())


def next_batch():
    text = torch.randint(500, (12, 33)).pin_memory().to("cuda:0", non_blocking=True)
    return text[:, :-1], text[:, 1:]


model = Model()
optimizer = torch.optim.AdamW(model.parameters(), fused="fused" in inspect.signature(torch.optim.AdamW).parameters)
model.to(0)
assert model.head.weight is model.words.weight is optimizer.param_groups[0]["params"][0]
assert model.head.weight.is_cuda and not model.head.weight.is_meta and str(model.head.weight.device) == "cuda:0"
assert torch.empty(1, device="meta").is_meta and torch.cuda.FloatTensor(2, 3).type() == "torch.cuda.FloatTensor"

# What comes from the host keeps its values.
labels = torch.tensor([3, 0, 3, 1], device="cuda")
labels[1] = 2
assert labels[labels > 1].tolist() == [3, 2, 3] and labels.unique().shape == (3,) and labels[[0, 3]].sum() == 4
assert f"{labels.float().mean():.2f}" == "2.25"
before = torch.cuda.memory_allocated()
on_host = torch.zeros(50_000_000, dtype=torch.uint8)
on_card = torch.rand(1000, generator=torch.Generator("cuda"), device="cuda")
assert torch.cuda.memory_allocated() - before == 4000
moved = []
mover = threading.Thread(target=lambda: moved.append(torch.ones(1).cuda().is_cuda))
mover.start()
mover.join()
assert moved == [True]

model = torch.compile(model)
scaler = torch.amp.GradScaler("cuda")
step, last_step, batches_in_step = 0, 999, 5
ids, targets = next_batch()
while True:
    if step == 0:
        model.eval()
        with torch.no_grad():
            print(sum(model(*next_batch()).item() for _ in range(20)))
        model.train()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(batches_in_step):
        with torch.cuda.nvtx.range("forward"), torch.autocast("cuda", torch.float16):
            loss = model(ids, targets) / batches_in_step
        assert loss.dtype is torch.float32
        with torch.cuda.stream(torch.cuda.Stream()):
            ids, targets = next_batch()
        scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad(set_to_none=True)
    end.record()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print(loss.item(), 1 / start.elapsed_time(end), torch.cuda.max_memory_allocated())
    step += 1
    if step > last_step:
        break
