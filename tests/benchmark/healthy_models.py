"""Exports the well-known architectures with random weights that pass a signal on: healthy_models.py FOLDER"""

import sys
import warnings
from pathlib import Path

import torch
from torch import nn

sys.path.insert(0, str(Path(__file__).parents[1] / "fixtures"))
from well_known import FULL  # noqa: E402


def revive(model, inputs):
    """ViT's head starts as zeros, which hide any error. And the activations of MobileNetV3 and YOLOv8 start far below
    what float16 can hold, so a batch norm whose output has faded is scaled until that has a size of 1."""

    def rescale(norm, _inputs, output):
        size = output.square().mean().sqrt()
        if 0 < size < 0.01:
            norm.weight /= size
            return output / size

    for layer in model.modules():
        if isinstance(layer, nn.Linear) and not layer.weight.any():
            layer.reset_parameters()
    hooks = [each.register_forward_hook(rescale) for each in model.modules() if isinstance(each, nn.BatchNorm2d)]
    model(*inputs)
    for hook in hooks:
        hook.remove()


warnings.simplefilter("ignore")
torch.manual_seed(0)
for name, build in FULL.items():
    model, inputs = build()
    with torch.no_grad():
        revive(model.eval(), inputs)
    torch.export.save(torch.export.export(model, inputs), Path(sys.argv[1], f"{name}.pt2"))
