"""The benchmark's group for language models: errors against published peaks and vLLM's reports, and speed."""

import csv
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from measuring import Comparison, peak_megabytes, run

GIB = 2**30
BUILD_ON_META = """
import sys, torch, transformers
with torch.device("meta"):
    transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(sys.argv[1]))
print(0)
"""
LLAMA = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "dtype": "bfloat16", "vocab_size": 128256}
LLAMA.update(num_key_value_heads=8, max_position_embeddings=131072)
SIZES = {
    "8B": {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "num_attention_heads": 32},
    "405B": {"hidden_size": 16384, "intermediate_size": 53248, "num_hidden_layers": 126, "num_attention_heads": 128},
}
# Names in the tables, and the model whose sizes each has.
SAME_SIZES = {"Llama-3.1-8B": "meta-llama/Llama-3.1-8B-Instruct", "Qwen2.5-7B": "Qwen/Qwen2.5-7B-Instruct"}


def gemma3(hidden, inner, layers, heads, key_heads, head_size):
    text = {"hidden_size": hidden, "intermediate_size": inner, "num_hidden_layers": layers, "head_dim": head_size}
    text.update(num_attention_heads=heads, num_key_value_heads=key_heads, sliding_window=1024, vocab_size=262208)
    text.update(max_position_embeddings=131072, rope_scaling={"rope_type": "linear", "factor": 8.0})
    vision = {"hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27, "num_attention_heads": 16}
    vision.update(image_size=896, patch_size=14, vision_use_head=False)
    names = {"model_type": "gemma3", "architectures": ["Gemma3ForConditionalGeneration"]}
    return {**names, "text_config": text, "vision_config": vision}


# Served models that the reference has no configs for. What is not given is transformers' default.
OWN_CONFIGS = {
    "google/gemma-3-4b-it": gemma3(2560, 10240, 34, 8, 4, 256),
    "google/gemma-3-12b-it": gemma3(3840, 15360, 48, 16, 8, 256),
    "google/gemma-3-27b-it": gemma3(5376, 21504, 62, 32, 16, 128),
    "meta-llama/Llama-4-Scout-17B-16E-Instruct": {
        "model_type": "llama4",
        "architectures": ["Llama4ForConditionalGeneration"],
        "text_config": {"max_position_embeddings": 10485760},
        "vision_config": {"hidden_size": 1408, "image_size": 336, "vision_output_dim": 4096},
    },
    "openai/gpt-oss-20b": {
        "model_type": "gpt_oss",
        "num_hidden_layers": 24,
        "num_local_experts": 32,
        "quantization_config": {"quant_method": "mxfp4"},
    },
}


def write_config(folder, name, config):
    (path := Path(folder, name.replace("/", "-"), "config.json")).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return path


def config_for(name, configs):
    """None if the reference has no sizes for it."""
    name = next((same for part, same in SAME_SIZES.items() if part in name), name.split(",")[0])
    return next((path for key, path in configs.items() if key.endswith(name)), None)


def training_flags(row):
    """What the row says of itself. Its AdamW is taken as PyTorch's default, but for the loop of January 2022."""
    config, is_old = row["config"], "January 2022" in row["caveat"]
    flags = ["--batch", config["batch_size"], "--tokens", config.get("seq_len") or config["max_seq_length"]]
    flags += ["--dtype", "float32" if config.get("dtype") == "fp32" else "bfloat16"]
    flags += ["--accumulate", config.get("accumulation", 1), "--amp", config.get("amp") or "off"]
    # That loop updated one parameter at a time, and so had no large temporary, like the fused kernel.
    flags += ["--optimizer", "adamw8bit" if "8bit" in str(config) else "adamwfused" if is_old else "adamw"]
    flags += ["--attention", "eager"] * is_old + ["--recompute"] * bool(config["activation_checkpointing"])
    flags += ["--quantize", "nf4"] * (config.get("method") == "qlora")
    if lora := config.get("lora"):
        flags += ["--lora", lora["r"], "--lora-targets", ",".join(lora.get("targets") or lora["target_modules"])]
        flags += ["--lora-dropout", lora.get("dropout") or lora.get("lora_dropout", 0)]
        flags += ["--lora-dtype", "float32" if config.get("autocast_adapter_dtype") else "bfloat16"]
    if "sharding" in config:
        flags += ["--gpus", config["gpu"].split()[0], "--shard", "fsdp"]
    return flags


def training_error(cli, configs, row):
    file = config_for(row["config"].get("model") or row["config"]["model_id"], configs)
    report = run(*cli, file, *training_flags(row))[1]
    measured = row["value"] * {"bytes": 1, "MiB": 2**20, "GiB": GIB}[row["unit"]]
    measured -= 1343 * 2**20 * ("NVML" in row["metric"])  # the context, as the row gives it
    ours = report["peak_allocated_bytes" if row["metric"] == "peak active" else "peak_reserved_bytes"]
    print(f"  {row['id']:<52}{row['grade']}{measured / GIB:8.2f}{ours / GIB:8.2f} GiB{ours / measured - 1:+8.1%}")
    return 100 * abs(ours / measured - 1)


def serving_errors(cli, configs, row):
    """In weights, in the cache's bytes for a token, and in its tokens."""
    flags = ["--serve", "--gpu", "H100", "--gpus", row["tp"], "--tokens", row["max_model_len"]]
    flags += ["--dtype", row["dtype"].removeprefix("torch."), "--kv-dtype", row["kv_cache_dtype"]]
    flags += ["--memory-fraction", row["gpu_memory_utilization"]]
    if row["quantization"] not in ("None", "mxfp4"):
        flags += ["--quantize", "int4" if "w4" in row["model"] else "int8" if "w8" in row["model"] else "fp8"]
    report = run(*cli, config_for(row["model"], configs), *flags)[1]
    tokens = int(row["kv_cache_tokens"])
    measured = [float(row["weight_memory_gib"]) * GIB, float(row["kv_cache_memory_gib"]) * GIB / tokens, tokens]
    errors = [
        report[key] / it - 1
        for key, it in zip(("loaded_bytes", "kv_bytes_per_token", "kv_tokens"), measured, strict=True)
    ]
    print(f"  {row['model']:<56}{row['tp']} GPUs", *(f"{error:+7.2%}" for error in errors))
    return [100 * abs(error) for error in errors]


def accuracy(cli, folder, reference):
    named = json.loads((reference / "configs.json").read_text())
    configs = {name: write_config(folder, name, config) for name, config in named.items()}
    trained = json.loads((reference / "fine_tuning.json").read_text())
    served = csv.DictReader((reference / "serving_h100.csv").read_text().splitlines())

    served = [it for it in served if it["pp"] == "1" and config_for(it["model"], configs)]
    with ThreadPoolExecutor(2) as pool:
        errors = list(pool.map(lambda row: training_error(cli, configs, row), trained))
        of_serving = list(pool.map(lambda row: serving_errors(cli, configs, row), served))
    for grade, targets in {"A": (8, 15), "B": (None, None)}.items():
        own = [error for error, row in zip(errors, trained, strict=True) if row["grade"] == grade]
        for name, value, most in zip(("median", "worst"), (median(own), max(own)), targets, strict=True):
            yield Comparison(
                f"fine-tuning, grade {grade}: {name} error", "%", [value], [most or 1], 0, 1 if most else float("inf")
            )
    for several in (False, True):
        own = [each for each, row in zip(of_serving, served, strict=True) if (row["tp"] != "1") == several]
        for place, (name, most) in enumerate({"weights": 1, "bytes a token": 0.5, "tokens": 5}.items()):
            what = f"serving on {'several GPUs' if several else 'one GPU'}: worst error in {name}"
            yield Comparison(what, "%", [max(each[place] for each in own)], [most], 0, float("inf") if several else 1)
    yield from newer_models(cli, folder, reference)


def newer_models(cli, folder, reference):
    """Only their weights have a target, since vLLM adds layers to the cache of Gemma 3."""
    configs = {name: write_config(folder, name, config) for name, config in OWN_CONFIGS.items()}
    rows = csv.DictReader((reference / "serving_h100.csv").read_text().splitlines())
    worst = max(serving_errors(cli, configs, row)[0] for row in rows if row["model"] in configs)
    yield Comparison("serving Gemma 3, Llama 4 and gpt-oss: worst error in weights", "%", [worst], [2], 0, 1)


def speed(cli, folder, rounds):
    for size, sizes in SIZES.items():
        config = write_config(folder, size, {**LLAMA, **sizes})
        first = Comparison(f"Llama {size}: first answer / building it on meta", "s", [], [], 0, 2)
        for _ in range(min(rounds, 3)):
            first.peers.append(run(sys.executable, "-c", BUILD_ON_META, config.parent)[0])
            with tempfile.TemporaryDirectory() as cache:
                first.ours.append(run("env", f"XDG_CACHE_HOME={cache}", *cli, config, "--tokens", 2048)[0])
        yield first
        megabytes = peak_megabytes(*cli, config, "--tokens", 2048)
        yield Comparison(f"Llama {size}: peak memory / 1.5 GB", "MiB", [megabytes], [1.5e9 / 2**20], 0, 1)
    changed = (*cli, Path(folder, "8B"), "--lora", 16, "--recompute", "--tokens")
    short, long = ([run(*changed, tokens)[0] for _ in range(rounds)] for tokens in (512, 65536))
    yield Comparison("Llama 8B: other options / 2 s", "s", short, [2] * rounds, 0, 1)
    yield Comparison("Llama 8B: 65,536 tokens / 512 tokens", "s", long, short, 0, 1.1)


def language(programs, folder, rounds):
    cli = (programs / "layerscope-cli", "forecast", "--format", "json", "--python", sys.executable)
    yield from speed(cli, folder, rounds)
    if reference := os.environ.get("LAYERSCOPE_REFERENCE_DIR"):
        yield from accuracy(cli, folder, Path(reference, "llm"))
    else:
        print("The errors of forecasts need LAYERSCOPE_REFERENCE_DIR.")
