"""A sweep that may glance says what one that always looks in full says. `make faults` runs every story."""

import random
from datetime import timedelta
from functools import partial

import msgspec
import pytest

from sweeper.config import Config, SourceConfig
from sweeper.documents import Duration
from sweeper.model import build
from sweeper.simulation import Delivery, Era, Fleet, HealthyFleet, Outcome, scenarios
from sweeper.simulation.timeline import Timeline
from sweeper.sweep import sweep
from tests.readers.harness import EFFORT, some
from tests.recovery.scene import staged


@pytest.fixture(autouse=True)
def every_fleet_is_large(monkeypatch):
    monkeypatch.setattr(build, "LARGE_ROWS", 0)


class Twins:
    """Two states over one fleet. Its `sleeper` last worked before any glance's view."""

    def __init__(self, folder, fleet, seed):
        self.fleet, self.healthy = fleet, HealthyFleet(fleet, seed)
        self.asker, self.sleeper = fleet.agent("asker"), fleet.agent("sleeper")
        self.healthy.run(fleet.now + timedelta(hours=9))
        folders = (fleet.root, fleet.claude_home, fleet.codex_home)
        sources = tuple(SourceConfig(path=str(path)) for path in folders if any(path.glob("*/*")))
        self.glancing = Config(state=str(folder / "glancing"), source=sources)
        self.thorough = Config(state=str(folder / "thorough"), source=sources, full_look_every=Duration())
        self.glances = 0

    def sweep(self, config=None):
        return sweep(config or self.glancing, clock=self.fleet.clock, environment={})

    def compare(self):
        quick, full = self.sweep(), self.sweep(self.thorough)
        assert full.full_look_at is None
        assert verdicts(quick) == verdicts(full)
        self.glances += quick.full_look_at is not None
        return {incident.rule for incident in quick.incidents if incident.severity != "info"}


def verdicts(result):
    return {(i.rule, i.agent, i.severity, i.remedy.action, *(item.id for item in i.items)) for i in result.incidents}


def never_shown(twins):
    twins.asker.send(twins.sleeper, "Please renew the lease.", Delivery.VANISHED)
    yield timedelta(minutes=3)


def wake_fails(twins):
    schedule = twins.fleet.scheduler.add(twins.sleeper, "yearly", "0 0 1 1 *", "Renew the lease.")
    twins.fleet.scheduler.fire(schedule, Outcome.NO_RECEIPT)
    yield timedelta(minutes=6)


def crash_and_repeat(twins):
    twins.asker.send(twins.sleeper, "Please renew the lease.")
    twins.sleeper.crash()
    yield timedelta(seconds=20)
    twins.sleeper.resume()
    yield timedelta(minutes=3)
    twins.asker.send(twins.sleeper, "Please renew the lease.", answer="Renewed.")
    yield timedelta(minutes=1)


def silent_turn(twins):
    twins.asker.send(twins.sleeper, "Please renew the lease.")
    twins.sleeper.begin_tool()
    yield timedelta(minutes=10)
    yield timedelta(minutes=25)


def holder_disabled(twins):
    twins.fleet.tasks.claim(twins.fleet.tasks.create("Renew the lease", twins.asker), twins.sleeper)
    yield timedelta(minutes=1)
    twins.sleeper.disable()
    yield timedelta(minutes=1)


def scenario(story, length):
    def told(twins):
        timeline, start = Timeline(twins.fleet), twins.fleet.now
        timeline.add(story(twins.fleet, start))
        for share in (0.1, 0.3, 0.5, 1):
            while timeline.step(start + length * share):
                pass
            yield start + length * share - twins.fleet.now

    return told


STORIES = {
    "never shown": (never_shown, "undelivered_message"),
    "wake fails": (wake_fails, "instant_no_receipt_wake"),
    "crash": (crash_and_repeat, "stalled_assignment"),
    "silence": (silent_turn, "stalled_assignment"),
    "claim": (holder_disabled, "orphaned_claim"),
    "ack": (scenario(scenarios.ack_then_crash, scenarios.ACK_THEN_CRASH_LENGTH), "stalled_assignment"),
    "loop": (scenario(scenarios.replay_loop, scenarios.REPLAY_LOOP_LENGTH), "replay_amplification"),
}


@pytest.mark.parametrize("name", some(list(STORIES), 1))
def test_trouble_is_found_as_soon_as_by_a_full_look(tmp_path, name):
    story, rule = STORIES[name]
    with Fleet(tmp_path, Era.AUG2) as fleet:
        twins = Twins(tmp_path, fleet, seed=len(name))
        seen = twins.compare()
        for pause in story(twins):
            fleet.at(fleet.now + pause)
            seen |= twins.compare()
    assert rule in seen


@pytest.mark.parametrize("era", some([Era.AUG2, Era.APR, Era.JUL], 1))
def test_a_healthy_fleet_is_glanced_at(tmp_path, era):
    chance, steps = random.Random(1), min(2 + 10 * (EFFORT - 1), 12)
    with Fleet(tmp_path, era) as fleet:
        twins = Twins(tmp_path, fleet, seed=1)
        twins.compare()
        for _ in range(steps):
            twins.healthy.run(fleet.now + timedelta(minutes=chance.uniform(1, 15)))
            assert twins.compare() == set()
    # A respawn calls for full looks. One comes after the fourth step, and April logs each context restart as one.
    assert twins.glances >= (0 if era is Era.APR else min(steps, 4))


def test_an_old_matter_waits_for_the_next_full_look_which_a_changed_setting_calls(tmp_path):
    with staged(tmp_path) as scene:
        scene.lose()
        scene.fleet.wait(hours=9)
        first = scene.sweep(act=False)
        scene.lead.send(scene.reviewer, "Review the refund branch.\n\nIt needs a verdict by noon.", answer="Done.")
        scene.fleet.wait(hours=1)
        second = scene.sweep(act=False)
        assert (second.full_look_at, second.incidents) == (first.now, first.incidents)
        assert [incident.rule for incident in first.incidents] == ["stalled_assignment"]
        scene.config = msgspec.structs.replace(scene.config, lookback=Duration(days=6))
        assert [incident.rule for incident in scene.sweep(act=False).closed] == ["stalled_assignment"]


def test_work_lost_after_a_glance_is_re_sent_once_and_confirmed(tmp_path):
    with staged(tmp_path) as scene:
        scene.fleet.wait(hours=9)
        assert [scene.sweep().full_look_at is None for _ in range(2)] == [True, False]
        scene.lose()
        assert len(scene.sweep().sent) == 1
        assert (scene.sweep().full_look_at, len(scene.texts_to("reviewer"))) == (None, 1)


def test_work_is_re_sent_as_soon_as_a_long_rate_limit_is_over(tmp_path):
    with staged(tmp_path) as scene:
        scene.lead.send(scene.reviewer, "Review the refund branch.")
        scene.reviewer.api_error(rate_limit=True)
        scene.fleet.wait(minutes=5)
        assert not scene.sweep().sent
        scene.fleet.wait(hours=2)
        assert len(scene.sweep().sent) == 1


def test_an_hourly_sweep_finds_what_was_too_young_for_the_one_before(tmp_path):
    with staged(tmp_path) as scene:
        scene.fleet.wait(hours=9)
        scene.lead.send(scene.reviewer, "Please renew the lease.", Delivery.VANISHED)
        scene.fleet.wait(minutes=1)
        assert not scene.sweep().incidents
        scene.fleet.wait(hours=1)
        assert [incident.rule for incident in scene.sweep().incidents] == ["undelivered_message"]


def test_a_crash_of_a_daemon_that_started_before_the_view_calls_for_a_full_look(tmp_path):
    with Fleet(tmp_path, Era.APR) as fleet:
        config = Config(state=str(tmp_path / "state"), source=(SourceConfig(path=str(fleet.root)),))
        lead, worker = fleet.agent("lead"), fleet.agent("worker")
        for hours in (9, 0):
            lead.send(worker, "Check the export.", answer="Done.")
            fleet.wait(hours=hours, seconds=5)
        looks = partial(sweep, config, clock=fleet.clock, environment={})
        assert [looks().full_look_at is None for _ in range(2)] == [True, False]
        fleet.deploy(clean=False)
        assert looks().full_look_at is None
