"""How the collector finds the script's tensors and their memory, without running any of the script's code."""

import collections
import types

import pytest
import torch
from torch import nn

from layerscope.collector import reach, storages
from layerscope.collector.reach import Reach

CPU = torch.device("cpu")


def refuse(*_):
    raise AssertionError("The script's code was run.")


class GuardedList(list):
    __iter__ = __reversed__ = __len__ = __getitem__ = __getattribute__ = refuse


class GuardedTensor(torch.Tensor):
    __torch_function__ = classmethod(refuse)


@pytest.mark.parametrize(
    "holder",
    [
        lambda it: [[it]],
        lambda it: {"loss": (1, it)},
        lambda it: {it: "as a key"},
        lambda it: types.SimpleNamespace(kept=it),
        lambda it: lambda: it,
        lambda it: [it, *range(1000)],
        lambda it: GuardedList([it]),
    ],
    ids=["lists", "value", "key", "attribute", "closure", "oldest of many", "list with code of its own"],
)
def test_a_tensor_is_found_in_whatever_holds_it(holder):
    tensor = torch.ones(2)
    assert [id(each) for each in Reach([holder(tensor)], most=5000).tensors] == [id(tensor)]


def test_an_array_leads_to_the_memory_of_its_tensor():
    tensor = torch.ones(2)
    assert [each.data_ptr() for each in Reach([tensor.numpy()]).tensors] == [tensor.data_ptr()]


def test_a_cycle_is_walked_once():
    cycle = [torch.ones(1)]
    cycle.append(cycle)
    assert len(Reach([cycle]).tensors) == 1


def test_a_walk_stops_at_its_limit_and_has_the_newest_items():
    tensors = [torch.tensor(number) for number in range(1000)]
    found = [int(each) for each in Reach([tensors], most=20).tensors]
    assert found[0] == 999 and len(found) < 20


def test_a_bounded_deque_can_be_left_out():
    window = collections.deque([torch.ones(1)], maxlen=5)
    assert len(Reach([window]).tensors) == 1
    assert Reach([window], into_bounded=False).tensors == []


def test_models_and_optimizers_are_told_apart():
    model = nn.Sequential(nn.Linear(2, 3))
    optimizer = torch.optim.SGD(model.parameters())
    found = Reach([{"model": model, "optimizer": optimizer}])
    assert found.modules == [model, model[0]]
    assert found.optimizers == [optimizer]
    assert sorted(each.numel() for each in found.tensors) == [3, 6]


@pytest.mark.parametrize("kind", [list, tuple, collections.deque])
def test_the_newest_items_come_first(kind):
    assert reach.newest_items(kind(range(5)), 2) == [4, 3]


def test_views_count_as_their_whole_base_once():
    base = torch.ones(100)
    blocks = storages.blocks_of([base[:1], base[50:], torch.empty(0), torch.ones(3, device="meta"), "text"], CPU)
    assert {address: block.nbytes() for address, block in blocks.items()} == {base.data_ptr(): 400}


@pytest.mark.parametrize(("layout", "indices"), [(torch.sparse_coo, 2 * 3), (torch.sparse_csr, 4 + 3)])
@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_sparse_tensor_holds_its_indices_and_values(layout, indices):
    parts = storages.dense_parts(torch.eye(3).to_sparse(layout=layout))
    assert sum(part.nbytes for part in parts) == 8 * indices + 4 * 3


def test_a_subclass_of_tensor_is_read_past_its_own_code():
    tensor = torch.ones(2, 3).as_subclass(GuardedTensor)
    assert storages.shape_of(tensor) == (2, 3)
    assert storages.storage_of(tensor).nbytes() == 24
