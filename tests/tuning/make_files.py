"""Writes graphs to tune, and models and checkpoints to compare: make_files.py OUT_DIR [networks]"""

import sys
import warnings
from pathlib import Path

import models
import torch
from torch import nn


class Blocks(nn.Module):
    """A block has 2 × 32 × 32 FLOPs for each sample, and so has the head at that width."""

    def __init__(self, depth=3, width=32):
        super().__init__()
        self.blocks = nn.Sequential(*(nn.Linear(32, 32, bias=False) for _ in range(depth)))
        self.head = nn.Linear(32, width, bias=False)

    def forward(self, x):
        return self.head(self.blocks(x))


def main(out):
    x, model = torch.randn(2, 3, 8, 8), models.Mixed().eval()
    dynamic = ({0: torch.export.Dim("batch", max=64)},)
    torch.export.save(torch.export.export(model, (x,), dynamic_shapes=dynamic), out / "mixed.pt2")
    torch.jit.trace(model, x).save(out / "mixed.script.pt")
    for name, blocks in (("three", Blocks()), ("four", Blocks(4)), ("wide", Blocks(width=64))):
        torch.export.save(torch.export.export(blocks, (torch.randn(1, 32),)), out / f"{name}.pt2")
    # Every layer has the same norm. The second file has another layout, and one layer is 10% larger in it.
    weights = {f"{name}.weight": torch.randn(1500, 1500) for name in "abcd"}
    weights = {name: each / each.double().norm() for name, each in weights.items()}
    torch.save(weights, out / "early.pth")
    weights["c.weight"] *= 1.1
    torch.save({name: each.T.contiguous().T for name, each in weights.items()}, out / "late.pth")
    if sys.argv[2:] == ["networks"]:
        from torchvision.models import squeezenet1_1

        weights = squeezenet1_1().state_dict()
        torch.save(weights, out / "before.pth")
        weights["classifier.1.weight"] *= 1.1  # its bias is 0
        torch.save(weights, out / "after.pth")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
