"""The collector's recording file, and the secrets that must stay out of it."""

import base64
import json
import sys
import zlib

import pytest

from layerscope.collector import journal, secrets


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line]


def test_a_second_launch_is_appended(tmp_path):
    path = tmp_path / "run.lsrec"
    assert journal.add_launch(str(path), ["python", "one.py"])
    assert journal.add_launch(str(path), ["python", "two.py"])
    assert [line["launch"]["command"][1] for line in lines_of(path)] == ["one.py", "two.py"]


@pytest.mark.parametrize("text", ["my notes", '{"layerscope-recording":2,"launch":{}}\n'])
def test_another_kind_of_file_is_left_as_it_is(tmp_path, capfd, text):
    path = tmp_path / "run.lsrec"
    path.write_text(text)
    assert not journal.add_launch(str(path), [])
    assert path.read_text() == text
    assert "not a recording of this version" in capfd.readouterr().err


def test_half_a_line_from_a_crash_does_not_spoil_the_next(tmp_path):
    path = tmp_path / "run.lsrec"
    path.write_text('{"lap":[12,')
    writer = journal.Journal(str(path))
    writer.write("end", {"status": 0})
    assert json.loads(path.read_text().splitlines()[1]) == {"end": {"status": 0}, "process": writer.process}


def test_a_full_disk_names_the_file():
    with pytest.raises(OSError) as raised:
        journal.Journal("/dev/full").write("end", {})
    assert journal.cause_of(raised.value) == "/dev/full: No space left on device"


def test_a_packed_value_is_json_under_zlib_and_base64():
    packed = journal.packed({"shape": [2, 3]})
    assert zlib.decompress(base64.b64decode(packed["zlib"])) == b'{"shape":[2,3]}'
    assert packed["bytes"] == 15


@pytest.mark.parametrize(
    ("typed", "masked"),
    [
        ("train.py --password MADEUP --lr 0.1", "train.py --password *** --lr 0.1"),
        ("train.py --hf_token=MADEUP", "train.py --hf_token=***"),
        ("train.py --tokens 512 --tokenizer gpt2", "train.py --tokens 512 --tokenizer gpt2"),
    ],
)
def test_only_the_secrets_of_a_command_are_masked(typed, masked):
    assert secrets.masked_command(typed.split()) == masked.split()


def test_a_secret_is_masked_where_an_error_repeats_it(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train.py", "--password", "MADEUP1"])
    monkeypatch.setenv("WANDB_API_KEY", "MADEUP2")
    assert journal.cause_of(ValueError("tried MADEUP1 and MADEUP2\nmore")) == "ValueError: tried *** and ***"
