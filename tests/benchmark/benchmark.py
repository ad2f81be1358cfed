"""Measures Layerscope beside its peers: benchmark.py BUILD_DIR [--rounds N] [--only GROUP]

Ours and the peer take turns, and each figure is the median over the rounds. It exits with 1 if a target is missed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from engines import engines, hosts
from language import language
from large_logs import WRITERS, write_log
from large_traces import write_trace
from live import live
from measuring import Comparison, peak_megabytes, run, stalls, window_probe
from recording import frameworks, python_with, recording
from script_forecasts import scripts
from times import times
from tuning import tuning
from values import healthy, values

HERE = Path(__file__).parent
PASSES = 30


def profile(programs, file, *options):
    return run(programs / "layerscope-cli", "profile", file, "--format", "json", *options)


def speed(programs, file, rounds):
    result = Comparison(f"{file.name}: whole process / Python's FlopCounterMode", "s", [], [], 0, 1 / 3)
    for _ in range(rounds):
        ours, report = profile(programs, file, "--warmup", 0, "--repeat", 1)
        peer, flops = run(sys.executable, HERE / "python_counter.py", file)
        assert 2 * report["macs"] == flops, "the two must do the same job"
        result.ours.append(ours)
        result.peers.append(peer)
    return [result]


def accuracy(programs, file, traced, rounds):
    latency = Comparison(f"{file.name}: latency / plain LibTorch forward", "ms", [], [], 0.9, 1.1)
    layers = Comparison(f"{file.name}: sum of self times / plain LibTorch forward", "ms", [], latency.peers, 0.9, 1.1)
    for _ in range(rounds):
        _, report = profile(programs, file, "--warmup", 5, "--repeat", PASSES)
        latency.ours.append(report["latency_ms"])
        layers.ours.append(sum(layer["self_time_ms"] for layer in report["layers"]))
        latency.peers.append(run(programs / "plain_forward", traced, 2 * PASSES)[1])
    return [latency, layers]


def logs(programs, folder, rounds):
    """Each kind of log at 100 MB against one second, and at 1 GB against itself at 100 MB."""
    for kind in WRITERS:
        seconds, megabytes = {}, {}
        for size in (100, 1000):
            file = write_log(Path(folder, "log"), kind, size * 10**6)
            command = (programs / "layerscope-cli", "log", file, "--format", "json")
            seconds[size] = [run(*command)[0] for _ in range(min(rounds, 3))]
            megabytes[size] = [peak_megabytes(*command)]
        yield Comparison(f"{kind} log: 100 MB / one second", "s", seconds[100], [1] * len(seconds[100]), 0, 1)
        yield Comparison(f"{kind} log: time at 1 GB / at 100 MB", "s", seconds[1000], seconds[100], 0, 12)
        yield Comparison(f"{kind} log: memory at 1 GB / at 100 MB", "MiB", megabytes[1000], megabytes[100], 0, 2)


def models(programs, folder, rounds):
    subprocess.run([sys.executable, "-B", HERE / "resnet50.py", folder], check=True)
    traced = Path(folder, "resnet50.pt")
    for file in (traced, Path(folder, "resnet50.pt2")):
        yield from speed(programs, file, rounds) + accuracy(programs, file, traced, rounds)


def files(programs, folder, rounds):
    """`inspect` against Python, and against itself on more bytes and on more tensors."""
    subprocess.run([sys.executable, "-B", HERE / "large_checkpoints.py", folder], check=True)
    inspect = (programs / "layerscope-cli", "inspect", "--format", "json")

    def seconds(name):
        return [run(*inspect, Path(folder, name))[0] for _ in range(rounds)]

    bert = Path(folder, "bert.pt")
    load = f"import torch; print(len(torch.load({str(bert)!r}, mmap=True)))"
    peer = [run(sys.executable, "-c", load)[0] * 1000 for _ in range(rounds)]
    ours = [each * 1000 for each in seconds("bert.pt")]
    yield Comparison("BERT-base: inspect / torch.load(mmap=True)", "ms", ours, peer, 0, 1 / 50)
    yield Comparison("BERT-base: inspect's memory / 50 MB", "MiB", [peak_megabytes(*inspect, bert)], [47.7], 0, 1)
    large = [each * 1000 for each in seconds("bert_5gb.pt")]
    yield Comparison("inspect: the same names with 5 GB / with 0.4 GB", "ms", large, ours, 0, 1.5)
    for kind in ("pt", "safetensors"):
        many, few = seconds(f"100000.{kind}"), seconds(f"10000.{kind}")
        yield Comparison(f"inspect: 100,000 / 10,000 tensors, .{kind}", "s", many, few, 0, 12)


def forecasts(programs, folder, rounds):
    subprocess.run([sys.executable, "-B", HERE / "resnet50.py", folder], check=True)
    cli, file = programs / "layerscope-cli", Path(folder, "resnet50.pt2")
    result = Comparison("ResNet-50: forecast / MemTracker under FakeTensorMode", "s", [], [], 0, 1 / 3)
    for _ in range(rounds):
        ours, report = run(cli, "forecast", file, "--batch", 32, "--format", "json")
        peer, peak = run(sys.executable, "-B", HERE / "python_tracker.py")
        assert abs(report["peak_allocated_bytes"] / peak - 1) < 0.05, "the two must do the same job"
        result.ours.append(ours)
        result.peers.append(peer)
    yield result
    llama = Path(folder, "llama.pt2")
    subprocess.run([sys.executable, "-B", HERE / "llama.py", llama], check=True, capture_output=True)
    for what, limit, options in [("dry run", 3, ["profile", "--dry"]), ("forecast", 10, ["forecast", "--gpu", "H100"])]:
        command = (cli, *options, llama, "--format", "json")
        seconds = [run(*command)[0] for _ in range(min(rounds, 3))]
        yield Comparison(f"Llama 7B: {what} / {limit} s", "s", seconds, [limit] * len(seconds), 0, 1)
        yield Comparison(f"Llama 7B: memory of the {what} / 1 GB", "MiB", [peak_megabytes(*command)], [954], 0, 1)


def depth(programs, folder, rounds):
    """Training and forecasts against themselves on ten times the layers."""
    subprocess.run([sys.executable, "-B", HERE / "deep_models.py", folder], check=True)
    for task in (["train"], ["forecast"], ["forecast", "--gpu", "T4"]):
        for kind in ("pt2", "pt"):
            result = Comparison(f"{' '.join(task)}: 2,000 / 200 layers, .{kind}", "s", [], [], 0, 12)
            for _ in range(min(rounds, 3)):
                for layers, seconds in ((2000, result.ours), (200, result.peers)):
                    file = Path(folder, f"{layers}.{kind}")
                    seconds.append(run(programs / "layerscope-cli", *task, file, "--format", "json")[0])
            yield result


def traces(programs, folder, rounds):
    """A trace of 1 GB against Python's parser, against its own size, and against a tenth of it."""
    file, seconds = Path(folder, "trace.json"), {}
    command = (programs / "layerscope-cli", "show", file, "--format", "json")
    for size in (10**8, 10**9):
        kernels = write_trace(file, size=size)
        results = [run(*command) for _ in range(min(rounds, 3))]
        assert all(report["kernels"] == kernels for _, report in results), "it must read the whole trace"
        seconds[size] = [each for each, _ in results]
    load = "import json, os, sys, time; t = time.time(); kept = json.load(open(sys.argv[1])); "
    load += "print(time.time() - t, flush=True); os._exit(0)"
    peer = [run(sys.executable, "-c", load, file)[1] for _ in seconds[10**9]]
    yield Comparison("1 GB trace: whole process / Python's json.load", "s", seconds[10**9], peer, 0, 1 / 4)
    yield Comparison("1 GB trace: memory / the file's size", "MiB", [peak_megabytes(*command)], [954], 0, 1 / 2)
    yield Comparison("trace: time at 1 GB / at 100 MB", "s", seconds[10**9], seconds[10**8], 0, 12)
    write_trace(file, spans=5 * 10**6)
    with window_probe(programs, folder) as probe:
        yield from stalls("5 million events", [probe(file.name) for _ in seconds[10**9]], "loading", "timeline")


def window(programs, folder, rounds):
    for script, target in [("llama.py", Path(folder, "llama.pt2")), ("large_checkpoints.py", folder)]:
        subprocess.run([sys.executable, "-B", HERE / script, target], check=True, capture_output=True)
    with window_probe(programs, folder) as probe:
        painted = [probe()["painted_ms"] for _ in range(rounds)]
        yield Comparison("window: painted after launch / 0.3 s", "ms", painted, [300] * rounds, 0, 1)
        for name in ("llama.pt2", "bert_5gb.pt", "100000.pt"):
            yield from stalls(name, [probe(name) for _ in range(3)], "loading", "browsing")


def graphs(programs, folder, rounds):
    for script, target in [("llama.py", Path(folder, "llama.pt2")), ("resnet50.py", folder)]:
        subprocess.run([sys.executable, "-B", HERE / script, target], check=True, capture_output=True)
    subprocess.run([python_with(folder, "ultralytics"), "-B", HERE / "graph_models.py", folder], check=True)
    rounds, appeared = min(rounds, 3), {}
    with window_probe(programs, folder, "PROBE_GRAPH=1", f"PATH={Path(shutil.which('dot')).parent}") as probe:
        for name in ("resnet50.pt2", "unet.pt", "yolo.pt", "llama.pt2", "2000.pt", "20000.pt"):
            results = [probe(name) for _ in range(rounds)]
            appeared[name] = [result["graph_appeared_ms"] for result in results]
            if not name[0].isdigit():
                yield Comparison(f"graph: {name} appears / one second", "ms", appeared[name], [1000] * rounds, 0, 1)
        yield Comparison("graph: 20,000 / 2,000 operators", "ms", appeared["20000.pt"], appeared["2000.pt"], 0, 12)
        yield from stalls("of 20,000 operators", results, "loading", "graph")


def main():
    groups = {
        group.__name__: group
        for group in (
            window,
            graphs,
            models,
            forecasts,
            times,
            scripts,
            language,
            depth,
            files,
            logs,
            traces,
            recording,
            frameworks,
            engines,
            hosts,
            values,
            healthy,
            tuning,
            live,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=groups)
    options = parser.parse_args()
    programs = options.build / "bin"
    print(f"{'':<58}{'ours':>8}{'peer':>12}{'ratio':>11}  target")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else groups:
            for result in groups[name](programs, folder, options.rounds):
                print(result, flush=True)
                results.append(result)
    return 0 if all(result.met() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
