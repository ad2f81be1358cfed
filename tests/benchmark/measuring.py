"""What every group of the benchmark measures with."""

import json
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass
class Comparison:
    what: str
    unit: str
    ours: list
    peers: list
    lowest: float
    highest: float

    def ratio(self):
        return median(ours / peer for ours, peer in zip(self.ours, self.peers, strict=True))

    def met(self):
        return self.ratio() <= self.highest and (not self.lowest or self.ratio() >= self.lowest)

    def __str__(self):
        target = f"{self.lowest:.2f} to {self.highest:.2f}" if self.lowest else f"at most {self.highest:.3f}"
        target = "none" if self.highest == float("inf") else target
        return (
            f"{self.what:<58}{median(self.ours):>8.2f} {self.unit:<3}{median(self.peers):>8.2f} {self.unit:<3}"
            f"{self.ratio():>7.3f}  {target:<15}{'met' if self.met() else 'MISSED'}"
        )


def run(*command):
    """Returns the seconds that the whole process took, and its output as JSON."""
    start = time.perf_counter()
    output = subprocess.run([str(part) for part in command], check=True, capture_output=True).stdout
    return time.perf_counter() - start, json.loads(output)


def peak_megabytes(*command):
    # Through a small parent, because a child's peak starts from the size of the process that forked it.
    timed = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], check=True, capture_output=True)
    return int(timed.stderr.splitlines()[-1]) / 1024


def stalls(subject, results, *activities):
    for what in activities:
        longest = [result[f"{what}_ms"] for result in results]
        yield Comparison(f"window: longest stall {what} {subject} / 0.1 s", "ms", longest, [100] * len(longest), 0, 1)


@contextmanager
def window_probe(programs, folder, *variables):
    """Gives a function that opens files in a window, on a virtual display, with no preferences and no kept runs."""
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24"], stdout=subprocess.PIPE
    ) as server:
        settings = [f"DISPLAY=:{int(server.stdout.readline())}", "QT_QPA_PLATFORM=xcb", "PATH=/none", *variables]

        def probe(*names):
            with tempfile.TemporaryDirectory() as home:
                command = ("env", "-i", f"HOME={home}", *settings, programs / "window_probe", time.monotonic_ns())
                return run(*command, *(Path(folder, name) for name in names))[1]

        try:
            yield probe
        finally:
            server.terminate()
