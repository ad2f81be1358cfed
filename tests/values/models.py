"""Small models with one known fault each, after the public reports in docs/benchmarks.md. Their weights are seeded."""

import random

import torch
from torch import nn
from torch.nn import functional


class RmsNorm(nn.Module):
    def __init__(self, width, upcasts):
        super().__init__()
        self.weight, self.upcasts = nn.Parameter(torch.ones(width)), upcasts

    def forward(self, x):
        if not self.upcasts:
            return self.weight * x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt()  # squares
        wide = x.float()
        normed = wide * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt()
        return self.weight * normed.to(x.dtype)


class Block(nn.Module):
    def __init__(self, upcasts=True, activation=functional.gelu):
        super().__init__()
        self.norm, self.up, self.down = RmsNorm(16, upcasts), nn.Linear(16, 32), nn.Linear(32, 16)
        self.activation = activation

    def forward(self, x):
        return x + self.down(self.activation(self.up(self.norm(x))))  # activates


class Stack(nn.Module):
    def __init__(self, depth=6):
        super().__init__()
        torch.manual_seed(0)
        self.stem = nn.Linear(8, 16)
        self.blocks = nn.Sequential(*[Block() for _ in range(depth)])
        self.norm, self.head = RmsNorm(16, True), nn.Linear(16, 5)

    def forward(self, x):
        return self.head(self.norm(self.blocks(self.stem(x))))


class Mask(nn.Module):
    """Its infinity in float16 does no harm."""

    def forward(self, x):
        hidden = (torch.arange(x.shape[-1], device=x.device) % 2).to(x.dtype) * -1e9
        return x + (x + hidden).softmax(-1)


def healthy():
    model = Stack()
    model.stem = nn.Sequential(model.stem, Mask())
    return model


def absorbed(depth=6):
    """The square in one norm overflows, and its root makes that 0. Every module's output is finite."""
    model = Stack(depth)
    model.stem = nn.Sequential(model.stem, Mask())
    block = model.blocks[2]
    block.norm.upcasts = False
    with torch.no_grad():
        model.blocks[1].down.bias[0] = 400
        block.down.weight *= 400
    return model


def too_large():
    """One product passes 65,504, as in T5."""
    model = Stack()
    with torch.no_grad():
        model.blocks[3].up.weight *= 100
        model.blocks[3].down.weight *= 1e4
    return model


def too_large_for_layer_norm():
    """PyTorch's own norm takes no float32 beside 16-bit weights."""
    model = too_large()
    model.norm = nn.LayerNorm(16)
    return model


class Unit(nn.Module):
    def forward(self, x):
        return functional.normalize(x, dim=-1)


def zero_row():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 8, bias=False), nn.ReLU(), Unit(), nn.Linear(8, 2))


class Rotary(nn.Module):
    def forward(self, x):
        positions = torch.arange(1000, 1000 + len(x), device=x.device).to(x.dtype)
        return positions.cos()[:, None], positions.sin()[:, None]


class Positions(Stack):
    def __init__(self):
        super().__init__()
        self.rotary = Rotary()

    def forward(self, x):
        cos, sin = self.rotary(x)
        return super().forward(x * cos + x.flip(-1) * sin)


def outliers():
    """One huge feature leaves int8 no steps for the others, in one layer."""
    model = Stack()
    with torch.no_grad():
        model.blocks[4].up.bias[0] = 3000
        model.blocks[4].down.weight[:, 0] = 0
        model.blocks[4].down.weight *= 8
    return model


class Biased(nn.Module):
    """The fused path of PyTorch's layer reads a float mask as a boolean one."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem = nn.Linear(8, 32)
        self.encoder = nn.TransformerEncoderLayer(32, 4, 64, dropout=0.0, batch_first=True)

    def forward(self, x):
        places = torch.arange(len(x))
        return self.encoder(self.stem(x)[None], src_mask=-(places[:, None] - places).abs() * 0.5)


class Noisy(Stack):
    def forward(self, x):
        x = functional.dropout(x, 0.5, training=True) + torch.randn_like(x) + random.random()
        return super().forward(x)


class Root(nn.Module):
    def forward(self, x):
        return x.sqrt()  # roots


def born_in_float32():
    model = healthy()
    model.blocks[3] = nn.Sequential(model.blocks[3], Root())
    return model


def other_weights():
    model = Stack()
    with torch.no_grad():
        model.blocks[4].up.weight += 0.05
    return model


def other_code():
    model = Stack()
    model.blocks[1].activation = functional.relu
    return model


class Fickle(nn.Module):
    def forward(self, x):
        return x * (2 if torch.compiler.is_compiling() else 1)


def miscompiled():
    return nn.Sequential(Stack(1).stem, Fickle(), nn.Tanh())


def tanh_net():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 4), nn.ReLU())
