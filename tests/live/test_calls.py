"""The calls give the right figures for a module as it is."""

import collections
import dataclasses
import os
import subprocess
import sys

import pytest
import torch
import torch.utils.checkpoint
from live_models import CONVNET_MACS, convnet, counted_macs, images
from torch import nn
from torch.utils.checkpoint import checkpoint

import layerscope


def layer(run, path):
    return next(each for each in run.layers if each["path"] == path)


def test_it_is_counted_and_timed_by_layer():
    model = convnet()
    run = layerscope.profile(model, images(), repeat=2)
    assert (run.macs, run.params) == (2 * CONVNET_MACS, sum(each.numel() for each in model.parameters()))
    assert layer(run, "5")["macs"] == 2 * 288 * 10
    assert run.latency_ms > 0 and layer(run, "0")["time_ms"] > 0
    assert "guess" not in repr(run) and "initialised" not in repr(run)


def test_keywords_are_options():
    run = layerscope.profile(convnet(), images(), batch=5, dtype=torch.float64, repeat=1, sweep=[1, 3])
    assert (run.macs, run.dtype) == (5 * CONVNET_MACS, "float64")
    assert [each["batch"] for each in run.sweep] == [1, 3]
    with pytest.raises(layerscope.Error, match="colour="):
        layerscope.profile(convnet(), images(), colour="red")


def test_the_peak_is_that_of_the_model_alone():
    others = torch.ones(1 << 24)
    run = layerscope.profile(nn.Linear(256, 256, bias=False), torch.ones(4, 256), repeat=1, sweep=[4])
    assert run.peak_bytes == run.sweep[0]["peak_bytes"] == 4 * (256 * 256 + 2 * 4 * 256) < others.nbytes


def test_the_branch_that_the_values_take_is_counted():
    class Gated(nn.Module):
        def __init__(self):
            super().__init__()
            self.small, self.large = nn.Linear(4, 2), nn.Linear(4, 100)

        def forward(self, x):
            return self.large(x) if x.numpy().sum() > 0 else self.small(x)

    assert layerscope.profile(Gated(), torch.ones(1, 4), repeat=0).macs == 400
    assert layerscope.profile(Gated(), -torch.ones(1, 4), repeat=0).macs == 8


@dataclasses.dataclass(frozen=True)
class Batch:
    parts: list
    note: str


Pair = collections.namedtuple("Pair", "left right")


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 3)

    def forward(self, batch, extra, *, times=1):
        assert batch.note == "as given"
        rows = [batch.parts[0].left, batch.parts[0].right, batch.parts[1]["odd key"], extra.pop(7)]
        return Batch([self.fc(each) for each in rows * times], "")


def test_inputs_keep_their_nesting():
    batch = Batch([Pair(torch.ones(1, 4), torch.ones(2, 4)), {"odd key": torch.ones(3, 4)}], "as given")
    extra = {7: torch.ones(4, 4)}
    assert layerscope.profile(Nested(), (batch, extra), repeat=2).macs == 10 * 12
    assert layerscope.profile(Nested(), {"batch": batch, "extra": extra, "times": 2}, repeat=0).macs == 20 * 12
    assert list(extra) == [7]


def test_a_dict_or_a_packed_sequence_is_one_argument():
    class Whole(nn.Linear):
        def forward(self, batch):
            return super().forward(batch["x"])

    assert layerscope.profile(Whole(4, 3), {"x": torch.ones(2, 4)}, repeat=0).macs == 24
    packed = nn.utils.rnn.pack_padded_sequence(torch.ones(5, 2, 4), [5, 3])
    assert layerscope.profile(nn.GRU(4, 6), packed, repeat=0).macs == (5 + 3) * 3 * 6 * (4 + 6)


def test_wrappers_are_seen_through(tmp_path):
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/group", rank=0, world_size=1)
    try:
        partly = convnet()
        partly[0].compile()
        wrapped = [nn.parallel.DistributedDataParallel(convnet()), torch.compile(convnet()), partly]
        for model in [*wrapped, torch.compile(wrapped[0])]:
            run = layerscope.profile(model, images(1), repeat=0)
            assert (run.macs, layer(run, "5")["macs"]) == (CONVNET_MACS, 2880)
        assert "without torch.compile" in repr(layerscope.profile(wrapped[1], images(1), repeat=0))
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
def test_a_scripted_module_has_its_layers():
    run = layerscope.profile(torch.jit.script(convnet().eval()), images(1), repeat=0)
    assert (run.macs, layer(run, "5")["macs"]) == (CONVNET_MACS, 2880)


def test_a_lazy_layer_is_counted_and_stays_lazy():
    model = nn.Sequential(nn.LazyLinear(3))
    assert layerscope.profile(model, torch.ones(2, 5), repeat=0).params == 18
    assert model[0].has_uninitialized_params()
    assert model(torch.ones(1, 7)).shape == (1, 3)


def test_attention_is_counted_as_pytorch_does():
    model, x = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval(), torch.randn(2, 9, 16)
    assert layerscope.profile(model, x, repeat=0).macs == counted_macs(model, x)


def test_a_failure_names_its_layer_and_shows_those_before():
    model = nn.Sequential(collections.OrderedDict(first=nn.Linear(4, 6), second=nn.Linear(5, 2), last=nn.Linear(2, 2)))
    with pytest.raises(layerscope.Error) as raised:
        layerscope.profile(model, torch.ones(3, 4))
    cause, _, layers = str(raised.value).partition("\n")
    assert "layer second (Linear)" in cause and "given 3x6" in cause.replace("\u00d7", "x")
    assert "first" in layers and "last" not in layers
    assert isinstance(raised.value.__cause__, RuntimeError)
    assert layer(raised.value.result, "first")["macs"] == raised.value.result.macs == 3 * 4 * 6
    assert raised.value.result.findings[0]["severity"] == "problem"


def test_on_the_meta_device_nothing_runs():
    with torch.device("meta"):
        model, x = nn.Sequential(nn.Linear(1 << 20, 1 << 20), nn.ReLU()), torch.empty(8, 1 << 20)
    run = layerscope.profile(model, x)
    assert (run.macs, run.origin) == (8 << 40, "dry")
    with pytest.raises(layerscope.Error, match="meta device"):
        layerscope.verify(model, x)
    with pytest.raises(layerscope.Error, match=r"layer 0 \(Linear\).*given 8x3"):
        layerscope.profile(model, torch.empty(8, 3, device="meta"))


def test_a_forecast_is_that_of_the_same_model_as_a_file(tmp_path):
    model, batch = convnet(), {0: torch.export.Dim("batch")}
    torch.export.save(torch.export.export(model, (images(),), dynamic_shapes=(batch,)), tmp_path / "net.pt2")
    live = layerscope.forecast(model, images(), gpu="RTX 4090", batch=512)
    filed = layerscope.forecast(tmp_path / "net.pt2", gpu="RTX 4090", batch=512)
    assert live.origin == "forecast" and live.peak_allocated_bytes == filed.peak_allocated_bytes > 512 * 288 * 4


@pytest.mark.skipif(torch.__version__ < "2.10", reason="an older export does not show checkpointing")
def test_a_forecast_sees_the_models_own_checkpointing():
    class Deep(nn.Module):
        def __init__(self, recomputes):
            super().__init__()
            block = lambda: nn.Sequential(nn.Linear(64, 1024), nn.GELU(), nn.Linear(1024, 64))  # noqa: E731
            self.blocks, self.recomputes = nn.ModuleList(block() for _ in range(8)), recomputes

        def forward(self, x):
            for block in self.blocks:
                x = checkpoint(block, x, use_reentrant=False) if self.recomputes else block(x)
            return x

    plain, saving = (layerscope.forecast(Deep(it), torch.ones(2, 64), batch=1 << 14) for it in (False, True))
    assert saving.peak_allocated_bytes < plain.peak_allocated_bytes / 3
    assert checkpoint is torch.utils.checkpoint.checkpoint


def test_verify_finds_the_layer_that_overflows():
    model = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8), nn.LayerNorm(8))
    nn.init.constant_(model[0].bias, 100.0)
    model[1].weight.data = 1000 * torch.rand(8, 8)
    run = layerscope.verify(model, torch.randn(4, 8), dtype=torch.float16)
    assert (run.verdict, run.passed) == ("differs", False)
    assert (run.culprits[0]["path"], run.culprits[0]["cause"]) == ("1", "overflow")
    assert "random" not in repr(run)


def test_the_cure_holds_for_an_input_that_overflows_in_another_layer():
    class Branches(nn.Module):
        def __init__(self):
            super().__init__()
            self.over, self.near = nn.Linear(8, 8, False), nn.Linear(8, 8, False)
            self.over.weight.data, self.near.weight.data = 800 * torch.eye(8), 500 * torch.eye(8)

        def forward(self, x):
            return sum(nn.functional.normalize(each(x).float()) for each in (self.over, self.near))

    model, x, names = Branches(), torch.linspace(-100, 100, 8)[None], {}
    run = layerscope.verify(model, x, dtype=torch.float16)
    assert run.keep == ["over"]  # 80,000 is beyond 65,504, and 50,000 is not
    exec(run.code, names)
    wanted = model(2 * x)
    assert torch.allclose(names["convert"](model)(2 * x.half()), wanted, atol=0.01)


def test_verify_takes_another_module():
    model, other = convnet(), convnet()
    other.load_state_dict(model.state_dict())
    assert layerscope.verify(model, images(), other=other).verdict == "same"
    other[5].weight.data.mul_(2)
    assert layerscope.verify(model, images(), other=other).culprits[0]["path"] == "5"


def test_tune_writes_code_that_keeps_the_values(tmp_path):
    model, x = convnet().eval(), images()
    torch.mm(torch.ones(512, 512), torch.ones(512, 512))  # which starts the threads that a fork loses
    run = layerscope.tune(model, x, seconds=12)
    assert any(each["latency_ms"] for each in run.trials)
    run.save(tmp_path / "faster.py")
    names, wanted = {}, model(x)
    exec((tmp_path / "faster.py").read_text(), names)
    assert (names["optimize"](model)(x) - wanted).norm() <= 0.01 * wanted.norm()


def test_compare_takes_results_modules_and_files(tmp_path):
    small, large, x = nn.Linear(10, 10), nn.Linear(10, 12), torch.ones(1, 10)
    before = layerscope.profile(small, x, repeat=0, save=tmp_path / "before.lsrun")
    assert not layerscope.compare(before, large, inputs=x, limit={"macs": "+19%"}).passed
    assert layerscope.compare(tmp_path / "before.lsrun", large, inputs=x, limit={"macs": "+21%"}).passed


def test_compare_matches_the_layers_inside_a_wrapper_of_peft():
    def named(**children):
        return nn.Sequential(collections.OrderedDict(children))

    plain = named(first=nn.Linear(4, 4), last=nn.Linear(4, 2))
    adapted = named(first=named(base_layer=plain.first, lora=nn.Linear(4, 4)), last=plain.last)
    change = repr(layerscope.compare(plain, named(base_model=named(model=adapted)), inputs=torch.ones(1, 4)))
    assert "first.lora" in change and "base_model" not in change and "another shape" not in change


def test_a_result_is_saved_and_opened(tmp_path):
    run = layerscope.profile(convnet(), images(), repeat=1)
    for name in ("run.lsrun", "run.csv", "run.html"):
        run.save(tmp_path / name)
    opened = layerscope.open(tmp_path / "run.lsrun")
    assert (opened.macs, opened.latency_ms, repr(opened)) == (2 * CONVNET_MACS, run.latency_ms, repr(run))
    assert (tmp_path / "run.csv").read_text().count("\n") == 1 + len(run.layers)
    assert "<h1>Sequential" in (tmp_path / "run.html").read_text()
    assert "macs" in dir(run) and not hasattr(run, "colour")


def test_a_cell_has_a_tree_a_chart_and_only_text_from_the_model():
    model = nn.Sequential(collections.OrderedDict({"<script>": convnet()}))
    cell = layerscope.profile(model, images(), repeat=0)._repr_html_()
    assert cell.count("<details") == cell.count("</details>") >= 3 and "<svg" in cell
    assert "&#60;script&#62;" in cell and "<script" not in cell
    assert "http" not in cell.replace('xmlns="http://www.w3.org/2000/svg"', "")


def test_record_is_its_own_result():
    model = nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with layerscope.record() as run:
        for _ in range(7):
            optimizer.zero_grad()
            model(torch.ones(2, 4)).sum().backward()
            optimizer.step()
    assert (run.task, run.steps) == ("training", 7) and os.path.exists(run.path)


def test_a_short_loop_has_its_leak():
    model, kept = nn.Linear(4, 1 << 12), []
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with layerscope.record() as run:
        for _ in range(10):
            result = model(torch.ones(64, 4))
            result.mean().backward()
            optimizer.step()
            kept.append(result.detach())
    assert "leaks 1.00 MiB a step" in run.findings[0]["text"] and kept[0].nbytes == 1 << 20


def test_the_package_imports_no_torch_and_documents_its_names():
    code = "import sys, layerscope; assert not {'torch', 'subprocess', 'json'} & set(sys.modules)"
    folder = os.path.dirname(os.path.dirname(layerscope.__file__))
    subprocess.run([sys.executable, "-S", "-c", code], check=True, env={"PYTHONPATH": folder})
    members = [getattr(layerscope.Result, name) for name in vars(layerscope.Result) if name[0] != "_"]
    assert all(each.__doc__ for each in [*members, *(getattr(layerscope, name) for name in layerscope.__all__)])


def test_without_the_programs_a_call_says_what_to_install(tmp_path):
    import shutil

    shutil.copytree(os.path.dirname(layerscope.__file__), tmp_path / "layerscope")
    command = [sys.executable, "-S", "-c", "import layerscope; layerscope.open('run.lsrun')"]
    said = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True).stderr
    assert 'pip install "layerscope[app]"' in said
