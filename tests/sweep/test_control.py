from dataclasses import replace

import pytest

from sweeper.core.errors import UsageError
from sweeper.core.incidents import Action, DecisionKind, Fact, SendStatus, Status
from sweeper.demo.simulation import scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.recovery.containment import checked, should_contain, with_containment
from sweeper.store.actions import load_decisions
from sweeper.store.records import load_incidents
from sweeper.store.state import read_state
from sweeper.sweep import control
from tests.recovery.cases import ago
from tests.recovery.scene import only
from tests.recovery.test_containment import ASKED, LOOP, situation, stop


def test_a_person_stops_a_loop_enables_its_agent_and_releases_a_task(scene):
    scene.configure('[[source]]\npath = "fleet/codex"')
    play(scene.fleet, scenarios.replay_loop(scene.fleet, scene.fleet.now))
    scene.fleet.tasks.claim(task := scene.fleet.tasks.create("Runbook", scene.lead), scene.reviewer)
    loop = only(scene.sweep(act=False), "replay_amplification")
    assert Fact("To stop it", "sweeper contain bastian --act") in loop.facts
    with scene.pipeline() as judge:
        assert not control.contain(judge, "bastian", undo=False, act=False).done
        with pytest.raises(UsageError, match="lead has no open incident"):
            control.contain(judge, "lead", undo=False, act=True)
        with pytest.raises(UsageError, match="lead holds no task"):
            control.release(judge, "lead", str(task), act=True)
        assert scene.server.controls == []

        assert control.contain(judge, "bastian", undo=False, act=True).done
        (stored,) = (t.incident for t in load_incidents(judge.state, Status.OPEN) if t.incident.id == loop.id)
        assert "disabled and stopped bastian" in stored.remedy.reason
        assert [fact.label for fact in stored.facts if fact.label.startswith("To ")] == ["To start it again"]
        assert control.release(judge, "reviewer", str(task), act=True).done

        key, scene.server.key = scene.server.key, "another"
        assert "HTTP 401; check the key" in control.contain(judge, "bastian", undo=True, act=True).problem
        scene.server.key = key
        assert control.contain(judge, "bastian", undo=True, act=True).done
    assert [(call.path, call.body) for call in scene.server.controls if call.signed] == [
        ("/agents/bastian", {"enabled": False}),
        ("/agents/bastian/stop", {}),
        (f"/tasks/{task}", {"status": "pending", "assigned_agent": ""}),
        ("/agents/bastian", {"enabled": True}),
    ]


def test_a_sweep_does_not_take_an_undone_stop_for_one_that_failed(scene):
    scene.configure('[[source]]\npath = "fleet/codex"')
    play(scene.fleet, scenarios.replay_loop(scene.fleet, scene.fleet.now))
    scene.sweep(act=False)
    for undo in (False, True):
        with scene.pipeline() as pipeline:
            assert control.contain(pipeline, "bastian", undo=undo, act=True).done
        scene.fleet.wait(seconds=30)
    scene.fleet.wait(minutes=3)
    scene.sweep(act=False)
    with read_state(scene.config.state_path) as state:
        assert [stop.status for stop in load_decisions(state, DecisionKind.CONTAINMENT)] == [SendStatus.SENT]


def test_an_agent_that_was_enabled_on_purpose_has_not_failed_to_stay_down():
    facts = situation(stop(), replace(stop(minutes=4), kind=DecisionKind.UNDO), last_turn_started_at=ago(3))
    assert checked(stop(), facts).status is SendStatus.SENT
    assert not should_contain(LOOP, facts, ASKED)
    assert with_containment(LOOP, facts, {}).remedy.action is Action.NOTIFY
    assert with_containment(replace(LOOP, last_at=ago(1)), facts, {}).remedy.action is Action.CONTAIN
