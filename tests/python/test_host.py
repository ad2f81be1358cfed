"""The agent's side of the link to a host: its frames, its cache of files, and the copies that it serves."""

import hashlib
import io
import os
import sys
from pathlib import Path

import pytest

from layerscope.host import cache, files, link


class Call(link.Call):
    """Keeps what the agent sends, and answers each wish for a file with the next of `contents`."""

    def __init__(self, *contents):
        super().__init__(1)
        self.contents, self.fields, self.payload = list(contents), {}, b""

    def send(self, payload=b"", **fields):
        self.fields.update(fields)
        self.payload += payload
        if "want" in fields:
            self.deliver(({}, self.contents.pop(0)))
            self.deliver(({}, b""))


def hash_of(content):
    return hashlib.blake2b(content, digest_size=32).hexdigest()


def store(content, name="model.pt", sent=None):
    """The path of the file on the host, and whether its content had to be sent."""
    call = Call(sent or content)
    answer = cache.store(call, [{"name": name, "size": len(content), "hash": hash_of(content)}], [], False)
    return Path(answer["paths"][0]), not call.contents


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LAYERSCOPE_CACHE_MIB", "1")


def test_a_frame_is_read_as_it_was_sent(capfdbinary, monkeypatch):
    link.Call(7).send(b"two\nlines", start=3)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(capfdbinary.readouterr().out + b'{"call": 8')))
    assert link.read_frame() == ({"call": 7, "bytes": 9, "start": 3}, b"two\nlines")
    assert link.read_frame() is None


def test_a_cancelled_call_stops_waiting():
    call = link.Call(1)
    call.cancel()
    with pytest.raises(link.Cancelled):
        call.receive()


def test_the_same_content_is_sent_once_whatever_its_name():
    assert store(b"weights")[1]
    path, was_sent = store(b"weights", "other.pt")
    assert (path.name, path.read_bytes(), was_sent) == ("other.pt", b"weights", False)
    assert os.stat(cache.folder()).st_mode & 0o777 == 0o700


def test_a_file_that_changes_on_its_way_leaves_nothing():
    with pytest.raises(link.Refusal, match="changed while it was sent"):
        store(b"weights", sent=b"altered")
    assert os.listdir(cache.folder()) == []


def test_the_file_that_was_used_longest_ago_makes_room():
    first, second = (store(letter * 400_000)[0] for letter in (b"a", b"b"))
    for age, path in enumerate((second, first)):
        os.utime(path.parent, (1000 - age, 1000 - age))
    store(b"a" * 400_000)
    third, _ = store(b"c" * 400_000)
    assert [path.exists() for path in (first, second, third)] == [True, False, True]


def test_a_file_larger_than_the_cache_is_refused_with_a_remedy():
    with pytest.raises(link.Refusal, match="keeps at most 1.0 MiB") as raised:
        store(bytes(2 << 20))
    assert raised.value.remedy == "shapes only"


@pytest.mark.parametrize(
    ("now", "start"),
    [(b"1,10\n2,20\n", 5), (b"1,99\n2,20\n", 0), (b"1,", 0)],
    ids=["grown", "written anew", "cut short"],
)
def test_only_what_was_added_to_a_log_is_sent(tmp_path, now, start):
    copy, call = b"1,10\n", Call()
    (tmp_path / "log.csv").write_bytes(now)
    files.read_file(call, str(tmp_path / "log.csv"), len(copy), hash_of(copy + copy))
    assert (call.fields["start"], call.payload) == (start, now[start:])


def test_a_shard_is_listed_with_the_rest_of_its_model(tmp_path):
    model = ["config.json", "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
    for name in [*model, "notes.txt"]:
        (tmp_path / name).touch()
    assert [Path(each["path"]).name for each in files.list_files(Call(), str(tmp_path / model[1]))["files"]] == model


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(link.Refusal, match="gone.pt: No such file"):
        files.list_files(Call(), str(tmp_path / "gone.pt"))
