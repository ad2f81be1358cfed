"""Prepares pictures for the ViT in ./vit as its processor does, and saves them as batch.pt: vit_input.py PICTURE..."""

import sys

import torch
from PIL import Image
from transformers import AutoImageProcessor

pictures = [Image.open(name).convert("RGB") for name in sys.argv[1:]]
torch.save(dict(AutoImageProcessor.from_pretrained("vit")(pictures, return_tensors="pt")), "batch.pt")
