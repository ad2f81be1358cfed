"""One rank stands for all. The others wait, and what it exchanges with them is its own data."""

from __future__ import annotations

import contextlib
import copy
import os
import time
from typing import Any

import torch
from torch import nn

from .cuda_api import always, apart, nothing, refuse
from .placement import CUDA
from .values import mapped

LEAVE_TENSORS = "all_reduce broadcast reduce barrier monitored_barrier broadcast_object_list scatter send recv"
distributed: Any = torch.distributed


class Done:
    """The handle of an exchange."""

    wait = is_completed = always(True)


def wait_if_not_first(rank: Any) -> None:
    while int(rank) > 0:  # until the first rank ends the job
        time.sleep(60)


def all_gather(results: Any, tensor: Any, *_others: Any, **_keywords: Any) -> Done:
    for each in results:
        each.copy_(tensor)
    return Done()


def all_gather_into_tensor(result: Any, tensor: Any, *_others: Any, **_keywords: Any) -> Done:
    result.view(-1, tensor.numel()).copy_(tensor.reshape(1, -1))
    return Done()


def all_gather_object(results: list[Any], value: Any, *_others: Any, **_keywords: Any) -> None:
    results[:] = [copy.copy(value) for _ in results]


def start_group(real: Any) -> Any:
    def init_process_group(*arguments: Any, **keywords: Any) -> None:
        from torch.testing._internal.distributed.fake_pg import FakeStore

        given = dict(zip(("backend", "init_method", "timeout", "world_size", "rank"), arguments), **keywords)
        size, rank = given.get("world_size", -1), given.get("rank", -1)
        wait_if_not_first(os.environ.get("RANK", 0) if rank < 0 else rank)
        real("fake", store=FakeStore(), rank=0, world_size=int(os.environ.get("WORLD_SIZE", 1)) if size < 0 else size)

    return init_process_group


def wrap_in_ddp(self: Any, module: nn.Module, *arguments: Any, **keywords: Any) -> None:
    """Its buckets are as large as the gradients, and lie beside those unless the gradients are views of them."""
    nn.Module.__init__(self)
    self.module, self.require_backward_grad_sync, self.process_group = module, True, None
    self.device_ids = arguments[0] if arguments else keywords.get("device_ids")
    trained = [] if keywords.get("gradient_as_bucket_view") else list(module.parameters())
    self.layerscope_buckets = [torch.empty_like(each) for each in trained if each.requires_grad]


def forward_on_card(self: Any, *arguments: Any, **keywords: Any) -> Any:
    if self.device_ids:
        arguments, keywords = mapped((arguments, keywords), torch.Tensor, lambda each: each.to(CUDA))
    return self.module(*arguments, **keywords)


def wrap_in_data_parallel(self: Any, module: nn.Module, *_others: Any, **_keywords: Any) -> None:
    nn.Module.__init__(self)
    self.module, self.device_ids = module.to(CUDA), [0]


def install() -> None:
    replaced: dict[type, dict[str, Any]] = {
        nn.DataParallel: {"__init__": wrap_in_data_parallel, "forward": forward_on_card},
        nn.parallel.DistributedDataParallel: {
            "__init__": wrap_in_ddp,
            "forward": forward_on_card,
            "no_sync": always(contextlib.nullcontext()),
            "register_comm_hook": nothing,
        },
        nn.SyncBatchNorm: {"forward": nn.modules.batchnorm._BatchNorm.forward},
    }
    for kind, methods in replaced.items():
        for name, method in methods.items():
            setattr(kind, name, method)
    if not distributed.is_available():
        return
    exchanges = {
        **dict.fromkeys(LEAVE_TENSORS.split(), always(Done())),
        "all_gather": all_gather,
        "all_gather_into_tensor": all_gather_into_tensor,
        "all_gather_object": all_gather_object,
        "init_process_group": start_group(distributed.init_process_group),
        "new_group": lambda *_arguments, **_keywords: distributed.group.WORLD,
        "is_nccl_available": always(True),
    }
    for module in (distributed, distributed.distributed_c10d):
        vars(module).update({name: apart(each) for name, each in exchanges.items()})
    # FSDP and tensor parallelism would count their shards as whole weights.
    sharding = refuse("a script that shards its model. Forecast the model itself, with --gpus N --shard fsdp")
    distributed.device_mesh.DeviceMesh.__init__ = sharding
    vars(distributed).update(reduce_scatter_tensor=sharding)
