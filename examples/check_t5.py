"""Checks the fix that `verify` found for ./flan-t5-small on other texts: check_t5.py REPORT.json"""

import copy
import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

TEXTS = ["Is the sky blue?", "translate English to German: The train leaves at noon.", "Name three rivers in Europe."]

fix = {}
exec(json.loads(Path(sys.argv[1]).read_text())["code"], fix)
print(f"Layers kept in float32: {len(fix['KEEP'])}")

model = AutoModelForSeq2SeqLM.from_pretrained("flan-t5-small", dtype=torch.float32).eval()
tokenizer = AutoTokenizer.from_pretrained("flan-t5-small")


@torch.no_grad()
def logits_of(model):
    inputs = [tokenizer(text, return_tensors="pt").input_ids for text in TEXTS]
    return [model(tokens, decoder_input_ids=tokens).logits for tokens in inputs]


wanted = logits_of(model)
for name, candidate in {"half()": copy.deepcopy(model).half(), "convert()": fix["convert"](model)}.items():
    pairs = zip(logits_of(candidate), wanted, strict=True)
    error = torch.stack([(got - right).norm() / right.norm() for got, right in pairs]).max()
    print(f"Error after {name}: {error:.4f}")
raise SystemExit(0 if error <= 0.01 else "That is beyond the tolerance of 0.01.")
