import shutil

import pytest

from tests.command import SAMPLE


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with a PinkyBot and its transcripts in the usual places."""
    home = tmp_path / 'the "home" é'
    shutil.copytree(SAMPLE / "PinkyBot", home / "PinkyBot")
    shutil.copytree(SAMPLE / "claude", home / ".claude")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.delenv("BB_DATA_DIR", raising=False)
    return home
