"""Adds Debian's Qt and Graphviz to a package that must work without them: the archive, or the wheel."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import bundle
from bundle import output_of

QT_PLUGINS = [
    "imageformats/libqjpeg.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",  # for dead keys
    "platforms/libqxcb.so",
    "platforms/libqoffscreen.so",
]
DOT_PLUGINS = ["libgvplugin_core.so.6", "libgvplugin_dot_layout.so.6"]


class LibraryChoice(NamedTuple):
    """Which of Debian's libraries a package leaves out, and for which it has another copy."""

    left_out: re.Pattern[str]
    substitutes: dict[str, Path]

    def copy_for(self, files: Iterable[Path], folder: Path, licences: Path) -> None:
        libraries = {
            name: self.substitutes.get(name, path)
            for name, path in bundle.needed_by(files).items()
            if bundle.is_of_the_system(path) and not self.left_out.match(name)
        }
        bundle.copy_libraries(libraries, folder)
        debians = filter(bundle.is_of_the_system, libraries.values())
        bundle.copy_debian_licences(set(map(bundle.debian_package_of, debians)), licences)


def add_qt(root: Path, programs: list[Path], more_plugins: list[str], choice: LibraryChoice, licences: Path) -> None:
    """The first program is the window. The other libraries that the programs need come along."""
    core = bundle.needed_by(programs[:1])["libQt6Core.so.6"]
    plugins = {name: core.parent / "qt6/plugins" / name for name in [*QT_PLUGINS, *more_plugins]}
    choice.copy_for([*programs, *plugins.values()], root / "lib/system", licences)
    bundle.copy_libraries(plugins, root / "lib/plugins")
    (root / "bin/qt.conf").write_text("[Paths]\nPrefix=..\nPlugins=lib/plugins\n")
    for program in programs:
        bundle.search_in(program, "../lib/system")
    for name in plugins:
        bundle.search_in(root / "lib/plugins" / name, "../../system")


def add_dot(root: Path, choice: LibraryChoice, licences: Path) -> None:
    """As a program of its own, in a folder of its own: nothing of ours links to Graphviz."""
    dot, folder = Path("/usr/bin/dot"), root / "lib/graphviz"
    plugins = {name: bundle.needed_by([dot])["libgvc.so.6"].parent / "graphviz" / name for name in DOT_PLUGINS}
    choice.copy_for([dot, *plugins.values()], folder, licences)
    bundle.copy_libraries(plugins, folder)
    shutil.copy(dot, folder / "dot")
    for file in folder.iterdir():
        bundle.search_in(file, ".")
    output_of("env", f"GVBINDIR={folder}", folder / "dot", "-c")  # lists the plug-ins
