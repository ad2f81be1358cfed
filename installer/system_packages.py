"""The .deb and the relocatable .tar.gz. Both hold the build's LibTorch; with a CUDA one they are the GPU edition."""

import gzip
import re
from pathlib import Path

import bundle
import qt_and_dot
from build_folder import BuildFolder, programs_in
from bundle import output_of

# What must fit the machine's own kernel, drivers and fonts, and so stays out of the archive.
LEFT_TO_THE_SYSTEM = re.compile(
    r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|E?GL|GLX|GLdispatch|OpenGL|X11|X11-xcb|xcb|Xau|Xdmcp|"
    r"wayland-\w+|fontconfig|freetype|expat|z)\.so"
)
WAYLAND_PLUGINS = [
    "platforms/libqwayland-generic.so",
    "wayland-shell-integration/libxdg-shell.so",
    "wayland-decoration-client/libbradient.so",
    "wayland-graphics-integration-client/libqt-plugin-wayland-egl.so",  # without it the window has no title bar
]
DESCRIPTION = """shows what each layer of a PyTorch model costs
 Layerscope opens checkpoints, safetensors, TorchScript and exported programs,
 and shows the parameters, FLOPs, memory and time of every layer. It compares
 runs, follows GPU memory over epochs, and forecasts whether training fits.
"""


class SystemPackages:
    def __init__(self, build: BuildFolder, stage: Path) -> None:
        self.torch, self.is_gpu, self.version, self.dist = build.torch, build.is_gpu, build.version, build.dist
        self.name = "layerscope-gpu" if self.is_gpu else "layerscope"
        self.build, self.stage, self.root = build, stage, stage / "usr"
        self.licences = self.root / "share/doc/layerscope/third-party"
        self.programs = programs_in(self.root)

    def install(self) -> None:
        self.build.install(self.root)
        for page in (self.root / "share/man/man1").iterdir():
            page.with_name(page.name + ".gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
            page.unlink()
        worker = self.programs[-1]
        own = {name: path for name, path in bundle.needed_by([worker]).items() if not bundle.is_of_the_system(path)}
        bundle.copy_libraries(own, self.root / "lib/layerscope")
        bundle.copy_torch_licences(own.values(), self.torch, self.licences)
        bundle.copy_debian_licences(bundle.COMPILED_IN, self.licences)
        bundle.search_in(worker, "../lib/layerscope")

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

    def write_archive(self) -> Path:
        """The .deb gets Qt and dot from Debian. The archive brings them along."""
        choice = qt_and_dot.LibraryChoice(LEFT_TO_THE_SYSTEM, {})
        qt_and_dot.add_qt(self.root, self.programs, WAYLAND_PLUGINS, choice, self.licences)
        bundle.search_in(self.programs[-1], "../lib/layerscope", "../lib/system")
        qt_and_dot.add_dot(self.root, choice, self.licences)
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
