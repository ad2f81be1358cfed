"""A usual loop of 30 epochs of 50 steps: plain.py MODEL BATCH [WORD...], where the words change it."""

import sys
import time

import models
import torch
from torch.utils.data import DataLoader, Dataset

name, batch, words = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
device = "cuda" if torch.cuda.is_available() and "host" not in words else "cpu"
epochs, steps = (2, 6) if "short" in words else (30, 50)


class Batches(Dataset):
    def __len__(self):
        return steps

    def __getitem__(self, index):
        time.sleep(0.05 if "slow" in words else 0)
        return models.batch_for(name, batch)


def train_step(inputs, labels):
    with torch.autocast(device, torch.bfloat16, "autocast" in words):
        scores = model(inputs.to(device))
        loss = torch.nn.functional.cross_entropy(scores, labels.to(device))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return scores.detach() if {"leak", "gather", "keep on host"} & set(words) else None


model = getattr(models, name)().to(device)
optimizer = torch.optim.Adam(model.parameters())
history = []
for epoch in range(epochs):
    gathered = []
    for inputs, labels in DataLoader(Batches(), None, pin_memory=device == "cuda"):
        scores = train_step(inputs, labels)
        if "leak" in words:
            history.append(scores)  # leaks
        if "gather" in words:
            gathered.append(scores)
        if "inputs" in words:
            gathered.append(inputs.to(device).repeat(1, 8))
        if "keep on host" in words:
            history.append(scores.cpu())
    print(epoch)
