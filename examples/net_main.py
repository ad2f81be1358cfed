"""A small image classifier, as it is on the main branch. See docs/guides/pull-request.md."""

from torch import nn


def block(inputs, outputs, stride):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU())


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(block(3, 32, 2), block(32, 64, 2), block(64, 128, 2))
        self.head = nn.Linear(128, 10)

    def forward(self, images):
        return self.head(self.blocks(images).mean((2, 3)))
