"""Runs the commands in the README, the getting-started page and the guides: test_examples.py BUILD_DIR [PAGE...]

Each line of a `sh` block runs in a folder that looks like a checkout. It must exit with 0, or as its comment
`# exit status N` says. A `text` block that comes next is what the last line prints, apart from its figures and with "…"
for whatever is left out. `<!-- not run: REASON -->` above a block leaves it out.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The README comes last, so that a command that it shares with a guide need not run twice.
PAGES = [ROOT / "docs/getting-started.md", *sorted(ROOT.glob("docs/guides/*.md")), ROOT / "README.md"]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A number and its unit, unless it is part of a name such as blocks.3 or train.py:21.
FIGURE = re.compile(r"(?<![\w.:])\d+([,.]\d+)*(e-\d+)?( (µs|ms|s|min|h|[KMG]iB|B|k|M|G)\b)?")
# A tuning takes all the time that it is given, and no gain is promised.
QUICKER = {"--seconds 120": "--seconds 45"}
SKIPPED = 77


class NoDownload(Exception):
    pass


@dataclass
class Command:
    line: str
    promised: list = field(default_factory=list)

    @property
    def status(self):
        return int(found[1]) if (found := re.search(r"# exit status (\d+)$", self.line)) else 0


def commands_of(page):
    commands, follows_command = [], False
    for left_out, language, body in BLOCK.findall(page.read_text()):
        if language == "text" and follows_command:
            commands[-1].promised = [line for line in body.splitlines() if line.strip()]
        follows_command = language == "sh" and not left_out
        if follows_command:
            commands += [Command(line) for line in re.sub(r" *\\\n *", " ", body).splitlines()]
    return commands


def without_figures(text):
    return re.sub(r"#( #)+", "#", FIGURE.sub("#", " ".join(text.split())))


def prints(output, promise):
    pattern = ".*".join(re.escape(part.strip()) for part in without_figures(promise).split("…"))
    return any(re.search(pattern, without_figures(line)) for line in output.splitlines())


def install_accelerate(packages):
    """The Trainer needs it. It goes to the build folder, so that the Python itself stays as it is."""
    install = ["install", "--quiet", "--no-deps", "--target", packages, "accelerate", "psutil"]
    if not (packages / "accelerate").exists() and subprocess.run([sys.executable, "-m", "pip", *install]).returncode:
        raise NoDownload("pip cannot install accelerate")


class Reader:
    """Follows pages as someone new does, with no kept runs, preferences or cached graphs."""

    def __init__(self, build, home):
        self.home, self.packages, self.results = home, build / "tests/manual/packages", {}
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        self.environment = {
            "HF_HOME": cache / "huggingface",
            **os.environ,
            **{f"XDG_{kind}_HOME": home / kind.lower() for kind in ("DATA", "CONFIG", "CACHE")},
            "PATH": f"{build / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": ":".join(filter(None, [os.environ.get("PYTHONPATH"), str(self.packages)])),
            "PYTHONDONTWRITEBYTECODE": "1",
            "LAYERSCOPE_PYTHON": sys.executable,
            "LC_ALL": "C.UTF-8",
        }

    def run(self, line, folder):
        if "examples/finetune.py" in line:
            install_accelerate(self.packages)
        for slow, quick in QUICKER.items():
            line = line.replace(slow, quick)
        start, streams = time.monotonic(), {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=folder,
            env=self.environment,
            encoding="utf-8",
            stderr=subprocess.STDOUT,
            **streams,
        )
        print(f"{time.monotonic() - start:5.1f} s  {line}", flush=True)
        if line.startswith("hf download") and done.returncode not in (0, 2, 127):  # those two are the page's fault
            raise NoDownload(f"{line}: {done.stdout.strip()[-200:]}")
        return done

    def fault_in(self, page):
        folder = Path(tempfile.mkdtemp(dir=self.home))
        for name in ("docs", "examples", "resources"):
            (folder / name).symlink_to(ROOT / name)
        for command in commands_of(page):
            if page.name != "README.md" or command.line not in self.results:
                self.results[command.line] = self.run(command.line, folder)
            done = self.results[command.line]
            if done.returncode != command.status:
                return f"{command.line}\nexits with {done.returncode}, not {command.status}:\n{done.stdout}"
            if missing := [promise for promise in command.promised if not prints(done.stdout, promise)]:
                return f"{command.line}\ndoes not print {missing}:\n{done.stdout}"
        return None


def main():
    failed = skipped = False
    with tempfile.TemporaryDirectory() as home:
        reader = Reader(Path(sys.argv[1]).resolve(), Path(home))
        for page in [Path(name) for name in sys.argv[2:]] or PAGES:
            try:
                if fault := reader.fault_in(page):
                    failed = True
                    print(f"FAIL   : {page.name}: {fault}")
            except NoDownload as reason:
                skipped = True
                print(f"SKIP   : the rest of {page.name} needs a download that failed: {reason}")
    return 1 if failed else SKIPPED if skipped else 0


if __name__ == "__main__":
    sys.exit(main())
