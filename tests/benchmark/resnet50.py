"""Writes ResNet-50 in two file kinds: resnet50.py OUT_DIR"""

import sys
import warnings
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
from resnets import resnet50  # noqa: E402

warnings.simplefilter("ignore")
model, example = resnet50().eval(), (torch.randn(1, 3, 224, 224),)
torch.jit.trace(model, example).save(f"{sys.argv[1]}/resnet50.pt")
torch.export.save(torch.export.export(model, example), f"{sys.argv[1]}/resnet50.pt2")
