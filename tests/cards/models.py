"""The measurements of whole models, each with the request that makes the worker trace the same work."""

import csv
import gzip
import json
from collections import defaultdict
from dataclasses import dataclass

from graphs import family_of, image_graph, text_graph

# They were reparameterised before they were timed, so the graph of their name is not what ran.
REPARAMETERISED = (
    "fastvit",
    "repvit",
    "repghost",
    "levit",
    "efficientvit_msra",
    "tiny_vit",
    "repvgg",
    "mobileone",
    "ghostnetv3",
)


@dataclass
class Measured:
    """`group` is the row of the table of accuracy."""

    group: str
    family: str
    card: str
    name: str
    milliseconds: float
    graph: tuple
    settings: dict
    has_optimizer: bool = True


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file))


def evenly(items, count):
    """So many of them, from all over the list."""
    return items if len(items) <= count else [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]


def forecast_of(row, training, **settings):
    return {"task": {"forecast": {"training": training}}, "batch": int(row["batch"]), **settings}


def some_of_each_family(rows):
    """Exporting all 1,200 would take hours. So of each family it takes two, and more of a large one."""
    by_family = defaultdict(set)
    for row in rows:
        family = family_of(row["model"])
        if family and family not in REPARAMETERISED and not row["model"].startswith((*REPARAMETERISED, "test_")):
            by_family[family].add((row["model"], int(row["image_size"])))
    trained = {(row["model"], int(row["image_size"])) for row in rows if row["task"] == "training"}
    return {
        "inference": {it for each in by_family.values() for it in evenly(sorted(each), 2 + len(each) // 12)},
        "training": {it for each in by_family.values() for it in evenly(sorted(each & trained), 1 + len(each) // 20)},
    }


def image_models(folder, chosen=None):
    """`chosen` has the names and image sizes of the models for each task."""
    rows = [row for row in read_rows(folder / "image_models.csv.gz") if row["layout"] == "nchw"]
    chosen = chosen or some_of_each_family(rows)
    for row in rows:
        name, size, training = row["model"], int(row["image_size"]), row["task"] == "training"
        if (name, size) in chosen[row["task"]]:
            step = {"optimizer": "momentum", "amp": "fp16"}
            settings = forecast_of(row, step) if training else forecast_of(row, None, autocast="fp16")
            group, graph = "training" if training else "image", image_graph(name, size, training)
            label = f"{name} at {size}, batch {row['batch']}"
            yield Measured(group, family_of(name), row["gpu"], label, float(row["step_ms"]), graph, settings)


def transformers(folder, graph_folder, chosen=None):
    """`chosen` has the names of the models."""
    configs = json.loads((folder / "transformers_fp32_configs.json").read_text())
    for row in read_rows(folder / "transformers_fp32.csv"):
        name, training = row["model"], row["task"] != "inference"
        if chosen and name not in chosen:
            continue
        graph = text_graph(graph_folder, name, configs[name], int(row["tokens"]), training)
        settings = forecast_of(row, {"optimizer": "sgd"} if training else None)
        label, family = f"{name}, {row['task']}, batch {row['batch']}", configs[name]["model_type"]
        yield Measured("transformers", family, row["gpu"], label, float(row["step_ms"]), graph, settings, False)
