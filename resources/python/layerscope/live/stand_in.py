"""Makes the copy of a live module that the engines work on, so that they never touch the module itself."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .copier import Copier, Path

# A module holds a config, which holds another.
OBJECT_DEPTH = 3
# Smaller parameters are always copied. Some layers set those from their first batch.
LEAST_SHARED_ELEMENTS = 1 << 16


class StandIn:
    def __init__(
        self, model: nn.Module, move: Callable[[Tensor], Tensor], shares: bool, known: dict[int, Any] | None = None
    ) -> None:
        """If it `shares`, a large parameter that `move` leaves as it is keeps the memory of the original."""
        self._move, self._shares = move, shares
        self.tensors: list[Tensor] = []
        self.shared: list[Tensor] = []
        copier = Copier(self._tensor, OBJECT_DEPTH, known)
        self.model: nn.Module = copier.copy(model)
        self.was_compiled = copier.was_compiled
        for module in self.model.modules():
            if isinstance(module, nn.RNNBase) and not self.shared:  # cuDNN wants its weights in one block
                module._init_flat_weights()

    def _tensor(self, tensor: Tensor, path: Path) -> Tensor:
        if nn.parameter.is_lazy(tensor):
            return copy.deepcopy(tensor)
        if type(tensor) not in (Tensor, nn.Parameter):
            return self._of_subclass(tensor)
        made = self._move(tensor.data)
        is_parameter = isinstance(tensor, nn.Parameter)
        is_original = (made.device, made.dtype) == (tensor.device, tensor.dtype)
        is_large = is_parameter and made.layout is torch.strided and made.numel() >= LEAST_SHARED_ELEMENTS
        is_shared = is_original and self._shares and is_large and not made.is_inference()
        if is_original and not is_shared:
            made = made.clone()
        if is_parameter:
            made = nn.Parameter(made, tensor.requires_grad)
        vars(made).update(vars(tensor))
        self.tensors.append(made)
        self.shared += [made] * is_shared
        return made

    def _of_subclass(self, tensor: Tensor) -> Tensor:
        """Such as a quantized weight, which knows how it is copied."""
        moved = self._move(tensor.detach())
        if (moved.device, moved.dtype) == (tensor.device, tensor.dtype):
            moved = tensor if self._shares else copy.deepcopy(tensor if tensor.is_leaf else moved)
        elif isinstance(tensor, nn.Parameter):
            moved = nn.Parameter(moved, tensor.requires_grad)
        self.tensors.append(moved)
        return moved

    def guarded(self, work: Callable[[], Any]) -> Any:
        """If it is about to write to a parameter that is shared, they are all copied, and it starts again."""
        if self.shared:
            try:
                with WriteGuard({each.untyped_storage().data_ptr() for each in self.shared}):
                    return work()
            except WouldWrite:
                for each in self.shared:
                    each.data = each.data.clone()
                self.shared = []
        return work()


class WouldWrite(BaseException):
    """No handler of the model's takes it for an error."""


class WriteGuard(TorchDispatchMode):
    def __init__(self, addresses: set[int]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._addresses = addresses

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for place, argument in enumerate(func._schema.arguments if func._schema.is_mutable else ()):
            if argument.alias_info and argument.alias_info.is_write:
                for each in tree_leaves(args[place] if place < len(args) else (kwargs or {}).get(argument.name)):
                    is_dense = isinstance(each, Tensor) and each.layout is torch.strided
                    if is_dense and each.untyped_storage().data_ptr() in self._addresses:
                        raise WouldWrite
        return func(*args, **(kwargs or {}))
