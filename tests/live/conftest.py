"""The calls find the programs of this checkout's build, and keep nothing in the user's folders."""

import os

import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for variable in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    if programs := os.environ.get("LAYERSCOPE_PROGRAMS"):
        import layerscope.programs

        monkeypatch.setattr(layerscope.programs, "find", lambda name: os.path.join(programs, name))
