"""The cases of tests/gpu/check. Each has a request for the worker, and what plain PyTorch says of the same work.

To add some, write a generator like these and name it in ALL_CASES. A new key of "expected" needs a check in replay.cpp.
"""

import gc
import statistics
import time

import forecast_files
import torch
from architectures import architectures
from make_fixtures import observe, write_graphs
from resnets import resnet18
from torch import nn
from torch.nn import functional
from training_files import peak_of_two_adam_steps

MIB = 1 << 20


def case(name, file, task, expected, in_python_too=True, **settings):
    request = {"file": str(file), "settings": {"task": task, **settings}}
    return {"name": name, "request": request, "expected": expected, "in_python_too": in_python_too}


def wait_for(device):
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def empty_the_card():
    gc.collect()
    torch._C._cuda_clearCublasWorkspaces()
    torch.cuda.empty_cache()


def peak_on_card(device, train):
    """The peak of `train`, which makes its own model, on a card that is empty before and after."""
    torch.cuda.set_device(device)
    torch.cuda.init()
    empty_the_card()
    torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device)
    with device:
        train()
    peak = torch.cuda.max_memory_allocated(device) - before
    empty_the_card()
    return peak


def counts(folder, device):
    for name, (model, inputs) in architectures().items():
        write_graphs(name, model, inputs, folder)
        counted, _ = observe(model, inputs)
        expected = {"macs": counted["macs"], "layer_macs": counted["layer_macs"]}
        for file in (f"{name}.pt2", f"{name}.script.pt"):
            task = {"profile": {"repeat": 0}}
            # On the CPU other tests count all of them in Python, which takes seconds to start for each.
            in_python_too = device.type != "cpu" or name == "encoder"
            yield case(f"counts of {file}", folder / file, task, expected, in_python_too, device=str(device))


def plain_milliseconds(model, example, device):
    times = []
    with torch.no_grad():
        for _ in range(5 + 30):
            wait_for(device)
            start = time.perf_counter()
            model(example)
            wait_for(device)
            times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[5:])


def timing(folder, device):
    """At a batch so large that Python's own overhead does not show."""
    example = torch.randn(4 if device.type == "cpu" else 128, 3, 224, 224)
    model = resnet18()
    write_graphs("timed", model, (example[:2],), folder)
    latency = plain_milliseconds(model.to(device), example.to(device), device)
    task = {"profile": {"warmup": 5, "repeat": 30}}
    for file in ("timed.pt2", "timed.script.pt"):
        settings = {"device": str(device), "batch": len(example), "threads": torch.get_num_threads()}
        in_python_too = device.type != "cpu" or file == "timed.pt2"
        yield case(f"latency of {file}", folder / file, task, {"latency_ms": latency}, in_python_too, **settings)


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(128, 4, 512, batch_first=True), 4)


def classified(scores):
    rows = scores.flatten(0, -2)
    return functional.cross_entropy(rows, torch.arange(len(rows), device=rows.device) % rows.shape[1])


def training(folder, device):
    for build, shape, loss_of in [
        (resnet18, (4, 3, 224, 224), classified),
        (encoder, (8, 128, 128), lambda y: y.square().mean()),
    ]:
        file = folder / f"trained_{build.__name__}.pt2"
        torch.export.save(torch.export.export(build().train(), (torch.randn(shape),)), file)

        def two_steps(build=build, shape=shape, loss_of=loss_of):
            model, example = build().train(), torch.randn(shape)
            optimizer = torch.optim.Adam(model.parameters())
            for _ in range(2):
                optimizer.zero_grad()
                loss_of(model(example)).backward()
                optimizer.step()

        on_cpu = device.type == "cpu"
        peak = peak_of_two_adam_steps(file, torch.randn(shape), loss_of) if on_cpu else peak_on_card(device, two_steps)
        task = {"train": {"training": {"epochs": 1, "steps": 2, "optimizer": "adam"}}}
        expected, in_python_too = {"training_peak_bytes": peak}, not on_cpu or build is encoder
        yield case(f"training of {file.name}", file, task, expected, in_python_too, device=str(device))


def usual_loop(build, shape, dtype, training, chunks):
    """Three steps as a forecast assumes them."""
    model = build().train()
    optimizer = (torch.optim.SGD if training["optimizer"] == "sgd" else torch.optim.AdamW)(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        batch = torch.ones(shape, dtype=dtype)
        for chunk in batch.chunk(chunks):
            with torch.autocast("cuda", torch.float16, enabled=training["amp"] == "fp16"):
                output = model(chunk)
                loss = classified(output) / chunks
            loss.backward()
        optimizer.step()
        del batch, chunk, output, loss


def forecasts(folder, device):
    """Against this card. Without one that is large enough, against the measurements in docs/benchmarks.md."""
    sgd, adamw = {"optimizer": "sgd", "amp": "off"}, {"optimizer": "adamw", "amp": "fp16"}
    for build, shape, dtype, settings, chunks, published in [
        (forecast_files.small, (128, 3, 224, 224), None, sgd, 1, 530.9 * MIB),
        (forecast_files.resnet50_with_ten_classes, (128, 3, 224, 224), None, sgd, 1, 10_703 * MIB),
        (forecast_files.gpt2_small, (36, 1024), torch.int64, adamw, 3, 21.898 * 1024 * MIB),
    ]:
        file = folder / f"forecast_{build.__name__}.pt2"
        forecast_files.export_on_meta(build, (2, *shape[1:]), file, dtype)
        task, peak, peer = {"training": settings}, round(published), "a published measurement"
        if device.type == "cuda" and torch.cuda.mem_get_info(device)[0] > 1.3 * published:
            card = torch.cuda.get_device_properties(device)
            capability = card.major + card.minor / 10
            task["card"] = {"name": card.name, "bytes": card.total_memory, "compute_capability": capability}
            loop = (build, shape, dtype, settings, chunks)
            peak, peer = peak_on_card(device, lambda loop=loop: usual_loop(*loop)), "this card"
        sizes = {"batch": shape[0], "microbatch": shape[0] // chunks}
        yield case(
            f"{file.name} against {peer}", file, {"forecast": task}, {"forecast_peak_bytes": peak}, False, **sizes
        )


ALL_CASES = [counts, timing, training, forecasts]
