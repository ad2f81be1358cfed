"""The well-known architectures, and models of transformers, as live modules."""

import os
import sys

import pytest
import torch
from live_models import counted_macs, state_of

import layerscope

transformers = pytest.importorskip("transformers")
sys.path.append(os.path.join(os.path.dirname(__file__), "../fixtures"))
import well_known  # noqa: E402


@pytest.mark.parametrize("name", well_known.SMALL)
def test_counts_are_those_of_pytorch(name):
    model, inputs = well_known.SMALL[name]()
    run = layerscope.profile(model, inputs, repeat=0)
    assert run.params == sum(each.numel() for each in model.parameters())
    assert run.macs == counted_macs(model.eval(), *inputs)


def test_a_language_model_is_forecast_as_its_config_is(tmp_path):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_hidden_layers": 3}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=512, **sizes))
    model.config.architectures = ["LlamaForCausalLM"]
    model.config.save_pretrained(tmp_path)
    tokens = torch.ones(2, 16, dtype=torch.long)
    encoded = transformers.BatchEncoding({"input_ids": tokens, "attention_mask": torch.ones_like(tokens)})
    before = state_of(model), model.config.to_dict(), dict(vars(transformers.masking_utils))
    options = {"gpu": "A100 80GB", "batch": 8, "tokens": 1024, "lora": 8}
    live = layerscope.forecast(model, encoded, **options)
    assert live.peak_allocated_bytes == layerscope.forecast(tmp_path / "config.json", **options).peak_allocated_bytes
    assert (state_of(model), model.config.to_dict(), vars(transformers.masking_utils)) == before
