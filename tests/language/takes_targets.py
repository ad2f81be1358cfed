"""Models that compute their own loss when they are given targets."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Gpt(nn.Module):
    """Without targets it scores only the last token, as for generating."""

    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(500, 32), nn.Embedding(200, 32)
        self.mix, self.head = nn.Linear(32, 32), nn.Linear(32, 500)

    def forward(self, idx: Tensor, targets: Tensor | None = None):
        x = self.mix(self.tokens(idx) + self.places(torch.arange(idx.shape[1], device=idx.device)))
        loss: Tensor | None = None
        if targets is None:
            return self.head(x[:, -1:]), loss
        scores = self.head(x)
        loss = functional.cross_entropy(scores.flatten(0, 1), targets.flatten())
        return scores, loss


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(16, 5)

    def forward(self, x, labels=None):
        scores = self.layer(x)
        return {"logits": scores, "loss": None if labels is None else functional.cross_entropy(scores, labels)}


class Regressor(nn.Module):
    """It cannot run without its targets, and writes its loss out."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(16, 5)

    def forward(self, x, y):
        values = self.layer(x)
        return values, (values - y).square().mean()


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Linear(16, 5), nn.Linear(8, 5)

    def forward(self, a, b):
        return self.left(a) + self.right(b)


class PairInDict(Pair):
    def forward(self, batch):
        return super().forward(batch["a"], batch["b"])
