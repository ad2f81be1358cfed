"""The three trainings whose peaks others have measured on GPUs: published.py small|resnet50|gpt2"""

import sys
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[2] / "fixtures"))
import forecast_files  # noqa: E402

cross_entropy = torch.nn.functional.cross_entropy


def train_classifier(model):
    optimizer = torch.optim.SGD(model.cuda().parameters(), 0.01)
    for _ in range(100):
        images, labels = torch.randn(128, 3, 224, 224, device="cuda"), torch.randint(10, (128,), device="cuda")
        scores = model(images)
        cross_entropy(scores, labels).backward()
        optimizer.step()
        optimizer.zero_grad()
        del images, scores


def train_as_nanogpt(model):
    optimizer, scaler = torch.optim.AdamW(model.cuda().parameters(), fused=True), torch.amp.GradScaler()
    for _ in range(100):
        for _ in range(3):
            text = torch.randint(50304, (12, 1025)).cuda()
            with torch.autocast("cuda", torch.float16):
                loss = cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten())
            scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()


if sys.argv[1] == "gpt2":
    train_as_nanogpt(forecast_files.gpt2_small())
else:
    train_classifier(forecast_files.small() if sys.argv[1] == "small" else forecast_files.resnet50_with_ten_classes())
