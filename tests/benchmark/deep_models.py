"""Writes chains of 200 and of 2,000 small layers, as DEPTH.pt2 and DEPTH.pt: deep_models.py OUT_DIR"""

import sys
import warnings

import torch
from torch import nn

warnings.simplefilter("ignore")
for depth in (200, 2000):
    model, example = nn.Sequential(*(nn.Linear(16, 16) for _ in range(depth))), (torch.randn(4, 16),)
    program = torch.export.export(model, example, dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    torch.export.save(program, f"{sys.argv[1]}/{depth}.pt2")
    torch.jit.trace(model, example, check_trace=False).save(f"{sys.argv[1]}/{depth}.pt")
