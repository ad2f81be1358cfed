"""Writes the files in the manual's pictures: make_files.py OUT_DIR"""

import sys
from pathlib import Path

import torch
import torchvision
from huggingface_hub import snapshot_download

out = Path(sys.argv[1])
torch.manual_seed(0)
model = torchvision.models.resnet50()
torch.save(model.state_dict(), out / "resnet50.pth")

wanted = ["config.json", "model.safetensors", "tokenizer*.json"]
snapshot_download("google/flan-t5-small", allow_patterns=wanted, local_dir=out / "flan-t5-small")
