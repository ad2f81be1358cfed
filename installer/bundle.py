"""Copies the shared libraries that programs need into a package, with their licences."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

# Loaded by name at run time, so ldd does not show them: MKL's kernels for each kind of processor, and parts of CUDA.
LOADED_LATER = {
    "libmkl_core.": ["libmkl_def.so.*", "libmkl_mc3.so.*", "libmkl_avx*.so.*", "libmkl_vml_*.so.*"],
    "libcudnn.": ["libcudnn_*.so.*"],
    "libnvrtc.": ["libnvrtc-builtins.so.*"],
    "libtorch_cuda.": ["libcaffe2_nvrtc.so", "libtorch_cuda_linalg.so"],
}

# Debian's packages of the header-only libraries, which no ldd shows.
COMPILED_IN = ["nlohmann-json3-dev", "libcli11-dev", "libprotozero-dev"]

# The NVIDIA driver's own. They must match its kernel module, so a package may neither hold them nor depend on them.
OF_THE_DRIVER = ("libcuda.so", "libnvidia-", "libnvcuvid.", "libcudadebugger.", "libdxcore.")


class CannotPackage(Exception):
    """Its text says why, and what to do."""


def output_of(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, capture_output=True, text=True).stdout


def needed_by(files: Iterable[Path]) -> dict[str, Path]:
    """Every library that they load, by the name that is asked for."""
    found: dict[str, Path] = {}
    waiting = list(files)
    while waiting:
        for name, path in re.findall(r"^\s*(\S+) => (/.*) \(0x", output_of("ldd", waiting.pop()), re.MULTILINE):
            if name in found or name.startswith(OF_THE_DRIVER):
                continue
            found[name] = Path(path)
            patterns = [each for start, later in LOADED_LATER.items() if name.startswith(start) for each in later]
            for later in (each for pattern in patterns for each in Path(path).parent.glob(pattern)):
                found[later.name] = later
                waiting.append(later)
    return found


def is_of_the_system(library: Path) -> bool:
    return library.is_relative_to("/lib") or library.is_relative_to("/usr/lib")


def copy_libraries(libraries: dict[str, Path], folder: Path) -> None:
    """Each finds the others through the search path of the program, or through its own $ORIGIN."""
    for name, path in libraries.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
        # Stripping breaks some that were patched when they were packaged, so only the large, plain ones are.
        if name.startswith(("libstdc++", "libtorch_cpu", "libc10", "libgfortran", "libopenblas", "libquadmath")):
            output_of("strip", "--strip-unneeded", folder / name)


def search_in(file: Path, *folders: str) -> None:
    """The folders are relative to its own. As an RPATH, which unlike a RUNPATH also holds for the libraries that it
    loads, and comes before the user's LD_LIBRARY_PATH."""
    path = ":".join(f"$ORIGIN/{folder}" for folder in folders)
    output_of("patchelf", "--force-rpath", "--set-rpath", path, file)


def copy_torch_licences(libraries: Iterable[Path], prefix: Path, folder: Path) -> None:
    """From conda's records of its packages, or from those of pip beside the torch folder."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.resolve().name for path in libraries}
    notes = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if names & {Path(file).name for file in package["files"]}:
            notes.append(f"{package['name']} {package['version']}: {package.get('license', 'see its folder')}\n")
            if (texts := Path(package.get("extracted_package_dir", "/nonexistent"), "info/licenses")).is_dir():
                shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
    for record in sorted(prefix.parent.glob("*.dist-info")):
        files = [Path(line.split(",")[0]) for line in (record / "RECORD").read_text().splitlines()]
        if names & {file.name for file in files}:
            notes.append(record.stem + "\n")
            for text in (file for file in files if re.match("licen[cs]e|notice", file.name, re.I)):
                target = folder / record.stem / Path(*text.parts[1:])
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(prefix.parent / text, target)
    (folder / "libtorch-and-its-libraries.txt").write_text("".join(notes))


def debian_package_of(file: Path) -> str:
    """dpkg lists a library under /lib or under /usr/lib, which are one folder."""
    pattern = "*" + str(file.resolve()).removeprefix("/usr")
    return output_of("dpkg-query", "--search", pattern).partition(":")[0]


def copy_debian_licences(packages: Iterable[str], folder: Path) -> None:
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")
