"""Saves in every usual way in each step, in the current folder. It starts a child, and has exit handlers."""

import atexit
import io
import os
import shutil
import subprocess
from pathlib import Path

import safetensors.torch
import torch

atexit.register(Path("exit handler").touch)
Path("child").write_text(str(subprocess.Popen(["sleep", "600"], start_new_session=True).pid))
Path("tracker").write_text(os.environ.get("WANDB_MODE", ""))
model = torch.nn.Linear(8, 8).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
try:
    for step in range(1000):
        Path("step").write_text(str(step))
        state, buffer = model.state_dict(), io.BytesIO()
        with open("opened.pt", "wb") as file:
            torch.save(state, file)
        torch.save(state, "best.pt")
        torch.save(state, f"new {step}")
        model.load_state_dict(torch.load(f"new {step}"))
        torch.save(state, "draft")
        os.replace("draft", "renamed.ckpt")
        torch.save(state, buffer)
        Path("buffered.pth").write_bytes(buffer.getvalue())
        safetensors.torch.save_file(state, "model.safetensors")
        shutil.rmtree("checkpoint-1", ignore_errors=True)
        os.chmod("best.pt", 0o600)
        os.remove("best.pt")
        os.makedirs("checkpoint-2", exist_ok=True)
        for name in ("checkpoint-1/config.json", "checkpoint-2/config.json", "results.csv"):
            Path(name).write_text("made up")
            assert Path(name).read_text() == "made up"
        model(torch.randn(4, 8, device="cuda")).sum().backward()
        optimizer.step()
finally:
    Path("finally").touch()
