"""Checks the direction of includes, which docs/architecture.md describes, and that only core/platform is Linux's."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder includes only itself and those before it.
ORDER = """
    core/base core/platform
    core/model/tensors core/model/devices core/model/settings core/model/layers core/model/recording core/model
    core/protocol
    core/formats/io core/formats/pickle core/formats/checkpoint core/formats/torchscript core/formats/pt2
    core/formats/values core/formats
    core/imports/logs/lines core/imports/logs/values core/imports/logs/series core/imports/logs/tables
    core/imports/logs/text core/imports/logs core/imports/traces core/imports/snapshots core/imports/scripts
    core/analysis/costs core/analysis/memory core/analysis/compare core/analysis/timing core/analysis/forecast
    core/analysis/serving core/analysis/roll_up core/analysis/timeline
    core/analysis/script core/analysis/graph core/analysis/values core/analysis/tuning core/analysis
    core/engine/runtime core/engine/meta core/engine/program core/engine/torchscript core/engine/exported
    core/engine/measure core/engine/training core/engine/tasks
    core/report/tables core/report/formats core/report/sections core/report/kinds core/report/compare
    core/report/timeline core/report/graph core/report/charts core/report
    core/store core/jobs/launch core/jobs/hosts core/jobs/images core/jobs/python core/jobs
    core/workspace/preferences core/workspace/settings core/workspace/library core/workspace/opening
    core/workspace/following core/workspace/queue core/workspace
    ui/style ui/widgets ui/charts ui/graph ui/dialogs
    ui/pages ui/pages/layers ui/pages/memory ui/pages/compare ui/pages/gpus ui/pages/file ui/pages/timeline
    ui/shell
    app/start app/cli app
""".split()  # noqa: SIM905

# Any other C header counts as the system's.
LIBRARIES = "ATen|c10|caffe2|torch|fmt|csv|png|qcustomplot|simdjson|turbojpeg|zip|zlib"

# What reaches the system with no header of its own, or through one that another has included.
SYSTEM_USE = r'\berrno\b|"/(proc|sys|dev)/|(?<![\w>])::[a-z_]+\(|\bstd::(system|signal|raise|strerror)\('

# For the headers that match a pattern, the only places that may include them.
ONLY_IN = {
    r"core/engine/": ("core/engine/", "app/worker_main.cpp"),
    r"(ATen|c10|torch|caffe2)/": ("core/engine/",),
    rf"(cerrno|csignal|(?!(core|ui|app|{LIBRARIES})[/.]).*\.h)$": ("core/platform/",),
    r"Q[A-Z]": ("core/imports/", "core/store/", "core/jobs/", "core/workspace/", "ui/", "app/"),
    r"QThreadPool": ("core/jobs/launch/background.h",),
    r"ui/": ("ui/", "app/window_main.cpp"),
}


def fault_of(file: str, header: str) -> str | None:
    for pattern, places in ONLY_IN.items():
        if re.match(pattern, header) and not file.startswith(places):
            return f"only {', '.join(places)} may include it"
    own, other = str(Path(file).parent), str(Path(header).parent)
    if own == other or other not in ORDER:
        return None
    if ORDER.index(other) > ORDER.index(own):
        return f"{other} comes after {own}"
    if own.startswith("ui/pages/") and other.startswith("ui/pages/"):
        return "pages do not include each other"
    if own.startswith("core/engine/") and other.startswith("core/analysis"):
        return "the engine only records"
    return None


def faults() -> Iterator[str]:
    for path in sorted(path for top in ("app", "core", "ui") for path in (ROOT / top).rglob("*")):
        file = str(path.relative_to(ROOT))
        if path.suffix not in (".cpp", ".h"):
            continue
        if str(Path(file).parent) not in ORDER:
            yield f"{file}: its folder has no place in ORDER"
            continue
        text = path.read_text()
        if (use := re.search(SYSTEM_USE, text)) and not file.startswith("core/platform/"):
            yield f"{file} has {use[0]}, but only core/platform may call the system"
        for header in re.findall(r'^#include [<"](.*)[>"]', text, re.MULTILINE):
            if fault := fault_of(file, header):
                yield f"{file} includes {header}, but {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
