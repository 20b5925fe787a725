"""The storylines write what they claim to. What a sweep makes of them is tested with the samples and the demo."""

import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from sweeper.demo.simulation import Era, Fleet
from sweeper.demo.simulation.scenarios import ack_then_crash, no_receipt, replay_loop
from sweeper.demo.simulation.timeline import play


@pytest.mark.parametrize("era", Era, ids=lambda era: era.name)
def test_the_fresh_session_finds_an_empty_inbox(tmp_path, era):
    with Fleet(tmp_path, era) as fleet:
        play(fleet, ack_then_crash(fleet, fleet.now))
        fresh = fleet.agents["quill"].transcript.path
        [dead] = set(fresh.parent.iterdir()) - {fresh}
    assert "pull request 304" in dead.read_text() and "Release 2.8" in dead.read_text()
    assert "make test-payments" in dead.read_text().splitlines()[-1]
    assert "Inbox empty" in fresh.read_text()


def test_the_loop_has_the_depths_and_the_duplicate_acks_of_the_incident(tmp_path):
    with Fleet(tmp_path) as fleet:
        play(fleet, replay_loop(fleet, fleet.now))
        acks = Counter(fleet.store.comms.execute("SELECT content FROM messages WHERE from_session = 'bastian'"))
    log = fleet.log.path.read_text()
    assert re.findall(r"scheduling force_restart \(deque depth=(\d)", log) == ["3", "6", "7", "7"]
    assert re.findall(r"requeued (\d)", log) == ["2", "5", "6", "6"]
    assert acks.total() - len(acks) == 10


@pytest.mark.parametrize("minute", [0, 31, 53, 58, 59])
def test_both_wakes_fail_for_two_days_whenever_they_start(tmp_path, minute):
    with Fleet(tmp_path, Era.AUG1, datetime(2026, 8, 4, 9, minute, 59, tzinfo=UTC)) as fleet:
        play(fleet, no_receipt(fleet, fleet.now))
        rows = fleet.store.agents.execute("SELECT count(*), max(fired_at) FROM pending_schedule_wakes GROUP BY prompt")
    assert [count for count, _ in rows] == [48, 48]
    assert all(6 * 60 < fleet.now.timestamp() - newest < 15 * 60 for _, newest in rows)


def test_storylines_played_together_stay_in_time_order(tmp_path):
    with Fleet(tmp_path, Era.AUG1) as fleet:
        play(fleet, *(script(fleet, fleet.now) for script in (ack_then_crash, replay_loop, no_receipt)))
        rows = fleet.store.comms.execute("SELECT from_session, to_session FROM messages ORDER BY timestamp")
    assert re.findall(r"^comms: (\w+) -> (\w+)", fleet.log.path.read_text(), re.MULTILINE) == rows
