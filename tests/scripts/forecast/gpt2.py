"""GPT-2 small with an untied head, as in the A100 measurements: gpt2.py ROW, where each row adds one change."""

import math
import sys

import torch
from torch import nn
from torch.nn import functional

ROW = int(sys.argv[1])
TF32, FUSED_ADAMW, BFLOAT16, BUILT_IN_LAYERS, FUSED_ATTENTION, COMPILED = (each <= ROW for each in range(1, 7))
WORDS, TOKENS, WIDTH, HEADS, BLOCKS, BATCH = 50257, 1024, 768, 12, 12, 8


class WrittenNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gain, self.offset = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x):
        mean, variance = x.mean(-1, keepdim=True), x.var(-1, keepdim=True, unbiased=False)
        return self.gain * ((x - mean) / torch.sqrt(variance + 1e-5)) + self.offset


class WrittenGelu(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * torch.pow(x, 3))))


Norm = nn.LayerNorm if BUILT_IN_LAYERS else WrittenNorm


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        count = 1 if FUSED_ATTENTION else 3
        self.inputs = nn.ModuleList(nn.Linear(WIDTH, 3 * WIDTH // count, bias=False) for _ in range(count))
        self.output, self.dropout = nn.Linear(WIDTH, WIDTH), nn.Dropout(0.1)
        if not FUSED_ATTENTION:
            self.register_buffer("future", torch.ones(TOKENS, TOKENS).triu(1))

    def forward(self, x):
        if FUSED_ATTENTION:
            query, key, value = self.inputs[0](x).view(BATCH, TOKENS, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value, dropout_p=0.1, is_causal=True)
        else:
            query, key, value = (each(x).view(BATCH, TOKENS, HEADS, -1).transpose(1, 2) for each in self.inputs)
            scores = query @ key.transpose(2, 3)
            scores.masked_fill_(self.future.bool(), -torch.inf)
            mixed = self.dropout(torch.softmax(scores / math.sqrt(WIDTH // HEADS), -1)) @ value
        return self.output(mixed.transpose(1, 2).reshape(x.shape))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        activation = nn.GELU("tanh") if BUILT_IN_LAYERS else WrittenGelu()
        widening = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), activation, nn.Linear(4 * WIDTH, WIDTH))
        self.halves = nn.ModuleList(nn.Sequential(Norm(WIDTH), it, nn.Dropout(0.1)) for it in (Attention(), widening))

    def forward(self, x):
        for half in self.halves:
            x = half(x) + x
        return x


class Gpt(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(TOKENS, WIDTH)
        self.blocks = nn.Sequential(nn.Dropout(0.1), *(Block() for _ in range(BLOCKS)), Norm(WIDTH))
        self.head = nn.Linear(WIDTH, WORDS, bias=False)

    def forward(self, ids):
        return self.head(self.blocks(self.words(ids) + self.places(torch.arange(TOKENS, device=ids.device))))


def loss_of(model, text):
    scores = model(text[:, :-1].cuda())
    return functional.cross_entropy(scores.flatten(0, 1), text[:, 1:].cuda().flatten())


if TF32:
    torch.set_float32_matmul_precision("high")
model = Gpt()
model = torch.compile(model) if COMPILED else model
model.to("cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16 if BFLOAT16 else torch.float32)
optimizer = torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=0.1, fused=FUSED_ADAMW or None)
loader = torch.utils.data.DataLoader(torch.randint(WORDS, (40 * BATCH, TOKENS + 1)), BATCH, pin_memory=True)
if sys.argv[2:] == ["--only-start"]:
    sys.exit()
for epoch in range(15):
    for text in loader:
        optimizer.zero_grad()
        loss = loss_of(model, text)
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
