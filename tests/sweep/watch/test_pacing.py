from datetime import UTC, datetime, timedelta
from itertools import pairwise

import schedule

from sweeper.sweep.watch.loop import keep_to_interval
from sweeper.sweep.watch.pacing import Budget, is_time_to_look

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


def test_looks_thin_out_and_notice_the_end_of_any_wait_within_a_tenth_of_it():
    looks = [NOON]
    for now in (NOON + timedelta(seconds=30 * n) for n in range(1, 121)):
        if is_time_to_look(NOON, looks[-1], now):
            looks.append(now)
    assert len(looks) < 40
    assert all(b - a <= (a - NOON) / 10 + timedelta(seconds=30) for a, b in pairwise(looks))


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
