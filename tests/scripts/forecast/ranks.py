"""For torchrun. Its 640 samples are shared among the ranks."""

import os

import models
import torch
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

torch.distributed.init_process_group("nccl")
place = int(os.environ["LOCAL_RANK"])
torch.cuda.set_device(place)
model = torch.nn.parallel.DistributedDataParallel(models.Mlp().to(place), device_ids=[place])
optimizer = torch.optim.Adam(model.parameters())
data = TensorDataset(*models.batch_for("Mlp", 640))
for epoch in range(3):
    for inputs, labels in DataLoader(data, 16, sampler=DistributedSampler(data)):
        loss = torch.nn.functional.cross_entropy(model(inputs), labels.to(place))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.distributed.all_reduce(loss)
    print(epoch)
