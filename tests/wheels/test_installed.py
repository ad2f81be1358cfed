"""The installed wheels, with one PyTorch and under one X server. `check` beside this file starts it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from environment import Environment

CHECKOUT = Path(__file__).resolve().parents[2]
# Qt loads the last three only if they are there, for the desktop's mouse pointers.
OF_THE_SYSTEM = re.compile(r"ld-linux|lib(c|m|mvec|dl|rt|pthread|resolv|nss_\w+|Xcursor|Xfixes|Xrender)\.so")
NET = """
import torch

def make():
    return torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4))

if __name__ == "__main__":
    model = make()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(8):
        optimizer.zero_grad()
        model(torch.randn(2, 16)).square().mean().backward()
        optimizer.step()
    torch.save(model.state_dict(), "weights.pt")
"""
NET_MACS = 16 * 32 + 32 * 4

user: Environment
app: Path


def new_environment(requirement: str) -> Environment:
    folder = tempfile.TemporaryDirectory(prefix="layerscope-wheels-")
    unittest.addModuleCleanup(folder.cleanup)
    environment = Environment(Path(folder.name).resolve(), requirement)
    shutil.copyfile(CHECKOUT / "resources/sample.pt", environment.home / "model.pt")
    (environment.home / "net.py").write_text(NET)
    return environment


def setUpModule() -> None:
    global user, app
    user = new_environment("layerscope[app]")
    app = user.packages / "layerscope_app"


def answer(*arguments: object, **variables: str) -> Any:
    return json.loads(user.run(user.bin / "layerscope-cli", *arguments, "--format", "json", **variables))


def other_qt_and_libtorch() -> dict[str, str]:
    """What conda and opencv-python set. Loading one of these libraries fails, and a plug-in shows in the maps."""
    folder = user.home / "other"
    shutil.copytree(app / "lib/plugins", folder / "plugins", dirs_exist_ok=True)
    for library in app.glob("lib/*/lib*"):
        # Python and the shell's own tools load the others.
        if re.match(r"lib(Qt|QCustom|icu|xcb|torch|c10|openblas|omp|absl|protobuf|stdc|gvc|zip)", library.name):
            (folder / library.name.removesuffix(".xz")).touch()
    return {
        "LD_LIBRARY_PATH": str(folder),
        "QT_PLUGIN_PATH": str(folder / "plugins"),
        "QT_QPA_PLATFORM_PLUGIN_PATH": str(folder / "plugins/platforms"),
    }


def library_variables(printed_by_env: str) -> dict[str, str]:
    return dict(re.findall(r"^((?:LD_|QT_|GVBIN)\w+)=(.*)$", printed_by_env, re.MULTILINE))


class CommandLine(unittest.TestCase):
    def test_everything_has_one_version(self) -> None:
        version = user.run(user.python, "-m", "layerscope", "--version").strip()
        self.assertEqual(user.run(user.bin / "layerscope-cli", "--version").strip(), version)
        self.assertIn(version, user.run(user.bin / "layerscope", "--version"))
        installed = {info.stem for info in user.packages.glob("layerscope*.dist-info")}
        self.assertEqual(installed, {f"layerscope-{version}", f"layerscope_app-{version}"})

    def test_it_times_a_model_beside_another_libtorch(self) -> None:
        run = answer("profile", "model.pt", "--repeat", 2, **other_qt_and_libtorch())
        self.assertGreater(run["flops"], 0)
        self.assertGreater(run["latency_ms"], 0)

    def test_the_environments_python_builds_a_checkpoint(self) -> None:
        user.run(user.python, "net.py")
        self.assertIn(str(user.python), user.run(user.bin / "layerscope-cli", "pythons"))
        run = answer("profile", "weights.pt", "--model", "net.py:make", "--input", "1x16", "--repeat", 2)
        self.assertEqual(run["macs"], NET_MACS)

    def test_it_draws_a_graph_with_its_own_dot(self) -> None:
        user.run(user.bin / "layerscope-cli", "graph", "model.pt", "--output", "x.svg", PATH="/nowhere")
        self.assertIn("stages", "".join(ElementTree.parse(user.home / "x.svg").getroot().itertext()))

    def test_it_decodes_a_jpeg(self) -> None:
        user.run("convert", "-size", "40x30", "xc:red", "red.jpg")
        run = answer("profile", "model.pt", "--input", "red.jpg", "--repeat", 0, **other_qt_and_libtorch())
        self.assertGreater(run["flops"], 0)

    def test_a_script_gets_the_users_variables_and_none_of_ours(self) -> None:
        variables = {"LD_LIBRARY_PATH": "/their/lib", "QT_PLUGIN_PATH": "/their/plugins", "LAYERSCOPE_PYTHON": "/their"}
        printed = user.run(user.bin / "layerscope-cli", "record", "--", "env", **variables)
        self.assertIn(f"LAYERSCOPE_PYTHON={variables.pop('LAYERSCOPE_PYTHON')}\n", printed)
        self.assertEqual(library_variables(printed), variables)


class Unpacking(unittest.TestCase):
    command = ("profile", "model.pt", "--dry")

    def test_two_first_starts_at_once_and_a_cache_that_has_lost_a_file(self) -> None:
        cache = user.home / "new cache"
        starts = [user.start(app / "bin/layerscope-cli", *self.command, XDG_CACHE_HOME=str(cache)) for _ in range(2)]
        for start in starts:
            errors = start.communicate()[1]
            self.assertEqual(start.returncode, 0, errors)
        (unpacked,) = (cache / "layerscope/workers").iterdir()
        (unpacked / "libc10.so").unlink()
        answer(*self.command, XDG_CACHE_HOME=str(cache))
        self.assertEqual(list(unpacked.glob("part.*")), [])

    def test_a_cache_that_cannot_be_written_is_named(self) -> None:
        with self.assertRaisesRegex(AssertionError, "set XDG_CACHE_HOME"):
            answer(*self.command, XDG_CACHE_HOME=str(user.home / "model.pt"))


class Window(unittest.TestCase):
    def wait_for(self, window: subprocess.Popen[str], condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 120
        while not condition():
            if window.poll() is not None:
                self.fail(f"The window ended with status {window.returncode}: {window.communicate()[1]}")
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.2)

    def open_model(self, program: Path, picture: str, **variables: str) -> None:
        """The window must count the model, load only what the wheel has, and hand `variables` on to the worker."""
        folder = user.home / picture
        folder.mkdir()
        (worker := folder / "worker").write_text(f'#!/bin/sh\nenv >"$0.env"\nexec "{app}/bin/layerscope-worker"\n')
        worker.chmod(0o755)
        display = {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY")}
        own = {"LAYERSCOPE_WORKER": str(worker), "XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
        with user.start(program, "model.pt", **display, **own, **variables) as window:
            try:
                search = ["xdotool", "search", "--onlyvisible", "--name", r"model\.pt"]
                self.wait_for(window, lambda: subprocess.run(search, capture_output=True).stdout)
                self.wait_for(window, lambda: any(folder.glob("layerscope/runs/*")))
                maps = Path(f"/proc/{window.pid}/maps").read_text()
                (pictures := CHECKOUT / "build/wheels").mkdir(parents=True, exist_ok=True)
                name = f"{picture}-{os.environ['LAYERSCOPE_SCRIPT_TORCH']}.png"
                subprocess.run(["import", "-window", "root", pictures / name], check=True)
            finally:
                window.terminate()
        loaded = set(map(Path, re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE)))
        self.assertIn(app / "lib/plugins/platforms/libqxcb.so", loaded)
        self.assertEqual(
            [file for file in loaded if not (file.is_relative_to(app) or OF_THE_SYSTEM.match(file.name))], []
        )
        self.assertEqual(library_variables((folder / "worker.env").read_text()), variables)

    def test_the_command_opens_the_window(self) -> None:
        self.open_model(user.bin / "layerscope", "command")

    def test_the_program_opens_it_beside_another_qt(self) -> None:
        self.open_model(app / "bin/layerscope", "other-qt", QT_QPA_PLATFORM="wayland", **other_qt_and_libtorch())


class PureWheel(unittest.TestCase):
    def test_it_records_alone(self) -> None:
        alone = new_environment("layerscope")
        self.assertEqual(list(alone.packages.glob("layerscope_app*")), [])
        alone.run(alone.python, "-m", "layerscope", "record", "-o", "net.lsrec", "net.py")
        self.assertEqual(answer("show", alone.home / "net.lsrec")["steps"], 8)


class PythonCalls(unittest.TestCase):
    """What `import layerscope` gives in the environment with both wheels."""

    def test_importing_loads_neither_torch_nor_a_library_of_ours(self) -> None:
        code = "import layerscope, layerscope_app; print(open('/proc/self/maps').read())"
        self.assertNotRegex(user.run(user.python, "-c", code), "libtorch|layerscope_app")

    def test_a_live_module_is_counted(self) -> None:
        code = "import layerscope, net, torch; print(layerscope.profile(net.make(), torch.ones(1, 16)).macs)"
        self.assertEqual(int(user.run(user.python, "-c", code)), NET_MACS)

    def test_the_example_notebook_runs_in_jupyter(self) -> None:
        # pip needs this machine's own settings to find its index.
        subprocess.run([user.python, "-m", "pip", "install", "--quiet", "nbclient", "ipykernel"], check=True)
        notebook = Path(shutil.copy(CHECKOUT / "examples/notebook.ipynb", user.home))
        user.run(user.bin / "jupyter", "execute", "--inplace", notebook, PATH=f"{user.bin}:/usr/bin:/bin")
        outputs = [output for cell in json.loads(notebook.read_text())["cells"] for output in cell.get("outputs", [])]
        pages = ["".join(output.get("data", {}).get("text/html", [])) for output in outputs]
        results = [page for page in pages if 'class="layerscope"' in page]
        self.assertEqual(len(results), 6)
        self.assertIn("Memory leaks", results[-1])


if __name__ == "__main__":
    unittest.main()
