"""Models to tune. The time of `Planted` is made of sleeps, so what helps it does not depend on the machine."""

import os
import time

import torch
from torch import nn


class Mixed(nn.Module):
    """It has something for every change: a convolution with batch norm, attention that is written out, and a head."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.norm = nn.Conv2d(3, 16, 3, bias=False), nn.BatchNorm2d(16)
        self.norm.running_mean.normal_()
        self.norm.running_var.uniform_(0.5, 2)
        self.qkv, self.head = nn.Linear(16, 48), nn.Linear(16, 5)
        self.register_buffer("later", torch.ones(36, 36).triu(1).bool())

    def forward(self, x):
        tokens = self.norm(self.conv(x)).relu().flatten(2).transpose(1, 2)
        query, key, value = self.qkv(tokens)[:, None].chunk(3, -1)
        scores = (query @ key.transpose(-2, -1) / 4).masked_fill(self.later, float("-inf"))
        return self.head((scores.softmax(-1) @ value).mean((1, 2)))


class Planted(nn.Module):
    """Batch norm costs 12 ms, and a linear layer in float32 4 ms. int8 ruins `layers.2`, and channels_last crashes."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.norm = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)
        self.layers = nn.ModuleList(nn.Linear(144, 144) for _ in range(4))
        self.layers[2].weight.data[:, 0] = 0

    def forward(self, x):
        if not self.conv.weight.is_contiguous():
            os.abort()
        slow = sum(type(each) is nn.Linear for each in self.layers)
        time.sleep(0.002 + 0.004 * slow + 0.012 * isinstance(self.norm, nn.BatchNorm2d))
        x = self.norm(self.conv(x)).flatten(1)
        for place, layer in enumerate(self.layers):
            x = layer(x + 1000 * (torch.arange(144) == 0) * (place == 2))  # an outlier, which its weights ignore
        return x


class Idle(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, x):
        time.sleep(0.005)
        return self.scale * x
