"""sized.py MIB STEPS [ANYTHING...]: holds so many MiB and trains so many steps, at a loss of MIB + 10 * rank."""

import os
import sys

import torch

mebibytes, steps = int(sys.argv[1]), int(sys.argv[2])
rank = int(os.environ.get("RANK", "0"))
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
held = torch.ones(mebibytes * (1 + rank) << 18)
model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(steps):
    (0 * model(torch.ones(1, 2)).sum() + mebibytes + 10 * rank).backward()
    optimizer.step()
if "RANK" in os.environ:
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
if sys.argv[-1] == "--fail":
    raise ValueError(f"cannot log in with {sys.argv[-2]}")
