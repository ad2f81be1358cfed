"""Its shapes depend on what a router computes."""

import torch
from torch import nn


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.router, self.experts = nn.Linear(32, 4), nn.ModuleList(nn.Linear(32, 32) for _ in range(4))

    def forward(self, tokens):
        chosen, result = self.router(tokens).argmax(-1), torch.zeros_like(tokens)
        for number, expert in enumerate(self.experts):
            places = (chosen == number).nonzero()[:, 0]  # made up
            result = result.index_add(0, places, expert(tokens[places]))
        return result


model = Experts().cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(100):
    model(torch.randn(400, 32).cuda()).sum().backward()
    optimizer.step()
