"""Small live modules, PyTorch's own count of one, and all that a call must leave as it was."""

import random
import threading
import warnings

import numpy
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


def convnet():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.Dropout(0.5), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(8 * 6 * 6, 10))


def images(batch=2):
    return torch.randn(batch, 3, 8, 8)


# Of convnet(), for one image: 8 filters of 27 weights at 36 places, and then 288 features by 10.
CONVNET_MACS = 8 * 27 * 36 + 288 * 10


def counted_macs(model, *positional, **keywords):
    """With fused kernels off, since FlopCounterMode skips some of them."""
    fuses = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(enabled=False):  # noqa: SIM117
            with FlopCounterMode(display=False) as counter:
                model(*positional, **keywords)
    finally:
        torch.backends.mha.set_fastpath_enabled(fuses)
    return counter.get_total_flops() // 2


class Meddler(nn.Module):
    """Its forward pass changes all that it can, and it holds what copy.deepcopy refuses."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(300, 256, max_norm=0.5)  # a lookup rescales its rows in place
        self.norm = nn.BatchNorm1d(256)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.head = nn.utils.weight_norm(nn.Linear(256, 4))
        self.register_buffer("passes", torch.zeros(()))
        self.history, self.lock, self.generator = [], threading.Lock(), torch.Generator().manual_seed(1)
        self.finish = lambda x: self.head(self.norm(x))
        self.fails = None

    def forward(self, tokens, scale):
        self.passes += 1
        scale.mul_(1.0 + 0 * random.random() + 0 * numpy.random.rand() + 0 * torch.rand(()))
        self.last = self.table(tokens) * scale + 0 * torch.rand((), generator=self.generator)
        self.history.append(1)
        if self.fails:
            raise self.fails
        return self.finish(self.last)


def state_of(model):
    """It is equal only if nothing has changed."""

    def of_tensor(tensor):
        values = tensor.detach().cpu().flatten().tolist()
        grad = tensor.grad if tensor.is_leaf else None
        return id(tensor), tensor.data_ptr(), tensor._version, tensor.requires_grad, values, of_value(grad)

    def of_value(value):
        if isinstance(value, torch.Tensor):
            return of_tensor(value)
        if isinstance(value, dict):
            return {key: of_value(item) for key, item in value.items()}
        if isinstance(value, torch.Generator):
            return value.get_state().tolist()
        return [of_value(item) for item in value] if isinstance(value, list) else id(value)

    return {name: of_value(vars(module)) for name, module in model.named_modules()}


def process_state():
    import torch.utils.checkpoint

    return {
        "random": (torch.get_rng_state().tolist(), random.getstate(), numpy.random.get_state()[1].tolist()),
        "numpy's place": numpy.random.get_state()[2],
        "modes": (torch.is_grad_enabled(), torch.get_num_threads(), torch.backends.mha.get_fastpath_enabled()),
        "attention": torch.backends.cuda.flash_sdp_enabled(),
        "profiler": torch._C._autograd._profiler_enabled(),
        "functions": (torch.utils.checkpoint.checkpoint, torch.hub.download_url_to_file),
        "warnings": list(warnings.filters),
    }
