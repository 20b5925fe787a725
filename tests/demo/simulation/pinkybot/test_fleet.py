import gzip
import json

import pytest

from sweeper.demo.simulation import Cli, Delivery, Era, Fleet, Journal, Outcome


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


@pytest.mark.parametrize(("era", "rows"), [(Era.AUG1, []), (Era.AUG2, [(1,), (0,)]), (Era.LATE, [(1,), (0,)])])
def test_a_replayed_fire_leaves_the_outbox_but_stays_in_the_ledger(tmp_path, era, rows):
    with Fleet(tmp_path, era) as fleet:
        hourly = fleet.scheduler.add(fleet.agent("wren"), "feeds", "5 * * * *", "Read the feeds.")
        first = fleet.scheduler.fire(hourly, Outcome.NO_RECEIPT)
        fleet.scheduler.replay(first)
        fleet.scheduler.fire(hourly)
        assert fleet.store.agents.execute("SELECT attempts FROM pending_schedule_wakes ORDER BY id") == rows


def runs_after_a_message(tmp_path, era, happen):
    """How often the wake's prompt has reached the agent once it has answered a message."""
    with Fleet(tmp_path, era) as fleet:
        wren = fleet.agent("wren")
        happen(fleet.scheduler, fleet.scheduler.add(wren, "feeds", "5 6 * * *", "Read the feeds."), wren, fleet)
        fleet.agent("teal").send(wren, "Are you there?", answer="Yes.")
        return sum(row["type"] == "user" and "Read the feeds." in str(row) for row in records(wren))


def failed_and_slept(scheduler, schedule, agent, fleet):
    scheduler.fire(schedule, Outcome.NO_RECEIPT)
    agent.sleep()


def failed_and_slept_long(scheduler, schedule, agent, fleet):
    failed_and_slept(scheduler, schedule, agent, fleet)
    fleet.wait(hours=2)


def failed_and_switched_off(scheduler, schedule, agent, fleet):
    failed_and_slept(scheduler, schedule, agent, fleet)
    scheduler.disable(schedule)


def failed_in_this_session(scheduler, schedule, agent, fleet):
    scheduler.fire(schedule, Outcome.NO_RECEIPT)


def timed_out(scheduler, schedule, agent, fleet):
    scheduler.time_out(scheduler.fire(schedule, Outcome.PENDING))


def ran_and_timed_out(scheduler, schedule, agent, fleet):
    scheduler.time_out(scheduler.fire(schedule, Outcome.RAN_UNCONFIRMED))


@pytest.mark.parametrize(
    ("happen", "runs"),
    [
        (failed_and_slept, [1, 1, 1]),
        (failed_and_slept_long, [1, 0, 0]),
        (failed_and_switched_off, [0, 0, 0]),
        (failed_in_this_session, [0, 0, 0]),
        (timed_out, [0, 1, 1]),
        (ran_and_timed_out, [1, 2, 1]),
    ],
)
def test_a_message_sets_off_the_drain_as_each_era_does(tmp_path, happen, runs):
    assert [runs_after_a_message(tmp_path / era.name, era, happen) for era in (Era.AUG1, Era.AUG2, Era.LATE)] == runs


def test_a_fire_is_parked_once_five_replays_have_failed(tmp_path):
    with Fleet(tmp_path, Era.AUG2) as fleet:
        wren = fleet.agent("wren")
        fleet.scheduler.fire(fleet.scheduler.add(wren, "feeds", "5 6 * * *", "Read the feeds."), Outcome.NO_RECEIPT)
        for _ in range(6):
            fleet.scheduler.drain(wren)
        assert fleet.store.agents.execute("SELECT attempts, parked_at > 0 FROM pending_schedule_wakes") == [(5, 1)]


def test_rotation_truncates_in_place_and_replaces_tokens(tmp_path):
    with Fleet(tmp_path) as fleet:
        token, inode = fleet.log.leak_token(), fleet.log.path.stat().st_ino
        archived = gzip.decompress(fleet.log.rotate().read_bytes()).decode()
        assert "getUpdates" in archived and token not in archived
        assert (fleet.log.path.stat().st_ino, fleet.log.path.stat().st_size) == (inode, 0)
