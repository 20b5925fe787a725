"""Sweeps that may send, on a state that is damaged or cannot be written."""

import resource
import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest

from sweeper.core.errors import StateError
from sweeper.core.incidents import SendStatus
from sweeper.demo.simulation import Behaviour
from sweeper.recovery.dispatch import Dispatcher
from sweeper.store.state import open_state
from tests.recovery.scene import only


def test_lost_evidence_holds_a_send_back_for_one_sweep(scene):
    scene.lose()
    scene.sweep(act=False)
    next((scene.config.state_path / "evidence").glob("rows-*.parquet")).unlink()
    assert (scene.sweep().exit_status, scene.texts_to("reviewer")) == (3, [])
    scene.sweep()
    assert len(scene.texts_to("reviewer")) == 1


def test_rebuilt_evidence_forgets_no_send(scene):
    scene.lose()
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    (sent,) = scene.sweep().sent
    shutil.rmtree(scene.config.state_path / "evidence")
    scene.fleet.wait(minutes=6)
    scene.sweep()
    assert [attempt.send_id for attempt in only(scene.sweep()).actions] == [sent.send_id]
    assert len(scene.texts_to("reviewer")) == 1


def test_nothing_is_sent_while_there_is_no_room_to_record_it(scene):
    scene.lose()
    scene.sweep(act=False)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with scene.pipeline() as judge:
        plan = judge.evaluate().plan
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            with pytest.raises(sqlite3.OperationalError):
                Dispatcher(scene.config, judge.resender, lambda: plan, plan, 1).run()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert scene.server.requests == []
    assert [attempt.status for attempt in scene.sweep().sent] == [SendStatus.COMPLETED]


def test_a_damaged_value_in_a_whole_ledger_is_named_and_nothing_is_sent(scene):
    scene.lose()
    scene.sweep(act=False)
    ledger = scene.config.state_path / "ledger.db"
    whole = ledger.read_bytes()
    for damage in (
        "UPDATE cursors SET state = substr(state, 1, 20)",
        "UPDATE segments SET written_at = 'x' || written_at",
        "UPDATE incidents SET body = replace(body, 'rule', 'rume')",
        "INSERT INTO actions VALUES ('s', 'i', 'm', 'a', 'a', 'tmux', 'k', 1, 'sdnt', '', '', NULL, NULL)",
        "INSERT INTO resolutions VALUES ('i', '{')",
    ):
        ledger.write_bytes(whole)
        with closing(sqlite3.connect(ledger)) as database:
            database.executescript(damage)
        with pytest.raises(StateError, match=r"ledger\.db: is damaged \(a row cannot be read"):
            scene.sweep()
    assert scene.server.requests == []


def test_the_ledger_is_not_blamed_for_what_was_decoded_elsewhere(tmp_path):
    with pytest.raises(msgspec.DecodeError), open_state(tmp_path):
        msgspec.json.decode(b"{")
