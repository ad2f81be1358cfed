"""Writes the models whose graphs are timed: graph_models.py OUT_DIR"""

import sys
import warnings
from pathlib import Path

import torch
from torch import nn

sys.path.insert(0, str(Path(__file__).parent.parent / "fixtures"))
from graph_files import UNet
from well_known import yolo


class Step(nn.Module):
    """Four operators. Its width differs from that of its neighbours, so nothing folds."""

    def __init__(self, width):
        super().__init__()
        self.up, self.down = nn.Linear(8, width), nn.Linear(width, 8)

    def forward(self, x):
        return x + self.down(self.up(x).relu())


warnings.simplefilter("ignore")
out = Path(sys.argv[1])
torch.jit.trace(UNet((64, 128, 256, 512)).eval(), torch.randn(1, 3, 256, 256)).save(out / "unet.pt")
detector = yolo()[0].eval()
detector.model[-1].export = True  # only the boxes come out
detector(torch.randn(1, 3, 640, 640))  # it makes its anchors in the first pass
torch.jit.trace(detector, torch.randn(1, 3, 640, 640), check_trace=False, strict=False).save(out / "yolo.pt")
for operators in (2_000, 20_000):
    model = nn.Sequential(*(Step(1 + place % 97) for place in range(operators // 4)))
    torch.jit.trace(model, torch.randn(2, 8), check_trace=False).save(out / f"{operators}.pt")
