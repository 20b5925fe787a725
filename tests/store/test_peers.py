import os
from datetime import UTC, datetime, timedelta

import pytest

from sweeper.config import Config
from sweeper.config.schema import PeerConfig
from sweeper.store.heartbeat import HEARTBEAT, write_heartbeat
from sweeper.store.peers import look_at_peers

SWEPT = datetime(2026, 3, 4, 12, 15, tzinfo=UTC)


def look(folder, patience=30, **keys):
    (peer,) = look_at_peers(Config(peer=(PeerConfig(state=folder, **keys),)), patience)
    return peer


def test_a_peer_is_silent_only_after_two_missed_sweeps(tmp_path):
    write_heartbeat(tmp_path, "birch", SWEPT, 1)
    peer = look(tmp_path)
    assert (peer.host, peer.last_sweep_at, peer.exit_status, peer.problem) == ("birch", SWEPT, 1, None)
    assert not peer.is_silent(SWEPT + timedelta(hours=2, minutes=5))
    assert peer.is_silent(SWEPT + timedelta(hours=3))


def test_a_last_sweep_that_is_dated_ahead_does_not_pass_for_a_recent_one(tmp_path):
    write_heartbeat(tmp_path, "birch", SWEPT + timedelta(days=45), 0)
    assert look(tmp_path).is_silent(SWEPT)


def test_the_config_may_name_a_peer(tmp_path):
    write_heartbeat(tmp_path, "raspberrypi", SWEPT, 0)
    assert look(tmp_path, host="attic").host == "attic"


@pytest.mark.parametrize(("content", "problem"), [(None, "check that it is mounted"), ('{"host": "bi', "is damaged")])
def test_a_peer_that_cannot_be_read_never_passes_for_health(tmp_path, content, problem):
    if content:
        (tmp_path / HEARTBEAT).write_text(content)
    assert problem in look(tmp_path).problem
    assert look(tmp_path).is_silent(SWEPT)


def test_a_mount_that_hangs_does_not_hang_the_sweep(tmp_path):
    os.mkfifo(tmp_path / HEARTBEAT)  # opening it blocks, as on a dead mount
    assert "does not answer" in look(tmp_path, patience=0).problem
    assert "does not answer" in look(tmp_path, patience=3600).problem, "it is not tried again while it is stuck"
    (tmp_path / HEARTBEAT).write_bytes(b"")
