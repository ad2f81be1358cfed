"""Writes the two wheels, a .deb and a relocatable .tar.gz to BUILD_DIR/dist."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from app_wheel import write_app_wheel
from build_folder import CHECKOUT, BuildFolder
from bundle import CannotPackage, output_of
from packed_worker import why_unavailable
from system_packages import SystemPackages


def write_pure_wheel(build: BuildFolder, stage: Path) -> Path:
    """With Debian's own Python, which has hatchling."""
    hatchling = ["/usr/bin/python3", "-B", "-m", "hatchling"]
    output_of("env", "--chdir", CHECKOUT, *hatchling, "build", "-t", "wheel", "-d", stage)
    wheel = stage / f"layerscope-{build.version}-py3-none-any.whl"
    wheel.chmod(0o644)  # hatchling leaves it readable only by its owner
    return wheel.replace(build.dist / wheel.name)


def write_all(build: BuildFolder, stage: Path, only_wheels: bool) -> Iterator[Path]:
    yield write_pure_wheel(build, stage)
    if not (obstacle := why_unavailable(build)):
        yield write_app_wheel(build, stage / "wheel")
    elif only_wheels:
        raise CannotPackage(obstacle)
    else:
        print(f"layerscope-app is left out. {obstacle}", file=sys.stderr)
    if not only_wheels:
        packages = SystemPackages(build, stage / "system")
        packages.install()
        yield packages.write_deb()
        yield packages.write_archive()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path, metavar="BUILD_DIR")
    parser.add_argument("only", nargs="?", choices=["wheels"], help="leave out the .deb and the .tar.gz")
    given = parser.parse_args()
    build = BuildFolder(given.build_dir.resolve())
    build.dist.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=build.path) as stage:
        for file in write_all(build, Path(stage), given.only == "wheels"):
            print(f"{file} ({file.stat().st_size / 1e6:.1f} MB)", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{shutil.which(error.cmd[0]) or error.cmd[0]} failed: {error.stderr}")
    except CannotPackage as error:
        sys.exit(str(error))
