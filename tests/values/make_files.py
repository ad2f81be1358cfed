"""Writes graphs of models.py, their input, and the errors that plain PyTorch gives: make_files.py OUT_DIR"""

import json
import sys
import warnings
from pathlib import Path

import models
import torch


def error_of(got, wanted):
    return float((got.double() - wanted.double()).norm() / wanted.double().norm())


def batch():
    x = torch.randn(12, 8, generator=torch.Generator().manual_seed(1))
    x[1] = 0
    return x


def write_text_model(folder):
    """A tiny T5, and a tokenizer of whole words."""
    import tokenizers
    import transformers

    words = ["<pad>", "<unk>", "the", "bridge", "opens", "in", "may", ";"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({it: at for at, it in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    config = transformers.T5Config(vocab_size=len(words), d_model=16, d_kv=8, d_ff=32, num_layers=2, num_heads=2)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


def main(out):
    x, errors = batch(), {}
    torch.save(x, out / "x.pt")
    for name in ("healthy", "absorbed", "too_large", "Stack", "other_weights", "other_code", "tanh_net", "Noisy"):
        model = getattr(models, name)().eval()
        torch.export.save(torch.export.export(model, (x,)), out / f"{name}.pt2")
        torch.jit.trace(model, x, check_trace=False).save(out / f"{name}.script.pt")
        with torch.no_grad():
            wanted = model(x)
            errors[name] = {"from_stack": error_of(wanted, models.Stack()(x)) if wanted.shape[1] == 5 else None}
            error = error_of(model.half()(x.half()), wanted)
        errors[name]["float16"] = error if error == error else None
    model, half = models.healthy(), models.healthy().half()
    with torch.no_grad():
        given = model.blocks[0].norm(model.stem(x))
        wanted = model.blocks[0].up(given)
        errors["blocks.0.up"] = {
            "error": error_of(half.blocks[0].up(half.blocks[0].norm(half.stem(x.half()))), wanted),
            "own_error": error_of(half.blocks[0].up(given.half()), wanted),
            "max_abs": float(wanted.abs().max()),
        }
    (out / "errors.json").write_text(json.dumps(errors))
    if len(sys.argv) < 3:
        write_text_model(out / "t5")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
