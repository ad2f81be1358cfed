"""Trims the data of ICU, which Qt links to. Most of its 31 MB are for things that neither Qt nor we ask of it."""

import re
from pathlib import Path

from bundle import output_of

# Word breaks, transliteration, legacy encodings, and names in every language. Sorting and case rules stay.
UNUSED = re.compile(r"(brkitr|curr|lang|rbnf|region|translit|unit|zone)/|.*\.cnv$|unames\.icu$")


def trim(library: Path, scratch: Path) -> None:
    """The library is only one array, which holds a package of ICU's. It is linked anew around a smaller one."""
    name = "icudt" + library.name.rpartition(".")[2]
    data, removed, source = scratch / f"{name}l.dat", scratch / "removed.txt", scratch / "data.s"
    output_of("objcopy", "--output-target=binary", "--only-section=.rodata", library, data)
    removed.write_text("".join(f"{item}\n" for item in output_of("icupkg", "-l", data).split() if UNUSED.match(item)))
    output_of("icupkg", "--ignore-deps", "--remove", removed, data)
    symbol = f"{name}_dat"
    source.write_text(
        f'.section .rodata\n.balign 16\n.globl {symbol}\n.type {symbol}, @object\n{symbol}:\n.incbin "{data.name}"\n'
    )
    options = ["-shared", "-nostdlib", "-s", f"-Wl,-soname,{library.name},-z,noexecstack"]
    output_of("env", "--chdir", scratch, "cc", *options, source, "-o", library)
