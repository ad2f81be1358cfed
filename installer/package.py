"""Writes the wheel, a .deb and a relocatable .tar.gz to BUILD_DIR/dist: package.py BUILD_DIR

The last two hold the LibTorch that the build uses. With a CUDA one they are the GPU edition.
"""

import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bundle
from bundle import output_of

# What must fit the machine's own kernel, drivers and fonts, and so stays out of the archive.
LEFT_TO_THE_SYSTEM = re.compile(
    r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|E?GL|GLX|GLdispatch|OpenGL|X11|X11-xcb|xcb|Xau|Xdmcp|"
    r"wayland-\w+|fontconfig|freetype|expat|z)\.so"
)
QT_PLUGINS = [
    "imageformats/libqjpeg.so",
    "platforms/libqxcb.so",
    "platforms/libqoffscreen.so",
    "platforms/libqwayland-generic.so",
    "wayland-shell-integration/libxdg-shell.so",
    "wayland-decoration-client/libbradient.so",
    "wayland-graphics-integration-client/libqt-plugin-wayland-egl.so",  # without it the window has no title bar
]
DOT_PLUGINS = ["libgvplugin_core.so.6", "libgvplugin_dot_layout.so.6"]
COMPILED_IN = ["nlohmann-json3-dev", "libcli11-dev", "libprotozero-dev"]
DESCRIPTION = """shows what each layer of a PyTorch model costs
 Layerscope opens checkpoints, safetensors, TorchScript and exported programs,
 and shows the parameters, FLOPs, memory and time of every layer. It compares
 runs, follows GPU memory over epochs, and forecasts whether training fits.
"""


class Package:
    def __init__(self, build: Path, stage: Path) -> None:
        cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
        self.torch = Path(cache["TORCH_PREFIX"])
        self.is_gpu = (self.torch / "lib/libtorch_cuda.so").exists()
        self.name = "layerscope-gpu" if self.is_gpu else "layerscope"
        self.version = cache["CMAKE_PROJECT_VERSION"]
        self.build, self.stage, self.root = build, stage, stage / "usr"
        self.licences = self.root / "share/doc/layerscope/third-party"
        self.programs = [self.root / f"bin/layerscope{ending}" for ending in ("", "-cli", "-image", "-worker")]
        self.dist = build / "dist"

    def install(self) -> None:
        output_of("cmake", "--install", self.build, "--prefix", self.root, "--strip")
        for page in (self.root / "share/man/man1").iterdir():
            page.with_name(page.name + ".gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
            page.unlink()
        worker = self.programs[-1]
        own = {name: path for name, path in bundle.needed_by([worker]).items() if not bundle.is_of_the_system(path)}
        bundle.copy_libraries(own, self.root / "lib/layerscope")
        bundle.copy_torch_licences(own.values(), self.torch, self.licences)
        bundle.copy_debian_licences(COMPILED_IN, self.licences)
        search_in(worker, "layerscope")

    def dependencies(self) -> list[str]:
        files = [*self.programs, *(self.root / "lib/layerscope").iterdir()]
        named = {name for file in files for name in output_of("patchelf", "--print-needed", file).split()}
        libraries = [path for name, path in bundle.needed_by(self.programs).items() if name in named]
        packages = {bundle.debian_package_of(path) for path in libraries if bundle.is_of_the_system(path)}
        versions = {name: output_of("dpkg-query", "--show", "--showformat=${Version}", name) for name in packages}
        return [f"{name} (>= {re.split('[-+]', versions[name])[0]})" for name in sorted(packages)]

    def write_deb(self) -> Path:
        architecture = output_of("dpkg", "--print-architecture").strip()
        fields = {
            "Package": self.name,
            "Version": self.version,
            "Architecture": architecture,
            "Maintainer": "The Layerscope project",
            "Installed-Size": output_of("du", "--summarize", "--block-size=1K", self.root).split()[0],
            "Depends": ", ".join(
                [*self.dependencies(), "qt6-qpa-plugins", "qt6-wayland", "graphviz", "fonts-dejavu-core"]
            ),
            "Conflicts": "layerscope" if self.is_gpu else "layerscope-gpu",
            "Replaces": "layerscope" if self.is_gpu else "layerscope-gpu",
            "Section": "devel",
            "Priority": "optional",
            "Description": DESCRIPTION.rstrip(),
        }
        (self.stage / "DEBIAN").mkdir()
        (self.stage / "DEBIAN/control").write_text("".join(f"{key}: {value}\n" for key, value in fields.items()))
        file = self.dist / f"{self.name}_{self.version}_{architecture}.deb"
        # CUDA's kernels are compressed already, so xz would spend half an hour on them for little.
        packing = ["-Zzstd", "-z3"] if self.is_gpu else ["-Zxz", "-z6"]
        output_of("dpkg-deb", "--root-owner-group", *packing, "--build", self.stage, file.with_suffix(".part"))
        return file.with_suffix(".part").replace(file)

    def add_qt(self) -> None:
        """The .deb gets these from Debian. The archive brings them along."""
        core = bundle.needed_by(self.programs[:1])["libQt6Core.so.6"]
        plugins = {name: core.parent / "qt6/plugins" / name for name in QT_PLUGINS}
        needed = bundle.needed_by([*self.programs, *plugins.values()])
        libraries = {
            name: path
            for name, path in needed.items()
            if bundle.is_of_the_system(path) and not LEFT_TO_THE_SYSTEM.match(name)
        }
        bundle.copy_libraries(libraries, self.root / "lib/system")
        bundle.copy_libraries(plugins, self.root / "lib/plugins")
        bundle.copy_debian_licences({bundle.debian_package_of(path) for path in libraries.values()}, self.licences)
        (self.root / "bin/qt.conf").write_text("[Paths]\nPrefix=..\nPlugins=lib/plugins\n")
        for program in self.programs[:-1]:
            search_in(program, "system")
        search_in(self.programs[-1], "layerscope", "system")

    def add_dot(self) -> None:
        """As a program of its own, in a folder of its own: nothing of ours links to Graphviz."""
        dot, folder = Path("/usr/bin/dot"), self.root / "lib/graphviz"
        plugins = {name: bundle.needed_by([dot])["libgvc.so.6"].parent / "graphviz" / name for name in DOT_PLUGINS}
        needed = bundle.needed_by([dot, *plugins.values()])
        libraries = {name: path for name, path in needed.items() if not LEFT_TO_THE_SYSTEM.match(name)}
        bundle.copy_libraries({**libraries, **plugins}, folder)
        bundle.copy_debian_licences({bundle.debian_package_of(path) for path in libraries.values()}, self.licences)
        shutil.copy(dot, folder / "dot")
        for file in folder.iterdir():
            output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", file)
        output_of("env", f"GVBINDIR={folder}", folder / "dot", "-c")  # lists the plug-ins

    def write_archive(self) -> Path:
        self.add_qt()
        self.add_dot()
        name = f"{self.name}-{self.version}-linux-{output_of('uname', '--machine').strip()}"
        self.root.rename(self.stage / name)
        file = self.dist / f"{name}.tar.gz"
        packer = "pigz -1" if self.is_gpu else "pigz -6"
        output_of(
            "tar",
            "--create",
            "--owner=0",
            "--group=0",
            f"--use-compress-program={packer}",
            "--file",
            file.with_suffix(".part"),
            "--directory",
            self.stage,
            name,
        )
        return file.with_suffix(".part").replace(file)

    def write_wheel(self) -> Path:
        """With Debian's own Python, which has hatchling."""
        root = Path(__file__).resolve().parent.parent
        output_of(
            "env", "--chdir", root, "/usr/bin/python3", "-m", "hatchling", "build", "-t", "wheel", "-d", self.dist
        )
        wheel = self.dist / f"layerscope-{self.version}-py3-none-any.whl"
        wheel.chmod(0o644)  # hatchling leaves it readable only by its owner
        return wheel


def search_in(program: Path, *folders: str) -> None:
    """As an RPATH, which unlike a RUNPATH also holds for the libraries that it loads."""
    path = ":".join(f"$ORIGIN/../lib/{folder}" for folder in folders)
    output_of("patchelf", "--force-rpath", "--set-rpath", path, program)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    (build / "dist").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=build) as folder:
        package = Package(build, Path(folder, "stage"))
        package.install()
        for write in (package.write_wheel, package.write_deb, package.write_archive):
            file = write()
            print(f"{file} ({file.stat().st_size / 1e6:.1f} MB)", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{shutil.which(error.cmd[0]) or error.cmd[0]} failed: {error.stderr}")
