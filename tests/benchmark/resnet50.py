"""Writes ResNet-50 (He et al., 2015, with the stride on the 3x3 convolution) in two file kinds: resnet50.py OUT_DIR"""

import sys
import warnings

import torch
from torch import nn


def conv_norm(inputs, outputs, kernel, stride=1):
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


class Bottleneck(nn.Module):
    def __init__(self, inputs, width, stride):
        super().__init__()
        self.body = nn.Sequential(
            *conv_norm(inputs, width, 1),
            nn.ReLU(inplace=True),
            *conv_norm(width, width, 3, stride),
            nn.ReLU(inplace=True),
            *conv_norm(width, 4 * width, 1),
        )
        self.shortcut = (
            nn.Identity() if inputs == 4 * width else nn.Sequential(*conv_norm(inputs, 4 * width, 1, stride))
        )

    def forward(self, x):
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet50():
    layers = [*conv_norm(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, 2 if block == 0 and width > 64 else 1))
            channels = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    model, example = resnet50().eval(), (torch.randn(1, 3, 224, 224),)
    assert sum(p.numel() for p in model.parameters()) == 25_557_032  # as torchvision publishes
    torch.jit.trace(model, example).save(f"{sys.argv[1]}/resnet50.pt")
    torch.export.save(torch.export.export(model, example), f"{sys.argv[1]}/resnet50.pt2")
