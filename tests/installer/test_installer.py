"""The installer on machines with an NVIDIA driver, for which stubs stand in, and the parts of the wheel."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

INSTALLER = Path(__file__).resolve().parents[2] / "installer"
sys.path.append(str(INSTALLER))

import bundle  # noqa: E402
import packed_worker  # noqa: E402
import wheel_file  # noqa: E402


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)


class WithDriver(InFolder):
    def build_for(self, cards):
        (stub := self.folder / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{cards}'\n")
        stub.chmod(0o755)
        environment = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        done = subprocess.run([INSTALLER / "libtorch.sh", "build"], env=environment, capture_output=True, text=True)
        return done.stdout.strip(), done.stderr

    def test_the_build_suits_the_driver_and_the_cards(self):
        for cards, build in {
            "535.247.01, 8.6\n": "cu126",  # Debian 12's own
            "580.65.06, 9.0\n": "cu130",
            "580.65.06, 7.0\n580.65.06, 8.0\n": "cu126",
            "580.65.06, 12.0\n": "cu130",
            "NVIDIA-SMI has failed\n": "cpu",
        }.items():
            self.assertEqual(self.build_for(cards), (build, ""), cards)
        build, said = self.build_for("470.256.02, 6.1\n")
        self.assertEqual(build, "cpu")
        self.assertIn("470.256.02 is too old", said)

    def library(self, name, *needed):
        command = ["cc", "-shared", "-xc", "/dev/null", "-o", self.folder / name, "-Wl,--no-as-needed,-rpath,$ORIGIN"]
        subprocess.run([*command, f"-L{self.folder}", *(f"-l:{each}" for each in needed)], check=True)
        return self.folder / name

    def test_a_package_leaves_the_drivers_library_out(self):
        self.library("libcuda.so.1")
        self.library("libcaffe2_nvrtc.so", "libcuda.so.1")
        self.library("libtorch_cuda.so")
        needed = bundle.needed_by([self.library("worker.so", "libtorch_cuda.so")])
        self.assertLessEqual({"libtorch_cuda.so", "libcaffe2_nvrtc.so"}, set(needed))
        self.assertNotIn("libcuda.so.1", needed)


class Wheel(InFolder):
    def write(self, name, text):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def test_it_lists_every_file_and_keeps_programs_executable(self):
        self.write("tree/app-1.0.dist-info/METADATA", "Name: app\nVersion: 1.0\n")
        self.write("tree/app/bin/program", "").chmod(0o700)
        self.write("tree/app/a,b.xz", "packed")
        wheel = wheel_file.write_wheel(self.folder / "tree", "manylinux_2_35_x86_64", self.folder)
        self.assertEqual(wheel.name, "app-1.0-py3-none-manylinux_2_35_x86_64.whl")
        (distribution,) = importlib.metadata.distributions(path=[str(wheel)])
        with zipfile.ZipFile(wheel) as archive:
            self.assertEqual(list(map(str, distribution.files)), archive.namelist())
            self.assertEqual(archive.getinfo("app/bin/program").external_attr >> 16, 0o100755)
            self.assertEqual(archive.getinfo("app/a,b.xz").external_attr >> 16, 0o100644)

    def test_only_a_manylinux_tag_passes(self):
        report = 'app.whl is consistent with the\nfollowing platform tag: "{}".\nIt suits "manylinux_2_17_x86_64".'
        self.assertEqual(wheel_file.platform_in(report.format("manylinux_2_35_x86_64")), "manylinux_2_35_x86_64")
        with self.assertRaises(bundle.CannotPackage):
            wheel_file.platform_in(report.format("linux_x86_64"))

    def packed(self, name):
        """A worker that prints its name, in a package of that name."""
        worker = self.write(f"{name}/lib/worker/layerscope-worker", f"#!/bin/sh\necho {name} $(cat)\n")
        launcher = self.write(f"{name}/bin/layerscope-worker", "")
        self.write(f"{name}/lib/system/xz", f'#!/bin/sh\nexec {shutil.which("xz")} "$@"\n').chmod(0o755)
        packed_worker.pack(worker.parent, launcher, self.folder / "kept")
        return launcher

    def start(self, launcher):
        return subprocess.run(launcher, env={"HOME": self.folder}, input="request", capture_output=True, text=True)

    def test_each_release_unpacks_its_own_worker_and_clears_unused_ones(self):
        workers = self.folder / ".cache/layerscope/workers"
        self.assertEqual(self.start(self.packed("old")).stdout, "old request\n")
        (old,) = workers.iterdir()
        self.assertEqual(self.start(self.packed("new")).stdout, "new request\n")
        os.utime(old / ".used", (0, 0))
        self.assertEqual(self.start(self.packed("newest")).stdout, "newest request\n")
        self.assertFalse(old.exists())
        self.assertEqual(len(list(workers.iterdir())), 2)

    def test_a_failed_unpacking_leaves_nothing(self):
        launcher = self.packed("damaged")
        os.truncate(self.folder / "damaged/lib/worker/layerscope-worker.xz", 40)
        done = self.start(launcher)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("could not be unpacked", done.stderr.splitlines()[-1])
        self.assertEqual([file.name for file in self.folder.glob(".cache/layerscope/workers/*/*")], [".lock"])


if __name__ == "__main__":
    unittest.main()
