"""Writes tiny language models, with what PyTorch, transformers and peft say of them: make_files.py OUT_DIR

peft is installed into that folder, since nothing else needs it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from quantized_folders import write_quantized
from target_files import write_target_files
from torch.distributed.fsdp import fully_shard
from torch.profiler import ProfilerActivity, profile
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

SIZES = {"hidden_size": 128, "intermediate_size": 384, "num_hidden_layers": 6, "vocab_size": 1000}
SIZES.update(num_attention_heads=4, num_key_value_heads=2, max_position_embeddings=8192)
BATCH, TOKENS = 4, 128
OWN_CODE = """import torch
from torch.utils.checkpoint import checkpoint

class Net(torch.nn.Module):
    def __init__(self, recomputes):
        super().__init__()
        self.recomputes = recomputes
        self.embedding = torch.nn.Embedding(100, 64)
        block = lambda: torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.GELU(), torch.nn.Linear(512, 64))
        self.blocks = torch.nn.ModuleList(block() for _ in range(8))
        self.head = torch.nn.Linear(64, 100)

    def forward(self, ids):
        x = self.embedding(ids)
        for block in self.blocks:
            x = x + (checkpoint(block, x, use_reentrant=False) if self.recomputes else block(x))
        return self.head(x)
"""
REPEATS = """import torch

class Attention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(128, (8 + 2 + 2) * 16)
        self.norm = torch.nn.LayerNorm(16)

    def forward(self, x, turn):
        query, key, value = self.project(x).unflatten(2, (12, 16)).transpose(1, 2).split([8, 2, 2], 1)
        key, value = (each[:, :, None].expand(-1, -1, 4, -1, -1).flatten(1, 2) for each in (key, value))
        key = self.norm(key)
        key = key * turn.cos() + torch.cat([-key[..., 8:], key[..., :8]], -1) * turn.sin()
        mixed = torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return x + mixed.transpose(1, 2).flatten(2)

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = torch.nn.Embedding(100, 128), torch.nn.Linear(128, 100)
        self.blocks = torch.nn.ModuleList([Attention(), Attention()])

    def forward(self, ids):
        x = self.embedding(ids)
        turn = torch.arange(ids.shape[1], device=ids.device)[:, None] * x.new_ones(16)
        for block in self.blocks:
            x = block(x, turn)
        return self.head(x)
"""


def llama():
    """Its attention is eager, since a GPU has no fused kernel for grouped heads in float32, where a CPU has one."""
    config = transformers.LlamaConfig(**SIZES, use_cache=False, attn_implementation="eager")
    return transformers.LlamaForCausalLM(config).train()


def local(tensor):
    return getattr(tensor, "_local_tensor", tensor)


def train(model, loss_of=lambda model, ids: model(ids, labels=ids)):
    """The peak of live tensors in two steps of AdamW, by the profiler, and the sizes of what it keeps."""
    ids = torch.ones(BATCH, TOKENS, dtype=torch.long)
    trained = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(trained, foreach=True)  # as on a GPU
    weights = sum(local(each).nbytes for each in [*model.parameters(), *model.buffers()])
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        for _ in range(2):
            optimizer.zero_grad()
            output = loss_of(model, ids)
            output[0].backward()
            optimizer.step()
            del output
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() == "[memory]"]
    total = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        total += event.nbytes()
        peak = max(peak, total)
    state = [value for each in optimizer.state.values() for key, value in each.items() if key != "step"]
    return {
        "peak_bytes": weights + peak,
        "weight_bytes": weights,
        "optimizer_bytes": sum(local(each).nbytes for each in state),
        "trainable_params": sum(each.numel() for each in trained),
    }


def train_sharded(rank, store, out):
    torch.distributed.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    model = llama()
    for part in [*model.model.layers, model]:
        fully_shard(part)
    (out / f"rank{rank}.json").write_text(json.dumps(train(model)))
    torch.distributed.destroy_process_group()


def with_lora(out):
    if not (out / "packages/peft").exists():
        install = ["install", "--quiet", "--no-deps", "--target", out / "packages", "peft", "accelerate", "psutil"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    sys.path.append(str(out / "packages"))
    import peft

    model = peft.get_peft_model(llama(), peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj", "down_proj"]))
    model.peft_config["default"].base_model_name_or_path = "nobody/tiny"
    model.save_pretrained(out / "adapter", save_embedding_layers=False)
    return train(model)


def own_code(out):
    (out / "net.py").write_text(OWN_CODE)
    exec(OWN_CODE, code := {})
    model = code["Net"](recomputes=False)
    torch.jit.trace(model, torch.ones(BATCH, TOKENS, dtype=torch.long)).save(out / "net.script.pt")
    model.recomputes = True
    return train(model, lambda model, ids: [torch.nn.functional.cross_entropy(model(ids).flatten(0, 1), ids.flatten())])


def counts(model, folder):
    """Of one sequence, with every block and expert really run. The counter knows only unfused attention."""
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    model.config._attn_implementation = model.config._experts_implementation = "eager"
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        output = model.eval()(torch.randint(0, 1000, (1, TOKENS)), use_cache=True)
    cache = next(each for each in output.values() if isinstance(each, transformers.Cache))
    return {
        "params": sum(each.numel() for each in model.parameters()),
        "macs": counter.get_total_flops() // 2,
        "kv_bytes_per_token": sum(each.keys[0, :, 0].nbytes + each.values[0, :, 0].nbytes for each in cache.layers),
    }


def hybrid_cache(config, folder):
    """What transformers keeps after generating from one sequence."""
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    config.architectures = [type(model).__name__]
    config.save_pretrained(folder)
    with torch.no_grad():
        layers = model(torch.ones(1, 20, dtype=torch.long), use_cache=True).past_key_values.layers

    def held(*names):
        values = [getattr(layer, name, None) for layer in layers for name in names]
        return sum(each.nbytes for each in tree_leaves(values) if each is not None)

    return {"kv_bytes_per_token": held("keys", "values") // 20, "state_bytes": held("conv_states", "recurrent_states")}


def write_other_caches(out):
    (out / "repeats.py").write_text(REPEATS)
    falcon = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 8, "num_kv_heads": 2}
    transformers.FalconConfig(**falcon, new_decoder_architecture=True).save_pretrained(out / "falcon")
    vision = {"model_type": "clip_vision_model", "hidden_size": 48, "num_hidden_layers": 2}
    llava = {"model_type": "llava", "architectures": ["LlavaForConditionalGeneration"], "vision_config": vision}
    llava["text_config"] = {"model_type": "llama", **SIZES, "torch_dtype": "bfloat16"}
    (out / "llava").mkdir(exist_ok=True)
    (out / "llava/config.json").write_text(json.dumps(llava))
    sizes = {**SIZES, "num_hidden_layers": 2, "max_position_embeddings": 256, "head_dim": 32}
    linear = transformers.Qwen3NextConfig(
        **sizes, layer_types=["linear_attention", "full_attention"], mlp_only_layers=[0, 1], linear_num_value_heads=16
    )
    mamba = transformers.FalconH1Config(**sizes, mamba_d_ssm=256, mamba_n_heads=4, mamba_chunk_size=128)
    return {
        "linear_attention": hybrid_cache(linear, out / "linear_attention"),
        "mamba": hybrid_cache(mamba, out / "mamba"),
    }


def main():
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    llama().save_pretrained(out / "with_weights")
    transformers.T5Config(d_model=32, d_kv=8, d_ff=64, num_layers=4, vocab_size=100).save_pretrained(out / "t5")
    write_target_files(out)
    checkpointed = llama()
    checkpointed.gradient_checkpointing_enable()
    mixtral = transformers.MixtralConfig(**SIZES, num_local_experts=8, num_experts_per_tok=2)
    gemma = transformers.Gemma2Config(**SIZES, head_dim=48, sliding_window=256)
    figures = {
        "plain": train(llama()),
        "recompute": train(checkpointed),
        "lora": with_lora(out),
        "own code": own_code(out),
        "llama": counts(llama(), out / "llama"),
        "mixtral": counts(transformers.MixtralForCausalLM(mixtral), out / "mixtral"),
        "gemma": counts(transformers.Gemma2ForCausalLM(gemma), out / "gemma"),
        "quantized": write_quantized(llama().half(), out),
        **write_other_caches(out),
    }
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train_sharded, (Path(folder, "store"), out), nprocs=2)
    figures["fsdp"] = json.loads((out / "rank0.json").read_text())
    (out / "expected.json").write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
