"""Applies the faster.py that `tune` wrote to the ViT in ./vit, and checks it on batch.pt in plain PyTorch."""

import copy
import runpy
import timeit

import torch
from transformers import AutoModelForImageClassification

original = AutoModelForImageClassification.from_pretrained("vit").eval()
faster = runpy.run_path("faster.py")["optimize"](copy.deepcopy(original))
batch = torch.load("batch.pt")


def seconds(model):
    return min(timeit.repeat(lambda: model(**batch), number=1, repeat=3))


with torch.no_grad():
    wanted, got = original(**batch).logits, faster(**batch).logits
    print(f"Speed-up: {seconds(original) / seconds(faster):.2f}")
error = (got - wanted).norm() / wanted.norm()
print(f"Same top class: {(got.argmax(-1) == wanted.argmax(-1)).sum()} of {len(wanted)}")
print(f"Error: {error:.3f}")
raise SystemExit(0 if error <= 0.1 else "That is beyond the tolerance of 0.1.")
