import socket

import pytest

from sweeper.core.machine import machine_name


@pytest.mark.parametrize(
    ("script", "name"), [('[ "$2" = LocalHostName ] && echo Birch', "Birch"), ("echo $2", "HostName")]
)
def test_a_mac_goes_by_the_name_that_its_owner_gave_it_and_not_the_networks(tmp_path, script, name):
    scutil = tmp_path / "scutil"
    scutil.write_text(f"#!/bin/sh\n{script}\n")
    scutil.chmod(0o755)
    assert machine_name("darwin", str(scutil)) == name
    assert machine_name("linux", str(scutil)) == socket.gethostname()
