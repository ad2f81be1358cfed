"""How the helper builds a model from the user's words, reads its weights, and finds its inputs."""

import sys

import pytest
import torch
from torch import nn

from layerscope.helper import building_limit, channel, inputs, own_code, paths, places
from layerscope.helper.built import Built
from layerscope.helper.channel import Problem


def spec(name, *shape, dtype=None):
    return {"name": name, "kind": "tensor", "shape": list(shape), "dtype": dtype}


class TakesADict(nn.Module):
    def forward(self, batch, scale, mask=None):
        batch["sum"] = batch["image"] + batch["depth"]
        return {"out": batch["sum"] * scale}


def test_a_call_takes_literals_and_further_arguments():
    parsed = own_code.parse_call("Net(10, norm='batch')", ["width=[1, 2]", "name=tiny", "0.5"], nn)
    assert parsed == ("Net", [10, 0.5], {"norm": "batch", "width": [1, 2], "name": "tiny"})


@pytest.mark.parametrize("text", ["Net(print('ran'))", "Net(width=size)", "Net(1"])
def test_a_call_is_never_evaluated(text):
    with pytest.raises(Problem, match=r"not a name with plain arguments|has no 'print'"):
        own_code.parse_call(text, [], nn)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = tmp_path / "users_net.py"
    file.write_text("from torch.nn import DataParallel, Linear\ndef net(width): return DataParallel(Linear(width, 3))")
    return file


@pytest.mark.parametrize(("with_values", "device"), [(True, "cpu"), (False, "meta")])
def test_the_users_model_is_built_without_its_wrapper(source, with_values, device):
    model = own_code.from_callable(f"{source}:net(7)", [], with_values).model
    assert (type(model), model.weight.shape, model.weight.device.type) == (nn.Linear, (3, 7), device)


@pytest.mark.parametrize(("name", "text"), [("Net", "Its modules are: DataParallel, Linear"), ("net", "arguments")])
def test_code_that_builds_no_model_says_why(source, name, text):
    with pytest.raises(Problem, match=text):
        own_code.from_callable(f"{source}:{name}", [], True)


def test_endless_building_is_stopped():
    model, layer = nn.Module(), nn.ReLU()
    with pytest.raises(building_limit.TooManyLayers), building_limit.bounded():
        for _ in range(50_001):
            model.layer = layer


def test_the_users_inputs_get_the_usual_names_and_the_rest_their_batch():
    usual = [spec("input_ids", 1, 16, dtype="int64"), spec("attention_mask", 1, 16, dtype="int64")]
    completed = inputs.with_defaults([spec("", 4, 16)], usual)
    assert completed == [spec("input_ids", 4, 16, dtype="int64"), spec("attention_mask", 4, 16, dtype="int64")]


def test_a_length_goes_only_to_the_encoders_text():
    given = [spec("input_ids", 2, 16), spec("decoder_input_ids", 2, 16), spec("image", 2, 16)]
    assert [each["shape"][1] for each in inputs.with_tokens(given, 99)] == [99, 16, 16]
    with pytest.raises(Problem, match="no input of tokens"):
        inputs.with_tokens(given[2:], 99)


def test_dotted_names_become_dicts_and_lists():
    assert inputs.nested({"a.0": 1, "a.1": 2, "b.x": 3, "c.1": 4}) == {"a": [1, 2], "b": {"x": 3}, "c": {"1": 4}}


def test_the_keys_that_forward_reads_are_its_inputs():
    assert inputs.leaves_read(TakesADict()) == ["batch.image", "batch.depth", "scale"]


def test_a_wrapped_model_takes_only_tensors_and_gives_a_tuple():
    given = [spec("batch.image", 2, 3), spec("batch.depth", 2, 3), {"name": "", "kind": "int", "value": "3"}]
    wrapped, (batch,) = inputs.wrap(TakesADict(), inputs.make_arguments(TakesADict(), given, False))
    (output,) = wrapped(batch)
    assert torch.equal(output, 3 * (batch["image"] + batch["depth"]))


def test_layers_get_the_paths_that_the_checkpoint_has():
    saved = {"stem.weight": "net.conv1.weight", "blocks.0.fc.weight": "net.layer1.0.fc.weight"}
    known = paths.checkpoint_paths(Built(nn.Module(), "", names=saved))
    assert paths.path_for("model.stem", known) == "net.conv1"
    assert paths.path_for("model.blocks.0.relu", known) == "net.layer1.0.relu"


def test_tensors_are_read_from_their_places_and_share_their_storage(tmp_path):
    base = torch.arange(12.0)
    views = [base.view(3, 4).t(), base[5:7]]
    torch.save(views, tmp_path / "saved.pt")
    reader = places.Reader()
    stored = {"form": "dense", "file": str(tmp_path / "saved.pt"), "storage": "data/0", "start": -1, "dtype": "float32"}
    read = [
        reader.tensor({**stored, "shape": view.shape, "strides": view.stride(), "offset": view.storage_offset()})
        for view in views
    ]
    assert all(map(torch.equal, read, views))
    assert read[1].data_ptr() - read[0].data_ptr() == 5 * 4


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ModuleNotFoundError(name="cv2.dnn"), "pip install opencv-python"),
        (ModuleNotFoundError(name="torch.gone"), "The installed torch has no module torch.gone"),
        (MemoryError(), "ran out of memory"),
        (ValueError("\x1b[31mred\x1b[0m\nsecond line"), "failed with ValueError: red. "),
    ],
)
def test_an_error_is_put_into_words(error, text):
    assert text in channel.explain(error).notice["text"]
