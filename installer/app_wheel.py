"""The wheel layerscope-app: the programs, with every library that they need but the C library."""

import re
import shutil
from pathlib import Path

import bundle
import icu_data
import packed_worker
import qt_and_dot
from build_folder import CHECKOUT, INSTALLER, BuildFolder, programs_in
from bundle import CannotPackage
from wheel_file import audited_platform, needed_platform, write_wheel

GLIBC = re.compile(r"ld-linux|lib(c|m|mvec|dl|rt|pthread|resolv)\.so")
# Debian 12's own builds of these need a later glibc than Ubuntu 22.04 has.
FROM_CONDA = ["libstdc++.so.6", "libgcc_s.so.1", "libexpat.so.1"]
METADATA = """Metadata-Version: 2.1
Name: layerscope-app
Version: {version}
Summary: Layerscope's window and command line, which show what each layer of a PyTorch model costs
License: GPL-3.0-or-later
Requires-Python: >=3.9
Description-Content-Type: text/markdown

Install it with `pip install "layerscope[app]"`, and open a model with `layerscope model.pt`. It brings its own Qt and
LibTorch, and neither needs nor changes the PyTorch of your environment.
"""
ENTRY_POINTS = """[console_scripts]
layerscope = layerscope_app:start_window
layerscope-cli = layerscope_app:start_command_line
"""


def add_description(info: Path, version: str) -> None:
    (info / "licenses").mkdir(parents=True)
    (info / "METADATA").write_text(METADATA.format(version=version))
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    shutil.copyfile(CHECKOUT / "LICENSE", info / "licenses/LICENSE")


def add_programs(build: BuildFolder, root: Path, installed: Path) -> None:
    """The manual and the desktop's files stay out, since nothing would find them in an environment."""
    build.install(installed)
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(INSTALLER / "layerscope_app", root, ignore=no_caches)
    shutil.copytree(installed / "share/layerscope", root / "share/layerscope", ignore=no_caches)
    (installed / "bin").rename(root / "bin")


def add_libraries(root: Path, libtorch: Path, licences: Path, scratch: Path) -> None:
    *programs, worker = programs_in(root)
    choice = qt_and_dot.LibraryChoice(GLIBC, {name: libtorch / "lib" / name for name in FROM_CONDA})
    origins = packed_worker.gather(worker, libtorch, root / "lib/worker", GLIBC).values()
    bundle.copy_torch_licences([*origins, *choice.substitutes.values()], libtorch, licences)
    debians = {bundle.debian_package_of(path) for path in origins if bundle.is_of_the_system(path)}
    bundle.copy_debian_licences([*debians, *bundle.COMPILED_IN, "xz-utils"], licences)
    # Debian's copyright files only refer to these texts.
    shutil.copytree("/usr/share/common-licenses", licences / "common-licenses")
    qt_and_dot.add_qt(root, programs, [], choice, licences)
    qt_and_dot.add_dot(root, choice, licences)
    system = root / "lib/system"
    icu_data.trim(next(system.glob("libicudata.so.*")), scratch)
    choice.copy_for([Path("/usr/bin/xz")], system, licences)
    bundle.search_in(Path(shutil.copy("/usr/bin/xz", system)), ".")


def write_app_wheel(build: BuildFolder, stage: Path) -> Path:
    tree = stage / "tree"
    root, info = tree / "layerscope_app", tree / f"layerscope_app-{build.version}.dist-info"
    libtorch = packed_worker.install_libtorch(build)
    add_description(info, build.version)
    add_programs(build, root, stage / "installed")
    add_libraries(root, libtorch, info / "licenses/third-party", stage)
    tag = needed_platform(tree)  # before the worker is packed, since auditwheel cannot look into its files
    packed_worker.pack(root / "lib/worker", programs_in(root)[-1], libtorch / "packed")
    wheel = write_wheel(tree, tag, stage)
    if (granted := audited_platform(wheel)) != tag:
        raise CannotPackage(f"auditwheel finds that {wheel.name} is for {granted}, which its tag does not say.")
    return wheel.replace(build.dist / wheel.name)
