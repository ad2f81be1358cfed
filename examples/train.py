"""Pretrains a GPT-2-sized model on one GPU, in the manner of nanoGPT. Random tokens stand in for a corpus.

It needs a GPU to run, and none to be forecast: see docs/guides/rent-a-gpu.md.
"""

import argparse

import torch
from torch import nn
from torch.nn import functional

VOCABULARY, CONTEXT, WIDTH, HEADS = 50304, 1024, 768, 12


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.projection = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        heads = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.mlp_norm(x))


class GPT(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(layers)))
        self.norm = nn.LayerNorm(WIDTH)
        for table in (self.tokens, self.positions):
            nn.init.normal_(table.weight, std=0.02)

    def forward(self, tokens):
        x = self.blocks(self.tokens(tokens) + self.positions.weight[: tokens.shape[1]])
        return functional.linear(self.norm(x), self.tokens.weight)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch-size", type=int, default=12)
parser.add_argument("--layers", type=int, default=12)
parser.add_argument("--steps", type=int, default=100_000)
options = parser.parse_args()

corpus = torch.randint(VOCABULARY, (1_000_000,))
model = GPT(options.layers).cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=6e-4, fused=True)

for step in range(options.steps):
    starts = torch.randint(len(corpus) - CONTEXT, (options.batch_size, 1))
    batch = corpus[starts + torch.arange(CONTEXT + 1)].cuda()
    with torch.autocast("cuda", torch.bfloat16):
        loss = functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    if step % 100 == 0:
        print(f"step {step}: loss {loss.item():.3f}")

torch.save(model.state_dict(), "gpt.pt")
