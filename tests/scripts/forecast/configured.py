"""A model that takes a configuration object, as nanoGPT's does. Run as a script, it saves a checkpoint as that does."""

import sys
from dataclasses import dataclass

import torch
from torch import nn


@dataclass
class Settings:
    vocab_size: int = 50304
    n_layer: int = 12
    n_embd: int = 768
    bias: bool = True


class Talker(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.words = nn.Embedding(config.vocab_size, config.n_embd)
        self.blocks = nn.Sequential(
            *(nn.Linear(config.n_embd, config.n_embd, config.bias) for _ in range(config.n_layer))
        )

    def forward(self, ids):
        return self.blocks(self.words(ids))


if __name__ == "__main__":
    arguments = {"n_layer": 3, "n_embd": 8, "bias": False, "vocab_size": 65}
    weights = {"_orig_mod." + key: each for key, each in Talker(Settings(**arguments)).state_dict().items()}
    torch.save({"config": {"n_layer": 3, "out_dir": "out"}, "model": weights, "model_args": arguments}, sys.argv[1])
