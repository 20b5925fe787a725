"""Counts sweeps, on a simulated clock."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from sweeper.config.schema import PeerConfig, WatchConfig
from sweeper.core.documents import Duration
from sweeper.core.errors import StateError
from sweeper.store.heartbeat import write_heartbeat
from sweeper.store.pause import set_paused
from sweeper.store.silences import Silence, save_silence
from sweeper.store.state import edit_state, open_state
from sweeper.sweep import standing
from sweeper.sweep.run import read_new
from sweeper.sweep.watch import watcher
from sweeper.sweep.watch.watcher import Watcher

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def processes(monkeypatch):
    running = {101, 102}
    for module in (standing, watcher):
        monkeypatch.setattr(module, "fleet_processes", lambda parsers: frozenset((pid, 0.0) for pid in running))
    monkeypatch.setattr(standing, "any_has_ended", lambda seen: any(pid not in running for pid, _ in seen))
    return running


class Rig:
    def __init__(self, fleet, config):
        self.fleet = fleet
        fleet.wait(hours=2)
        self.watcher = Watcher(config, False, fleet.clock)
        self.first = self.watcher.on_pass()

    def next_pass(self):
        self.fleet.wait(30)
        return self.watcher.on_pass()


@pytest.fixture
def rig(fleet, config):
    return Rig(fleet, config)


def test_an_idle_fleet_is_judged_every_five_minutes_and_the_lock_is_free(rig, config):
    assert rig.first.complete
    assert [bool(rig.next_pass()) for _ in range(11)] == [False] * 9 + [True, False]
    with open_state(config.state_path, patience=0):
        pass


def test_max_skip_shortens_that(fleet, config):
    rig = Rig(fleet, replace(config, watch=WatchConfig(max_skip=Duration(minutes=1))))
    assert [bool(rig.next_pass()) for _ in range(2)] == [False, True]


def test_a_stall_is_found_in_the_pass_after_its_grace_though_no_file_changes(rig, fleet):
    wren = fleet.agents["wren"]
    wren.begin()
    fleet.agents["heron"].send(wren, "Please review the parser.")
    wren.absorb()
    wren.crash()
    wren.resume()
    assert not rig.watcher.on_files().incidents
    *_, result = [rig.next_pass() for _ in range(5)]
    assert [incident.rule for incident in result.incidents] == ["stalled_assignment"]


def test_routine_lines_cause_no_sweep_and_a_lost_event_is_made_up_for(rig, fleet):
    fleet.log.write('INFO:     127.0.0.1:50000 - "GET /agents HTTP/1.1" 200 OK')
    assert rig.next_pass() is None
    fleet.agent("finch")
    assert rig.next_pass().agents == rig.first.agents + 1


def test_news_that_another_command_read_first_is_still_judged(rig, fleet, config):
    fleet.agent("finch")
    read_new(config, clock=fleet.clock)
    assert rig.watcher.on_files().agents == rig.first.agents + 1


def test_a_source_that_vanishes_and_returns(rig, fleet, tmp_path):
    away = fleet.claude_home.rename(tmp_path / "away")
    assert not rig.next_pass().complete
    away.rename(fleet.claude_home)
    assert rig.next_pass().complete


def test_an_ended_process_or_a_clock_jump_calls_for_a_sweep_and_a_new_process_does_not(rig, fleet, processes):
    processes.add(103)
    assert rig.next_pass() is None
    processes.remove(101)
    assert rig.next_pass()
    fleet.wait(days=1)
    assert rig.next_pass()
    assert rig.next_pass() is None


def test_a_peer_that_falls_silent_is_an_incident_in_the_next_pass(fleet, config, tmp_path):
    write_heartbeat(tmp_path, "birch", fleet.now + timedelta(hours=2), 0)
    rig = Rig(fleet, replace(config, peer=(PeerConfig(state=tmp_path, max_silence=Duration(seconds=45)),)))
    assert not rig.first.incidents and rig.next_pass() is None
    (incident,) = rig.next_pass().incidents
    assert incident.rule == "daemon_down" and "birch" in incident.title


def test_a_resume_and_the_end_of_a_silence_each_call_for_a_sweep(rig, fleet, config):
    set_paused(config.state_path, fleet.now, paused=True)
    with edit_state(config.state_path) as state:
        save_silence(state, Silence("s1", "ada", fleet.now, fleet.now + timedelta(seconds=75), "upgrade"))
    assert rig.next_pass().paused
    assert [bool(rig.next_pass()) for _ in range(3)] == [False, True, False]
    set_paused(config.state_path, fleet.now, paused=False)
    assert rig.next_pass().paused is False


def test_after_a_failure_the_next_pass_sweeps(rig, fleet, config):
    ledger = config.state_path / "ledger.db"
    whole = ledger.read_bytes()
    ledger.write_bytes(b"garbage" * 99)
    fleet.agent("finch")
    with pytest.raises(StateError):
        rig.watcher.on_files()
    ledger.write_bytes(whole)
    assert rig.next_pass().agents == rig.first.agents + 1


def test_it_rests_while_a_limit_holds_and_sweeps_when_that_lifts(fleet, config):
    fleet.wait(hours=2)
    for _ in range(2):  # so that the wait is 20 minutes
        fleet.agents["wren"].chat("Please review the parser.")
        fleet.agents["wren"].api_error(rate_limit=True)
        fleet.wait(minutes=16)
    acting = Watcher(config, True, fleet.clock)
    [incident] = acting.on_pass().incidents
    assert incident.remedy.action == "wait"
    acting._changed_at -= timedelta(days=1)  # as if it had long been watching
    swept_at = []
    while not swept_at:
        fleet.wait(30)
        swept_at += [fleet.now] if acting.on_pass() else []
    assert timedelta() <= swept_at[0] - incident.next_try_at <= timedelta(seconds=30)
