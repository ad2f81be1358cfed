"""Joins the fixes that `verify` found for ./flan-t5-small, and checks them on a new text: check_t5.py REPORT.json..."""

import copy
import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

reports, fix = [json.loads(Path(name).read_text()) for name in sys.argv[1:]], {}
exec(reports[0]["code"], fix)
# Each fix is the smallest for its own input. On another, any layer that has overflowed may do harm.
fix["KEEP"] = {path for report in reports for path in report["keep"] + [each["path"] for each in report["culprits"]]}
print(f"Layers kept in float32: {len(fix['KEEP'])}")

model = AutoModelForSeq2SeqLM.from_pretrained("flan-t5-small", dtype=torch.float32).eval()
text = "translate English to German: The train leaves at noon."
tokens = AutoTokenizer.from_pretrained("flan-t5-small")(text, return_tensors="pt").input_ids

with torch.no_grad():
    wanted = model(tokens, decoder_input_ids=tokens).logits
    for name, candidate in {"half()": copy.deepcopy(model).half(), "convert()": fix["convert"](model)}.items():
        error = (candidate(tokens, decoder_input_ids=tokens).logits - wanted).norm() / wanted.norm()
        print(f"Error after {name}: {error:.4f}")
raise SystemExit(0 if error <= 0.01 else "That is beyond the tolerance of 0.01.")
