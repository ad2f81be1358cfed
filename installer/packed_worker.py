"""The wheel's worker: it gets a LibTorch without MKL, and both are packed with xz, which a wheel itself may not use."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import bundle
from build_folder import CACHE, INSTALLER, BuildFolder
from bundle import CannotPackage, output_of

CONDA_PROGRAMS = ("micromamba", "mamba", "conda")
# Blocks are packed and unpacked in parallel.
XZ = ["xz", "--x86", "--lzma2=preset=6,dict=64MiB", "--block-size=64MiB", "--threads=0", "--stdout"]
# Packing a larger file takes minutes, so the result is kept for the next time.
KEPT_FROM_BYTES = 20 << 20


def why_unavailable(build: BuildFolder) -> str | None:
    if build.is_gpu or not any(build.torch.glob("conda-meta/libtorch-*.json")):
        return (
            "The wheel of the programs needs a build against conda-forge's CPU LibTorch. Make one with: micromamba "
            "create -p DIR -c conda-forge 'libtorch=2.13.*=cpu*' && TORCH_PREFIX=DIR ./run package wheels"
        )
    if not any(map(shutil.which, CONDA_PROGRAMS)):
        return "The wheel of the programs takes its LibTorch from conda-forge. Install micromamba, mamba or conda."
    return None


def install_libtorch(build: BuildFolder) -> Path:
    """conda-forge's OpenBLAS build of the version that the worker was built against. It has the same interface."""
    version = json.loads(next(build.torch.glob("conda-meta/libtorch-*.json")).read_text())["version"]
    prefix = CACHE / f"wheel-libtorch-{version}"
    if not (prefix / ".complete").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        conda = next(filter(shutil.which, CONDA_PROGRAMS))
        # With OpenMP, OpenBLAS shares LibTorch's threads and obeys --threads.
        packages = [f"libtorch={version}=cpu_generic*", "libopenblas=*=*openmp*", "libexpat"]
        channel = ["--override-channels", "--channel", "conda-forge"]
        output_of(conda, "create", "--quiet", "--yes", "--prefix", prefix, *channel, *packages)
        (prefix / ".complete").touch()
    return prefix


def own_name(library: Path) -> str:
    return output_of("patchelf", "--print-soname", library).strip() or library.name


def gather(worker: Path, libtorch: Path, folder: Path, left_out: re.Pattern[str]) -> dict[str, Path]:
    """Moves the worker into the folder, beside copies of its libraries. Returns where those came from."""
    output_of("patchelf", "--force-rpath", "--set-rpath", libtorch / "lib", worker)
    needed = [path for name, path in bundle.needed_by([worker]).items() if not left_out.match(name)]
    libraries = {own_name(path): path for path in needed}
    bundle.copy_libraries(libraries, folder)
    worker = worker.rename(folder / worker.name)
    bundle.search_in(worker, ".")
    # Several names are links to one library, such as BLAS and LAPACK to OpenBLAS. A wheel cannot hold links.
    for file in folder.iterdir():
        names = output_of("patchelf", "--print-needed", file).split()
        links = [name for name in names if name not in libraries and not left_out.match(name)]
        changes = [word for name in links for word in ("--replace-needed", name, own_name(libtorch / "lib" / name))]
        if changes:
            output_of("patchelf", *changes, file)
    if missing := re.findall(r"undefined symbol: \S+|\S+ => not found", output_of("ldd", "--function-relocs", worker)):
        raise CannotPackage(f"The worker does not fit the LibTorch in {libtorch}: {missing[0]}")
    return libraries


def compress(file: Path, target: Path) -> None:
    part = target.with_name(f"{target.name}.{os.getpid()}.part")
    with part.open("wb") as output:
        subprocess.run([*XZ, file], stdout=output, stderr=subprocess.PIPE, text=True, check=True)
    part.replace(target)


def pack(folder: Path, launcher: Path, kept: Path) -> None:
    """Replaces each file by its .xz, and writes the script that unpacks them and starts the worker."""
    kept.mkdir(exist_ok=True)
    whole = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        whole.update(f"{file.name} {digest}\n".encode())
        packed = file.with_name(file.name + ".xz")
        if file.stat().st_size < KEPT_FROM_BYTES:
            compress(file, packed)
        else:
            if not (earlier := kept / f"{digest}.xz").exists():
                compress(file, earlier)
            shutil.copyfile(earlier, packed)
        file.unlink()
    launcher.write_text((INSTALLER / "start_worker.sh").read_text().replace("@DIGEST@", whole.hexdigest()[:16]))
    launcher.chmod(0o755)
