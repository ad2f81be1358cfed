"""Keeps the files that Layerscope sends, by the hash of their content, in a private folder of bounded size."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import os
import shutil
import tempfile
import time
from typing import Any

from .link import Call, Refusal

DEFAULT_MIB = 20480
# The collector is small, and a script that is being recorded may still import from it.
CODE_SECONDS = 90 * 86400
CODE = "code-"
DRAFT = "draft-"
DRAFT_SECONDS = 3600


def folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "layerscope", "received")


def make_private_folder(path: str) -> None:
    os.makedirs(path, mode=0o700, exist_ok=True)
    os.chmod(path, 0o700)


def size_text(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def size_of(entry: str) -> int:
    return sum(os.path.getsize(os.path.join(top, name)) for top, _, names in os.walk(entry) for name in names)


def remove_stale_entries() -> None:
    for entry in os.scandir(folder()):
        longest = CODE_SECONDS if entry.name.startswith(CODE) else DRAFT_SECONDS
        with contextlib.suppress(OSError):  # another login has been quicker
            if entry.name.startswith((CODE, DRAFT)) and time.time() - entry.stat().st_mtime > longest:
                shutil.rmtree(entry.path)


def make_room(files: list[dict[str, Any]]) -> None:
    """Drops the entries that were used longest ago, until these files fit too."""
    bound = int(os.environ.get("LAYERSCOPE_CACHE_MIB") or DEFAULT_MIB) << 20
    total = sum(file["size"] for file in files)
    if total > bound:
        raise Refusal(
            f"keeps at most {size_text(bound)} of files for Layerscope, and these have {size_text(total)}. Send "
            "shapes only, open a copy that is on the host, or raise LAYERSCOPE_CACHE_MIB there.",
            "shapes only",
        )
    wanted = {file["hash"] for file in files}
    others = [it for it in os.scandir(folder()) if it.name not in wanted and not it.name.startswith((CODE, DRAFT))]
    for entry in sorted(others, key=lambda it: it.stat().st_mtime, reverse=True):
        total += size_of(entry.path)
        if total > bound:
            shutil.rmtree(entry.path, ignore_errors=True)


def receive(call: Call, place: int, file: dict[str, Any], draft: str) -> str:
    if shutil.disk_usage(draft).free < file["size"]:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    call.send(want=place)
    digest = hashlib.blake2b(digest_size=32)
    with open(os.path.join(draft, file["name"]), "wb") as written:
        while payload := call.receive()[1]:
            written.write(payload)
            digest.update(payload)
            os.utime(draft)
            call.send(got=len(payload))
    if digest.hexdigest() != file["hash"]:
        raise Refusal(f"got another {file['name']} than was announced, so it changed while it was sent. Try again.")
    return written.name


def unpack(bundle: str) -> None:
    """It is JSON, with the text of each file by its path."""
    with open(bundle, "rb") as file:
        texts = json.load(file)
    for name, text in texts.items():
        path = os.path.join(os.path.dirname(bundle), name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as written:
            written.write(text)


def entry_for(call: Call, place: int, file: dict[str, Any], is_code: bool) -> str:
    """Returns the path of the file, under its own name. An entry appears whole, by a rename."""
    entry = os.path.join(folder(), CODE * is_code + file["hash"])
    if not os.path.isdir(entry) or not os.listdir(entry):
        with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder()) as drafts:
            os.mkdir(draft := os.path.join(drafts, "entry"))
            received = receive(call, place, file, draft)
            if is_code:
                unpack(received)
            os.utime(drafts)
            with contextlib.suppress(OSError):  # another login has been quicker
                os.rename(draft, entry)
    os.utime(entry)
    path = os.path.join(entry, file["name"])
    if not os.path.exists(path):  # the same content has come under another name
        os.symlink(os.path.basename(os.path.realpath(os.path.join(entry, os.listdir(entry)[0]))), path)
    return path


def check_unchanged(original: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):
        status = os.stat(original["path"])
        if (status.st_size, status.st_mtime_ns // 10**6) == (original["size"], original["modified"]):
            return
    raise Refusal(f"no longer has {original['path']} as it was when it was opened. Open it again.")


def store(call: Call, files: list[dict[str, Any]], originals: list[dict[str, Any]], is_code: bool) -> dict[str, Any]:
    """`originals` are the host's own files, of which Layerscope has read copies."""
    for original in originals:
        check_unchanged(original)
    try:
        os.makedirs(os.path.dirname(folder()), mode=0o700, exist_ok=True)
        make_private_folder(folder())
        remove_stale_entries()
        if not is_code:
            make_room(files)
        return {"paths": [entry_for(call, place, file, is_code) for place, file in enumerate(files)]}
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        needed = size_text(sum(file["size"] for file in files))
        cause = f"has no room for {needed}" if is_full else "does not let Layerscope write"
        raise Refusal(
            f"{cause} in {folder()}: {error.strerror}. {'Make room there' if is_full else 'Check its rights'}, or set "
            "XDG_CACHE_HOME on the host to another folder.",
            "shapes only" if is_full and not is_code else "none",
        ) from None
