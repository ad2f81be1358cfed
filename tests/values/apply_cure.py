"""Prints the error of a report's cure in plain PyTorch: apply_cure.py REPORT.json MODEL DTYPE|autocast|int8"""

import json
import sys
import warnings
from pathlib import Path

import models
import torch
from make_files import batch, error_of

warnings.simplefilter("ignore")
build, way, x, names = getattr(models, sys.argv[2]), sys.argv[3], batch(), {}
exec(json.loads(Path(sys.argv[1]).read_text())["code"], names)
with torch.no_grad():
    wanted, cured = build().eval()(x), names["convert"](build().eval())
    with torch.autocast("cpu", torch.float16, enabled=way == "autocast"):
        print(error_of(cured(x.to(getattr(torch, way, torch.float32)) if "float" in way else x), wanted))
