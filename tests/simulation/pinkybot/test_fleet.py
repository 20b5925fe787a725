import gzip
import json
from datetime import timedelta

import pytest

from sweeper.simulation import Cli, Delivery, Era, Fleet, Journal, Outcome


def records(agent):
    return [json.loads(line) for line in agent.transcript.path.read_text().splitlines()]


def test_the_same_seed_writes_the_same_files(tmp_path):
    def write(folder):
        with Fleet(folder, Era.LATE, seed=4) as fleet:
            fleet.agent("wren").send(fleet.agent("teal", cli=Cli.CODEX), "Lint the docs.", answer="Clean.")
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    assert write(tmp_path / "one") == write(tmp_path / "two")


@pytest.mark.parametrize(("journal", "header"), [(Journal.WAL, b"\2\2"), (Journal.ROLLBACK, b"\1\1")])
def test_writes_either_journal_mode(tmp_path, journal, header):
    Fleet(tmp_path, journal=journal).close()
    assert {path.read_bytes()[18:20] for path in tmp_path.rglob("*.db")} == {header}


@pytest.mark.parametrize(
    ("era", "delivery", "read"),
    [
        (Era.APR, Delivery.LIVE, 1),
        (Era.APR, Delivery.UNREAD, 0),
        (Era.JUL, Delivery.LIVE, 0),
        (Era.AUG2, Delivery.UNREAD, 1),
    ],
)
def test_marks_a_message_read_by_the_rule_of_its_era(tmp_path, era, delivery, read):
    with Fleet(tmp_path, era) as fleet:
        fleet.agent("wren").send(fleet.agent("teal"), "Lint the docs.", delivery)
        assert fleet.store.comms.execute("SELECT read FROM inbox") == [(read,)]


@pytest.mark.parametrize(("era", "replies", "shown"), [(Era.APR, 0, False), (Era.JUL, 1, False), (Era.AUG2, 1, True)])
def test_routes_the_final_text_back_once(tmp_path, era, replies, shown):
    with Fleet(tmp_path, era) as fleet:
        wren = fleet.agent("wren")
        wren.send(fleet.agent("teal"), "Lint the docs.", answer="Two typos.")
        assert len(fleet.store.comms.execute("SELECT 1 FROM messages WHERE metadata LIKE '%auto_routed%'")) == replies
        assert ("Two typos." in wren.transcript.path.read_text()) == shown


def test_a_message_taken_mid_turn_has_no_user_row(tmp_path):
    with Fleet(tmp_path) as fleet:
        wren, teal = fleet.agent("wren"), fleet.agent("teal")
        teal.begin()
        wren.send(teal, "Lint the docs.")
        teal.absorb()
        assert [row["type"] for row in records(teal) if "Lint" in str(row)] == ["queue-operation", "attachment"]


def test_the_watchdog_abandons_the_head_and_replays_the_rest(tmp_path):
    with Fleet(tmp_path) as fleet:
        wren, teal = fleet.agent("wren"), fleet.agent("teal", cli=Cli.CODEX_LEGACY)
        wren.send(teal, "First.")
        wren.send(teal, "Second.")
        teal.absorb()
        fleet.wait(610)
        teal.watchdog_restart()
        prompts = [row["payload"]["message"] for row in records(teal) if row["payload"].get("type") == "user_message"]
        assert [prompts.count(prompts[1]), prompts.count(prompts[2])] == [1, 2]
        assert "(deque depth=2)\ntmux[teal]: requeued 1 turn(s)" in fleet.log.path.read_text()


@pytest.mark.parametrize(
    ("era", "rows"), [(Era.AUG1, [(0,)]), (Era.AUG2, [(1,), (0,), (0,)]), (Era.LATE, [(1,), (0,), (0,)])]
)
def test_a_replayed_fire_leaves_the_outbox_but_stays_in_the_ledger(tmp_path, era, rows):
    with Fleet(tmp_path, era) as fleet:
        hourly = fleet.scheduler.add(fleet.agent("wren"), "feeds", "5 * * * *", "Read the feeds.")
        first, _ = fleet.scheduler.run(hourly, until=fleet.now + timedelta(hours=2), outcome=Outcome.NO_RECEIPT)
        fleet.scheduler.replay(first)
        fleet.scheduler.fire(hourly)
        assert fleet.store.agents.execute("SELECT attempts FROM pending_schedule_wakes ORDER BY id") == rows


def test_rotation_truncates_in_place_and_replaces_tokens(tmp_path):
    with Fleet(tmp_path) as fleet:
        token, inode = fleet.log.leak_token(), fleet.log.path.stat().st_ino
        archived = gzip.decompress(fleet.log.rotate().read_bytes()).decode()
        assert "getUpdates" in archived and token not in archived
        assert (fleet.log.path.stat().st_ino, fleet.log.path.stat().st_size) == (inode, 0)
