"""Fits the constants of the time forecast: fit.py BUILD_DIR [--check]

It traces the work of each measurement in LAYERSCOPE_REFERENCE_DIR, and hands that to fit_cards, which does all the
arithmetic. It writes resources/cards/fitted.json, or with --check only says whether that is up to date. Graphs are kept
in BUILD_DIR/cards, since making them takes a quarter of an hour.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from graphs import write_graphs
from models import image_models, transformers
from operators import operators

CARDS = Path(__file__).parents[2] / "resources/cards"


def trace_line(worker, graph, settings):
    """The worker's message with the trace; None if the graph does not run on shapes alone."""
    request = json.dumps({"file": str(graph), "settings": json.loads(settings)}) + "\n"
    answer = subprocess.run([worker], input=request, capture_output=True, text=True).stdout
    return next((line for line in answer.splitlines() if line.startswith('{"trace"')), None)


def write_measurements(build, file, chosen_images=None, chosen_transformers=None):
    """Each line has a trace, and the rows of the tables that timed it."""
    tables = Path(os.environ["LAYERSCOPE_REFERENCE_DIR"], "timing")
    graphs = build / "cards/graphs"
    graphs.mkdir(parents=True, exist_ok=True)
    measured = [*image_models(tables, chosen_images), *transformers(tables, graphs, chosen_transformers)]
    write_graphs(graphs, dict(each.graph for each in measured))
    by_work = defaultdict(list)
    for each in measured:
        row = {key: getattr(each, key) for key in ("group", "family", "card", "name", "has_optimizer")}
        by_work[graphs / each.graph[0], json.dumps(each.settings)].append({**row, "ms": each.milliseconds})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool, file.open("w") as lines:
        traces = pool.map(lambda work: trace_line(build / "bin/layerscope-worker", *work), by_work)
        for trace, rows in zip(traces, by_work.values(), strict=True):
            if trace:
                print(f'{trace[:-1]},"rows":{json.dumps(rows)}}}', file=lines)
            else:
                print(f"Left out, since it does not run on shapes alone: {rows[0]['name']}", file=sys.stderr)
        lines.writelines(json.dumps(each) + "\n" for each in operators(tables))


def fit(build):
    """Returns the text of fitted.json, and the errors on data that were left out of the fit."""
    measurements, fitted = build / "cards/measurements.jsonl", build / "cards/fitted.json"
    write_measurements(build, measurements)
    errors = subprocess.check_output([build / "bin/fit_cards", CARDS / "datasheets.json", measurements, fitted])
    return fitted.read_text(), json.loads(errors)


def main():
    constants, errors = fit(Path(sys.argv[1]))
    print(json.dumps(errors, indent=1))
    if "--check" in sys.argv:
        return int(constants != (CARDS / "fitted.json").read_text())
    (CARDS / "fitted.json").write_text(constants)
    return 0


if __name__ == "__main__":
    sys.exit(main())
