"""The pace of `--wait`. Its rounds are scripted here; the played day has real ones."""

from dataclasses import replace
from datetime import timedelta

import pytest

from sweeper.demo.simulation.timeline import minutes, seconds
from sweeper.recovery.pending import Pending
from sweeper.store.lock import BusyError
from sweeper.sweep import waiting
from sweeper.sweep.run import Round
from tests.recovery.cases import AGENT


@pytest.fixture
def stay(fleet, config, monkeypatch):
    """Gives the second at which each round began. The last of the `script` is repeated."""

    def stay(*script, cost=0, asleep=lambda: None):
        start, began = fleet.now, []

        def sweep_round(*_, **__):
            began.append(round((fleet.now - start).total_seconds()))
            fleet.wait(cost)
            if isinstance(step := script[min(len(began), len(script)) - 1], Exception):
                raise step
            return Round(None, 0, step)

        monkeypatch.setattr(waiting, "sweep_round", sweep_round)
        timing = waiting.Timing(fleet.clock, lambda nap: (fleet.wait(nap), asleep()))
        list(waiting.WaitingSweep(lambda: config, act=True, timing=timing).rounds(minutes(55)))
        return began

    return stay


def test_it_sleeps_until_a_limit_lifts(fleet, stay):
    assert stay(Pending(fleet.now + minutes(40)), Pending()) == [0, 2400]


def test_it_leaves_what_is_due_after_its_end_to_the_next_sweep(fleet, stay):
    start = fleet.now
    assert (stay(Pending(start + minutes(56))), fleet.now) == ([0], start)


def test_a_silent_turn_is_seldom_looked_at_however_busy_other_agents_are(fleet, stay):
    silent = replace(AGENT, cli="claude-code", transcript=str(fleet.folder / "none" / "a.jsonl"), read_up_to=fleet.now)
    assert len(stay(Pending(agents=(silent,)), asleep=fleet.agents["wren"].heartbeat)) == 7


def test_on_a_fleet_that_never_pauses_it_keeps_to_its_share_and_ends_on_time(fleet, stay):
    start = fleet.now
    began = stay(Pending(agents=(AGENT,)), cost=5, asleep=fleet.agents["wren"].heartbeat)
    assert began[:3] == [0, 15, 30] and 30 < len(began) <= 40
    assert fleet.now - start < minutes(55) + seconds(1)


def test_it_outlasts_another_sweep_that_holds_the_state(fleet, stay):
    assert stay(Pending(fleet.now + minutes(1)), BusyError("held"), Pending()) == [0, 60, 70]


def test_after_the_machine_slept_past_its_end_it_makes_no_round(fleet, stay):
    assert stay(Pending(agents=(AGENT,)), asleep=lambda: fleet.wait(hours=3)) == [0]


def test_a_clock_that_is_put_back_does_not_stretch_it(fleet, stay):
    naps = []

    def put_back():
        naps.append(1)
        fleet.clock.now -= timedelta(hours=1)

    stay(Pending(agents=(AGENT,)), asleep=put_back)
    assert len(naps) == 55 * 6
