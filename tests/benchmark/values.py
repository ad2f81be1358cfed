"""The benchmark's groups for `verify`: known faults beside its peers, healthy models, and how its cost grows."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from pydoc_data.topics import topics

from measuring import Comparison
from recording import python_with

HERE = Path(__file__).parent
REAL, SMALL = HERE / "value_cases.py", HERE.parent / "values/models.py"
# Plain English that comes with Python.
TEXT = " ".join(" ".join(topics[key] for key in ("objects", "execmodel", "exceptions", "naming", "types")).split())
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLOAT16, BFLOAT16 = ["--dtype", "float16"], ["--dtype", "bfloat16"]


@dataclass
class Case:
    name: str
    code: str
    model: str
    options: list
    # The first culprit must be one of these. A healthy model has none.
    culprits: tuple = ()
    tokens: int = 48
    is_timed: bool = False


CASES = [
    Case("flan-t5-small", f"{REAL}:as_shipped", "google/flan-t5-small", FLOAT16,
         tuple(f"encoder.block.{block}.layer.1.DenseReluDense.wo" for block in (6, 7)), is_timed=True),
    Case("RMS norm", f"{REAL}:rms_norm", SMOL, FLOAT16, ("model.layers.3.input_layernorm",), is_timed=True),
    Case("written-out norm", f"{REAL}:written_out_layer_norm", "openai-community/gpt2", FLOAT16, ("h.2.ln_1",),
         is_timed=True),
    Case("rotary positions", f"{REAL}:rounded_positions", SMOL, BFLOAT16, ("rotary_emb",), tokens=1024),
    Case("dynamic int8", f"{REAL}:as_shipped", SMOL, ["--quantize", "int8"],
         tuple(f"model.layers.{block}.mlp.down_proj" for block in (28, 29, 2, 11))),
    Case("normalize", f"{SMALL}:zero_row", "", FLOAT16, ("2",)),
    Case("fused encoder", f"{SMALL}:Biased", "", [], ("encoder",)),
    Case("compiled bfloat16", f"{REAL}:Gate", "", [*BFLOAT16, "--compile"]),
    Case("t5-small", f"{REAL}:as_shipped", "google-t5/t5-small", FLOAT16, is_timed=True),
    Case("distilgpt2", f"{REAL}:as_shipped", "distilbert/distilgpt2", FLOAT16, is_timed=True),
]  # fmt: skip


def downloaded(name):
    from huggingface_hub import snapshot_download

    return snapshot_download(name, allow_patterns=["config.json", "model.safetensors", "tokenizer*.json"])


def inputs_of(case, folder):
    import tokenizers
    import torch

    if not folder:
        x = torch.randn(12, 128 if "Gate" in case.code else 8, generator=torch.Generator().manual_seed(1))
        return {"input" if "zero_row" in case.code else "x": x * (torch.arange(12) != 1)[:, None]}
    encode = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json").encode
    if "t5" not in case.model:
        return {"input_ids": torch.tensor([encode(TEXT).ids[: case.tokens]])}
    asked = "summarize: The committee met on Tuesday to discuss the new bridge, which will cost 40 million dollars "
    asked += "and open in May."
    answer = [0, *encode("A new bridge opens in May.").ids]
    return {"input_ids": torch.tensor([encode(asked).ids]), "decoder_input_ids": torch.tensor([answer])}


def verify(programs, folder, *arguments):
    """The report, the seconds from the end of loading to the verdict and any first culprit, and the peak memory."""
    log = Path(folder, "layerscope/diagnostics.log")
    log.unlink(missing_ok=True)
    command = ["/usr/bin/time", "-f", "%M", programs / "layerscope-cli", "verify", *arguments, "--format", "json"]
    done = subprocess.run(
        list(map(str, command)), env={**os.environ, "XDG_DATA_HOME": folder}, capture_output=True, text=True
    )
    assert done.returncode in (0, 3), done.stderr
    report = json.loads(done.stdout)
    passes = [line for line in log.read_text().splitlines() if "] Values: " in line]
    answered = (
        next((line for line in passes if "with 0 culprits" not in line), passes[-1])
        if report["culprits"]
        else passes[1]
    )
    start, end = (datetime.fromisoformat(line.split()[0]) for line in (passes[0], answered))
    return {**report, "seconds": (end - start).total_seconds(), "megabytes": int(done.stderr.split()[-1]) / 1024}


def ask_peer(python, peer, case, model, file):
    dtype = case.options[1] if case.options[:1] == ["--dtype"] else "float32"
    if "--quantize" in case.options or "--compile" in case.options:
        return {"blamed": "(cannot be asked)"}
    command = [python, "-B", HERE / "value_peers.py", peer, case.code, model, file, dtype]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=150)
    except subprocess.TimeoutExpired:
        return {"blamed": "(no answer in 150 s)"}
    return json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {"blamed": "(failed)"}


def faults(programs, folder):
    import torch

    python, file = python_with(folder, "torchlens"), Path(folder, "inputs.pt")
    for case in CASES:
        model = case.model and downloaded(case.model)
        torch.save(inputs_of(case, model), file)
        code = f"{case.code}({model!r})" if model else case.code
        ours = verify(programs, folder, code, "--input", f"file:{file}", *case.options)
        peers = {peer: ask_peer(python, peer, case, model, file) for peer in ("transformers", "TorchLens")}
        blamed = [each["path"] for each in ours["culprits"]]
        print(f"{case.name}: error {ours['output_error']}, blames {blamed[:5]} in {ours['passes']} passes, keeps "
              f"{len(ours['keep'])} for {ours['error_with_keep']}; {peers}", flush=True)  # fmt: skip
        is_right = bool(blamed) and blamed[0] in case.culprits if case.culprits else ours["verdict"] == "same"
        yield Comparison(f"{case.name}: answered rightly", "", [float(is_right)], [1], 1, 1)
        if case.name == "flan-t5-small":
            yield Comparison("flan-t5-small: layers kept / 3", "", [len(ours["keep"])], [3], 0, 1)
            yield Comparison("flan-t5-small: error with them, in 1e-3", "", [1e3 * ours["error_with_keep"]], [1], 0, 1)
        if case.is_timed and "seconds" in peers["TorchLens"]:
            times = [ours["seconds"]], [peers["TorchLens"]["seconds"]]
            yield Comparison(f"{case.name}: first answer / TorchLens", "s", *times, 0, 1 / 3)


def growth(programs, folder):
    """The outputs of 400 blocks would take 1.6 GB at this batch."""
    small, large = (
        verify(programs, folder, f"{SMALL}:absorbed({depth})", "--input", "8192x8", *FLOAT16) for depth in (40, 400)
    )
    yield Comparison("verify: passes at 400 / 40 blocks", "", [large["passes"]], [small["passes"]], 0, 2)
    yield Comparison("verify: memory at 400 / 40 blocks", "MiB", [large["megabytes"]], [small["megabytes"]], 0, 1.2)
    yield Comparison("verify: first answer at 400 / 40 blocks", "s", [large["seconds"]], [small["seconds"]], 0, 12)


def values(programs, folder, _rounds):
    yield from faults(programs, folder)
    yield from growth(programs, folder)


def healthy(programs, folder, _rounds):
    """The 13 architectures at full size, with random weights. None may raise an alarm."""
    python = python_with(folder, "ultralytics") or sys.executable
    models = Path(folder, "healthy")
    models.mkdir()
    subprocess.run([python, "-B", HERE / "healthy_models.py", models], check=True, capture_output=True)
    for file in sorted(models.glob("*.pt2")):
        for dtype in ("float16", "bfloat16"):
            report = verify(programs, folder, file, "--dtype", dtype)
            share = [100 * report["output_error"]], [100 * report["tolerance"]]
            yield Comparison(f"{file.stem} in {dtype}: error / tolerance", "%", *share, 0, 1)
