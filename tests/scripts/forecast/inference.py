"""Calls a model 40 times: inference.py [WORD...], where the words change it."""

import sys
import time

import models
import torch

words = sys.argv[1:]
device = "cuda" if torch.cuda.is_available() else "cpu"


class Paced(models.Mlp):
    def forward(self, inputs):
        time.sleep(0.1 if len(inputs) > 64 else 0.01)
        return super().forward(inputs)

    def generate(self, prompt):
        self(prompt)
        for _ in range(9):
            self(prompt[:1])


class Cached(models.Mlp):
    def generate(self, prompt, tokens):
        cache = []
        for _ in range(tokens):
            cache.append(self(prompt))


if "long" in words:
    with torch.no_grad():
        Cached().to(device).generate(torch.randn(64, 256, device=device), 100_000)
model = Paced().to(device).eval()
results = []
with torch.inference_mode("graphs" not in words):
    for _ in range(4 if "generate" in words else 40):
        if "generate" in words:
            model.generate(torch.randn(128, 256, device=device))
            continue
        scores = model(torch.randn(64, 256, device=device))
        if "leak" in words:
            results.append(scores)  # leaks
