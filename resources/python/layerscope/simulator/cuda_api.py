"""Answers for torch.cuda and torch.accelerator, so that a script takes its GPU branch."""

from __future__ import annotations

import collections
import contextlib
import time
import types
from collections.abc import Callable
from typing import Any

import torch

from .card import Card
from .placement import CUDA
from .request import Request

DOES_NOTHING = """
    init _lazy_init _lazy_call set_device set_device_index set_device_idx synchronize empty_cache ipc_collect _sleep
    set_stream manual_seed manual_seed_all seed seed_all set_rng_state set_rng_state_all set_sync_debug_mode
    reset_accumulated_memory_stats reset_max_memory_cached set_per_process_memory_fraction _record_memory_history
    _dump_snapshot _set_allocator_settings"""
# Those of an A100, whatever the card. Libraries tune their kernels by them.
OTHER_PROPERTIES = {
    "multi_processor_count": 108,
    "max_threads_per_multi_processor": 2048,
    "regs_per_multiprocessor": 65536,
    "warp_size": 32,
    "clock_rate": 1_410_000,
    "memory_clock_rate": 1_593_000,
    "memory_bus_width": 5120,
    "L2_cache_size": 40 << 20,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 163 << 10,
    "shared_memory_per_multiprocessor": 164 << 10,
    "is_integrated": 0,
    "is_multi_gpu_board": 0,
    "uuid": "simulated",
}
LEGACY_TYPES = "Float Double Half BFloat16 Long Int Short Char Byte Bool"


def nothing(*_arguments: Any, **_keywords: Any) -> None:
    pass


def always(answer: Any) -> Callable[..., Any]:
    return lambda *_arguments, **_keywords: answer


def apart(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compile keeps a table of PyTorch's functions, and refuses one that has two names."""
    return lambda *arguments, **keywords: function(*arguments, **keywords)


class Scope(contextlib.ContextDecorator):
    """A device, a stream or a range of NVTX that is entered and left."""

    def __init__(self, *_arguments: Any, **_keywords: Any) -> None:
        self.idx = 0

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_error: Any) -> None:
        pass


class Event:
    """Its time is the host's, since a script may divide by it."""

    def __init__(self, *_arguments: Any, **_keywords: Any) -> None:
        self._time = time.perf_counter()

    def record(self, _stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, later: Event) -> float:
        return 1000 * (later._time - self._time)

    synchronize = wait = nothing
    query = always(True)


class Stream(Scope):
    device, device_index, cuda_stream, priority = CUDA, 0, 0, 0
    synchronize = wait_stream = wait_event = nothing
    query, is_capturing = always(True), always(False)

    def record_event(self, event: Event | None = None) -> Event:
        return event or Event()


def refuse(what: str) -> Callable[..., None]:
    def refused(*_arguments: Any, **_keywords: Any) -> None:
        raise RuntimeError(f"Layerscope cannot forecast {what}.")

    return refused


def legacy_type(name: str) -> type:
    """torch.cuda.FloatTensor and the like."""
    on_host = getattr(torch, name)

    class Kind(type):
        def __call__(cls, *arguments: Any, **_keywords: Any) -> Any:
            if arguments and all(type(each) is int for each in arguments):
                return torch.empty(arguments, dtype=on_host.dtype, device=CUDA)
            return on_host(*arguments).cuda()

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, torch.Tensor) and value.is_cuda and value.dtype is on_host.dtype

    return Kind(name, (), {"__module__": "torch.cuda", "dtype": on_host.dtype, "is_cuda": True})


def generator_type() -> Any:
    """The simulated GPU draws no numbers, so the host's generator stands in for its own."""
    real: Any = torch.Generator

    class Kind(type):
        def __call__(cls, device: Any = None) -> Any:
            return real()

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, real)

    return Kind("Generator", (), {"__module__": "torch"})


class CudaApi:
    def __init__(self, card: Card, request: Request, gpus: int) -> None:
        self._card, self._request, self._gpus = card, request, gpus

    def install(self) -> None:
        answers = self._answers()
        for module in (torch.cuda, torch.cuda.memory, torch.cuda.random, vars(torch).get("accelerator")):
            for name, answer in answers.items():
                if hasattr(module, name):
                    setattr(module, name, answer if isinstance(answer, type) else apart(answer))
        for name in LEGACY_TYPES.split():
            setattr(torch.cuda, f"{name}Tensor", legacy_type(f"{name}Tensor"))
        vars(torch.cuda.nvtx).update(dict.fromkeys(("range_push", "range_pop", "range_start", "range_end"), always(0)))
        vars(torch.cuda.nvtx).update(mark=nothing, range=Scope)
        vars(torch.cuda.profiler).update(start=nothing, stop=nothing, profile=Scope)
        vars(torch).update(Generator=generator_type())
        vars(torch._C).update(_cuda_clearCublasWorkspaces=nothing)

    def _answers(self) -> dict[str, Any]:
        request, ledger = self._request, self._card.ledger
        major, minor = divmod(round(request.compute_capability * 10), 10)
        properties = types.SimpleNamespace(
            name=request.card, major=major, minor=minor, total_memory=request.card_bytes, **OTHER_PROPERTIES
        )
        stream, state = Stream(), torch.zeros(16, dtype=torch.uint8)

        def held(*_arguments: Any, **_keywords: Any) -> int:
            return ledger.held_bytes

        def peak(*_arguments: Any, **_keywords: Any) -> int:
            return ledger.script_peak_bytes

        def reset_peak(*_arguments: Any, **_keywords: Any) -> None:
            ledger.script_peak_bytes = ledger.held_bytes

        def statistics(*_arguments: Any, **_keywords: Any) -> dict[str, int]:
            figures = {"current": held(), "peak": peak()}
            kinds = ("allocated", "reserved", "active", "requested")
            return collections.defaultdict(
                int, {f"{kind}_bytes.all.{name}": size for kind in kinds for name, size in figures.items()}
            )

        def free_and_total(*_arguments: Any, **_keywords: Any) -> tuple[int, int]:
            return max(0, request.card_bytes - held()), request.card_bytes

        return {
            **dict.fromkeys(DOES_NOTHING.split(), nothing),
            **dict.fromkeys(("is_available", "is_initialized"), always(True)),
            **dict.fromkeys(("is_current_stream_capturing", "_is_in_bad_fork"), always(False)),
            **dict.fromkeys(("current_device", "current_device_index", "current_device_idx"), always(0)),
            **dict.fromkeys(("utilization", "initial_seed", "_exchange_device", "_maybe_exchange_device"), always(0)),
            **dict.fromkeys(("current_stream", "default_stream"), always(stream)),
            **dict.fromkeys(("device", "device_of", "device_index", "stream", "StreamContext"), Scope),
            **dict.fromkeys(("memory_allocated", "memory_reserved", "memory_cached"), held),
            **dict.fromkeys(("max_memory_allocated", "max_memory_reserved", "max_memory_cached"), peak),
            **dict.fromkeys(("reset_peak_memory_stats", "reset_max_memory_allocated"), reset_peak),
            **dict.fromkeys(("mem_get_info", "get_memory_info"), free_and_total),
            **dict.fromkeys(("graph", "CUDAGraph"), type("CUDAGraph", (), {"__init__": refuse("CUDA graphs")})),
            "make_graphed_callables": refuse("CUDA graphs"),
            "device_count": always(self._gpus),
            "current_accelerator": always(torch.device("cuda")),
            "get_device_name": always(request.card),
            "get_device_capability": always((major, minor)),
            "get_device_properties": always(properties),
            "is_bf16_supported": lambda including_emulation=True: including_emulation or major >= 8,
            "is_tf32_supported": always(major >= 8),
            "get_rng_state": always(state),
            "get_rng_state_all": always([state]),
            "memory_stats": statistics,
            "memory_summary": always("Layerscope simulates this GPU."),
            "Event": Event,
            "Stream": Stream,
        }
