"""Writes the files in the manual's pictures: make_files.py OUT_DIR"""

import sys
from pathlib import Path

import torch
import torchvision
from huggingface_hub import snapshot_download
from transformers import LlamaConfig

out = Path(sys.argv[1])
torch.manual_seed(0)
model = torchvision.models.resnet50()
torch.save(model.state_dict(), out / "resnet50.pth")

wanted = ["config.json", "model.safetensors", "tokenizer*.json"]
snapshot_download("google/flan-t5-small", allow_patterns=wanted, local_dir=out / "flan-t5-small")

sizes = {"intermediate_size": 14336, "num_key_value_heads": 8, "vocab_size": 128256, "max_position_embeddings": 131072}
LlamaConfig(architectures=["LlamaForCausalLM"], dtype="bfloat16", **sizes).save_pretrained(out / "llama-8b")

model = torchvision.models.resnet18(num_classes=10)
optimizer = torch.optim.AdamW(model.parameters())
loss = model(torch.randn(2, 3, 64, 64)).square().mean()
loss.backward()
optimizer.step()
state = {"epoch": 1, "loss": loss.item(), "config": {"lr": 1e-3, "batch_size": 2}, "root": Path("runs/first")}
torch.save({**state, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, out / "resnet18.ckpt")
