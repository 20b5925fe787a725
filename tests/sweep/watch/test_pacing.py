from datetime import UTC, datetime, timedelta

import schedule

from sweeper.config import Config
from sweeper.config.schema import AgentConfig
from sweeper.detect.rules import load_rules
from sweeper.sweep.watch.loop import keep_to_interval
from sweeper.sweep.watch.pacing import Budget, Deadlines, waits_of

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


def minutes(number):
    return timedelta(minutes=number)


def test_the_waits_are_the_durations_that_rules_hold_against_the_clock():
    waits = waits_of(load_rules(), Config())
    assert waits >= {minutes(2), minutes(5), minutes(30)}
    assert timedelta(seconds=5) not in waits, "`instant` is a gap between two events"


def test_the_waits_follow_the_config():
    own = AgentConfig(rules={"stalled_assignment": {"silence": "11m"}})
    config = Config(rules={"stalled_assignment": {"grace": "7m"}}, agents={"wren": own})
    assert waits_of(load_rules(), config) >= {minutes(7), minutes(11)}


def test_a_deadline_passes_once():
    deadlines = Deadlines()
    deadlines.note(NOON)
    passed = [deadlines.passed([minutes(2)], NOON + minutes(n), NOON + minutes(n + 1)) for n in range(5)]
    assert passed == [False, False, True, False, False]


def work(budget, sweeps, share):
    """Sweeps of a second each, as fast as the budget allows. Returns the time at the end."""
    now = 0.0
    for _ in range(sweeps):
        now += budget.rest(now, share)
        budget.spend(now, now := now + 1, share)
    return now


def test_a_burst_is_swept_without_a_rest():
    assert work(Budget(0), 20, 0.25) == 20


def test_a_fleet_that_never_pauses_gets_its_share():
    assert 3800 < work(Budget(0), 1000, 0.25) <= 4000


def test_a_long_read_is_followed_by_a_short_rest():
    budget = Budget(0)
    budget.spend(0, 900, 0.5)
    assert budget.rest(900, 0.5) == 30


def test_passes_go_on_when_the_clock_is_put_back():
    passes, runs = schedule.Scheduler(), []
    job = passes.every(30).seconds.do(runs.append, "pass")
    keep_to_interval(passes, 30)
    assert not runs
    job.next_run += timedelta(hours=1)  # which is how it looks from a clock that went back
    keep_to_interval(passes, 30)
    assert runs and passes.idle_seconds <= 30
