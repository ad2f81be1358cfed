"""The benchmark's group for `tune`: real models, and its code timed in plain PyTorch beside two simpler ways."""

import json
import runpy
import statistics
import sys
import time
import warnings
from pathlib import Path

from measuring import Comparison, run

# Each with a tolerance, and the gain that is aimed for.
MODELS = {
    "ResNet-50": ("microsoft/resnet-50", 0.01, 1.0),
    "BERT-base": ("google-bert/bert-base-uncased", 0.1, 1.5),
    "ViT-base": ("google/vit-base-patch16-224", 0.1, 1.5),
    "whisper-tiny's encoder": ("openai/whisper-tiny", 0.1, 1.5),
}


def load(name):
    import transformers

    if "whisper" in name:
        return transformers.WhisperModel.from_pretrained(name).encoder.eval()
    kind = transformers.AutoModelForMaskedLM if "bert" in name else transformers.AutoModelForImageClassification
    return kind.from_pretrained(name).eval()


def inputs_for(name):
    """Python's own English, which espeak-ng speaks for Whisper, or Matplotlib's sample photograph."""
    import subprocess

    import numpy as np
    import transformers
    from values import TEXT

    if "bert" in name:
        return {
            "input_ids": transformers.AutoTokenizer.from_pretrained(name)(
                TEXT, return_tensors="pt", truncation=True, max_length=128
            ).input_ids
        }
    if "whisper" in name:
        wave = subprocess.run(["espeak-ng", "--stdout", TEXT[:400]], capture_output=True, check=True).stdout
        sound = np.frombuffer(wave[44:], np.int16) / 32768
        sound = np.interp(np.arange(0, len(sound), 22050 / 16000), np.arange(len(sound)), sound)
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
        return {"input_features": extractor(sound, sampling_rate=16000, return_tensors="pt").input_features}
    from matplotlib import cbook
    from PIL import Image

    photograph = Image.open(cbook.get_sample_data("grace_hopper.jpg"))
    return dict(transformers.AutoImageProcessor.from_pretrained(name)(photograph, return_tensors="pt"))


def in_plain_pytorch(name, inputs_file, code):
    """The speed-up, the error and the share of the same top answers, for that code and for int8 at its defaults."""
    import torch

    inputs, threads = torch.load(inputs_file), torch.get_num_threads()
    models = {"plain": load(name), "int8": torch.ao.quantization.quantize_dynamic(load(name), {torch.nn.Linear})}
    models["code"] = runpy.run_path(code)["optimize"](load(name))
    own_threads, times, outputs = torch.get_num_threads(), {key: [] for key in models}, {}
    with torch.no_grad():
        for _ in range(14):
            for key, model in models.items():
                torch.set_num_threads(own_threads if key == "code" else threads)
                start = time.perf_counter()
                outputs[key] = model(**inputs)[0]
                times[key].append(time.perf_counter() - start)
    wanted = outputs["plain"]
    return {
        key: {
            "speedup": statistics.median(
                plain / own for plain, own in zip(times["plain"][2:], times[key][2:], strict=True)
            ),
            "error": float((outputs[key] - wanted).norm() / wanted.norm()),
            "agreement": float((outputs[key].argmax(-1) == wanted.argmax(-1)).float().mean()),
        }
        for key in ("code", "int8")
    }


def tuning(programs, folder, _rounds):
    from recording import python_with

    python, file, code = (
        python_with(folder, "matplotlib") or sys.executable,
        Path(folder, "x.pt"),
        Path(folder, "faster.py"),
    )
    for title, (name, tolerance, aim) in MODELS.items():
        _, local = run(python, "-B", __file__, name, file)
        options = ("--input", f"file:{file}", "--tolerance", tolerance, "--code", code, "--format", "json")
        seconds, report = run(programs / "layerscope-cli", "tune", f"{__file__}:load({local!r})", *options)
        best, (_, plain) = report["best"], run(python, "-B", __file__, local, file, code)
        singles = [
            each for each in report["trials"] if each["accepted"] and len(each["changes"]) == 1 and not each["keep"]
        ]
        single = max(singles, key=lambda each: each["speedup"], default={"changes": [], "speedup": 1})
        print(f"{title}: {best['changes']}, keeping {len(best['keep'])}, promises {best['speedup']:.2f}.")
        print(f"  The best single change is {single['changes']} at {single['speedup']:.2f}. Plain: {plain}", flush=True)
        yield Comparison(
            f"{title}: speed-up in plain PyTorch / promised",
            "",
            [plain["code"]["speedup"]],
            [best["speedup"]],
            0.85,
            1.15,
        )
        yield Comparison(f"{title}: error / tolerance", "%", [100 * plain["code"]["error"]], [100 * tolerance], 0, 1)
        yield Comparison(f"{title}: aim / speed-up", "", [aim], [plain["code"]["speedup"]], 0, 1)
        yield Comparison(f"{title}: time / --seconds", "s", [seconds], [120], 0, 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 3:
        print(json.dumps(in_plain_pytorch(*sys.argv[1:])))
    else:
        import torch
        from huggingface_hub import snapshot_download

        here = snapshot_download(sys.argv[1], allow_patterns=["*.json", "vocab.txt", "model.safetensors"])
        torch.save(inputs_for(here), sys.argv[2])
        print(json.dumps(here))
