import os

import pytest

from tests.command import SAMPLE


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with an awkward name, and a PATH on which no real scheduler can be found."""
    home = tmp_path / "Zoë's 100% $home"
    (home / ".config" / "sweeper").mkdir(parents=True)
    (home / "fleet").symlink_to(SAMPLE / "claude")
    (home / ".config" / "sweeper" / "config.toml").write_text('state = "~/state"\n[[source]]\npath = "~/fleet"\n')
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in [name for name in os.environ if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_")]:
        monkeypatch.delenv(name)
    return home


@pytest.fixture
def stand_in(home, tmp_path):
    """Puts a shell script on the PATH. It returns the file `$DATA`, in which the script may keep things."""

    def stand_in(name, script='echo "$@" >> "$DATA"'):
        program, data = tmp_path / "bin" / name, tmp_path / f"{name}.data"
        program.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin DATA='{data}'\n{script}\n")
        program.chmod(0o755)
        return data

    return stand_in
