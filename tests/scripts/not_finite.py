"""Trains with one planted fault, and prints its losses and the lines of the faults: not_finite.py CASE [DEVICE]"""

import json
import sys
from pathlib import Path

import torch
from accelerator import device_named
from torch import nn

case, device = sys.argv[1], device_named((sys.argv[2:] or ["cpu"])[0])
torch.manual_seed(0)
STEPS = 40 if case in ("collapse", "scaled") else 600 if case == "late" else 12
FAULT = 500 if case == "late" else 7
state = {"step": 0}


class Middle(nn.Module):
    def forward(self, x):
        is_due = state["is_due"]
        if case in ("forward", "compiled") and is_due:
            return (x - 5).log()  # forward
        if case in ("backward", "late", "collapse") and is_due:
            return torch.where(x > 0, x.sqrt(), 0.0)  # backward
        harmless = torch.where(x > 100, x.detach().log(), x)  # NaN, which is never chosen
        return harmless.masked_fill(x > 50, float("-inf")).tanh()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        width = 256 if case == "late" else 16
        self.first, self.middle, self.last = nn.Linear(8, width), Middle(), nn.Linear(width, 1)
        if case == "unused":
            self.spare = nn.Linear(2, 2)

    def forward(self, x):
        return self.last(self.middle(self.first(x)))


def deep(activation):
    return nn.Sequential(*[layer for _ in range(14) for layer in (nn.Linear(8, 8), activation())], nn.Linear(8, 1))


makers = {"vanishing": lambda: deep(nn.Sigmoid), "exploding": lambda: nn.Sequential(nn.Linear(8, 1))}
model = makers.get(case, Net)().to(device)
x, y = torch.randn(4 * STEPS, 8), torch.randn(4 * STEPS, 1)
if case.startswith("input"):
    x[4 * (FAULT - 1), 3] = float("nan")
if case == "optimizer":
    model, x, y = model.half(), x.half(), y.half()
    x[:, 0] = 0  # its weights get a gradient of 0, and Adam's epsilon is 0 too
trained = model.last.parameters() if case == "unused" else model.parameters()
optimizer = (
    torch.optim.Adam(trained)
    if case == "optimizer"
    else torch.optim.SGD(trained, {"exploding": 3, "scaled": 1e-4}.get(case, 0.01))
)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0 ** (126 if case == "scaled" else 8), enabled=STEPS == 40)
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=4)
if case == "compiled":
    model = torch.compile(model, backend="aot_eager", fullgraph=True)
losses, norms = [], []
for features, target in zip(x.split(4), y.split(4)) if case == "input_without_loader" else loader:
    state["step"] += 1
    state["is_due"] = state["step"] == FAULT or (case == "collapse" and state["step"] >= FAULT)
    optimizer.zero_grad()
    loss = (model(features.to(device)) - target.to(device)).square().mean() * (100 if case == "scaled" else 1)
    scaler.scale(loss).backward()
    scaler.step(optimizer)  # optimizer
    scaler.update()
    losses.append(loss.detach())
    if case == "healthy":
        parts = list(model.first.parameters())
        norms.append(
            [torch.cat([each.flatten() for each in it]).norm().item() for it in ([p.grad for p in parts], parts)]
        )

if case == "compiled":
    print(torch._dynamo.utils.counters["stats"]["unique_graphs"], "graphs")
if case == "healthy":  # without gradients it takes a fused path, whose values differ a little
    with torch.no_grad():
        layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
        print(layer(torch.randn(2, 5, 16), torch.randn(5, 5)).sum().item())
source = Path(__file__).read_text().splitlines()
lines = {
    name: next(at for at, it in enumerate(source, 1) if it.endswith("# " + name))
    for name in ("forward", "backward", "optimizer")
}
print(json.dumps({"losses": [repr(each.item()) for each in losses], "lines": lines, "norms": norms}))
