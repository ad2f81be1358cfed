"""Writes a folder as a wheel, and finds which systems it suits."""

import base64
import csv
import hashlib
import io
import os
import re
import sys
import zipfile
from pathlib import Path

from build_folder import CACHE
from bundle import CannotPackage, output_of

AUDITWHEEL = "auditwheel==6.*"


def write_wheel(tree: Path, platform: str, folder: Path) -> Path:
    """The tree has a NAME-VERSION.dist-info with its METADATA. This adds WHEEL and RECORD."""
    (info,) = tree.glob("*.dist-info")
    tag = f"py3-none-{platform}"
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: layerscope\nRoot-Is-Purelib: false\nTag: {tag}\n")
    wheel, record = folder / f"{info.stem}-{tag}.whl", io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    files = sorted(filter(Path.is_file, tree.rglob("*")), key=lambda file: (file.is_relative_to(info), file))
    with zipfile.ZipFile(wheel.with_suffix(".part"), "w") as archive:

        def add(name: str, content: bytes, is_program: bool) -> None:
            entry = zipfile.ZipInfo(name)  # with no date, so that the same files give the same wheel
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            method = zipfile.ZIP_STORED if name.endswith(".xz") else zipfile.ZIP_DEFLATED
            archive.writestr(entry, content, method, compresslevel=9)

        for file in files:
            name, content = str(file.relative_to(tree)), file.read_bytes()
            add(name, content, bool(file.stat().st_mode & 0o100))
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            rows.writerow([name, f"sha256={digest}", len(content)])
        rows.writerow([f"{info.name}/RECORD", "", ""])
        add(f"{info.name}/RECORD", record.getvalue().encode(), False)
    return wheel.with_suffix(".part").replace(wheel)


def is_elf(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(4) == b"\x7fELF"


def needed_platform(tree: Path) -> str:
    """The manylinux tag of the latest glibc that a program or library in the tree asks for."""
    headers = output_of("objdump", "--private-headers", *filter(is_elf, filter(Path.is_file, tree.rglob("*"))))
    return f"manylinux_2_{max(map(int, re.findall(r' GLIBC_2[.]([0-9]+)', headers)))}_{os.uname().machine}"


def install_auditwheel() -> Path:
    environment = CACHE / "auditwheel"
    complete = environment / ".complete"
    if not complete.exists() or complete.read_text() != AUDITWHEEL:
        output_of(sys.executable, "-m", "venv", "--clear", environment)
        output_of(environment / "bin/pip", "install", "--quiet", AUDITWHEEL)
        complete.write_text(AUDITWHEEL)
    return environment / "bin/auditwheel"


def platform_in(report: str) -> str:
    """The manylinux tag that `auditwheel show` grants."""
    found = re.search(r'consistent with the following platform tag: "(manylinux_\w+)"', " ".join(report.split()))
    if not found:
        raise CannotPackage(f"auditwheel finds that the wheel is no manylinux wheel:\n{report}")
    return found[1]


def audited_platform(wheel: Path) -> str:
    return platform_in(output_of(install_auditwheel(), "show", wheel))
