"""Writes a quick sample of the measurements, for test_constants.cpp: sample.py BUILD_DIR FILE

It has all the single operators of the fit, which need no export, and a few whole models.
"""

import sys
from pathlib import Path

from fit import write_measurements

# Between them they have plain, grouped and depthwise convolutions, both kinds of norm, and attention.
INFERRED = ("resnet50", "resnext50_32x4d", "mobilenetv2_100", "convnext_nano", "vit_small_patch16_224")
TRAINED = ("resnet50", "vit_small_patch16_224")

images = {"inference": {(name, 224) for name in INFERRED}, "training": {(name, 224) for name in TRAINED}}
write_measurements(Path(sys.argv[1]), Path(sys.argv[2]), images, {"gpt2_large"})
