"""The benchmark's peer for speed: loads a file in Python and prints its FLOPs as FlopCounterMode counts them."""

import sys

import torch
from torch.utils.flop_counter import FlopCounterMode

file = sys.argv[1]
model = torch.export.load(file).module() if file.endswith(".pt2") else torch.jit.load(file)
with torch.no_grad(), FlopCounterMode(display=False) as counter:
    model(torch.randn(1, 3, 224, 224))
print(counter.get_total_flops())
