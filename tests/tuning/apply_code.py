"""Applies written code in plain PyTorch, and prints what each did: apply_code.py FOLDER

Each file there is called FORM-NAME.py, where the form is module, export or script.
"""

import io
import json
import runpy
import sys
import warnings
from pathlib import Path

import models
import torch


def model_as(form, x):
    model = getattr(models, form if form == "Planted" else "Mixed")().eval()
    if form == "export":
        saved = io.BytesIO()
        torch.export.save(torch.export.export(model, (x,)), saved)
        saved.seek(0)
        return torch.export.load(saved).module()
    return torch.jit.trace(model, x) if form == "script" else model


def main(folder):
    x, said = torch.randn(2, 3, 8, 8, generator=torch.Generator().manual_seed(1)), {}
    for file in sorted(folder.glob("*-*.py")):
        model = model_as(file.stem.partition("-")[0], x)
        wanted = model(x)
        changed = runpy.run_path(str(file))["optimize"](model)
        with torch.profiler.profile(record_shapes=True) as profile:
            got = changed(x)
        operators = {
            f"{each.name} {' '.join(getattr(each, 'input_dtypes', [])[:1])}".strip() for each in profile.events()
        }
        error = float((got - wanted).norm() / wanted.norm())
        said[file.stem] = {"error": error, "dtype": str(got.dtype), "operators": " ".join(sorted(operators))}
    print(json.dumps(said))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with torch.no_grad():
        main(Path(sys.argv[1]))
