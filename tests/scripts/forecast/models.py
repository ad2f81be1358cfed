"""Models that are forecast both from a script and from their class."""

import torch
from torch import nn


class Mlp(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(256, 2048), nn.ReLU(), nn.Dropout(0.1), nn.Linear(2048, 1000))


class Convolutions(nn.Sequential):
    def __init__(self):
        blocks = [(nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU()) for a, b in ((3, 32), (32, 64))]
        super().__init__(*blocks[0], *blocks[1], nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 1000))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*(nn.TransformerEncoderLayer(128, 4, 512, batch_first=True) for _ in range(2)))
        self.head = nn.Linear(128, 1000)

    def forward(self, tokens):
        return self.head(self.blocks(tokens).mean(1))


SAMPLES = {"Mlp": (256,), "Convolutions": (3, 32, 32), "Encoder": (200, 128)}


def batch_for(name, size):
    return torch.randn(size, *SAMPLES[name]), torch.randint(1000, (size,))
