"""Whole sweeps under a clock that is wrong for a while."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from sweeper.core.incidents import Action, SendStatus, Status
from sweeper.demo.simulation import Behaviour
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.forensics.status import fleet_status
from sweeper.sweep.run import sweep
from tests.recovery.scene import WORK, only
from tests.sources.readers.harness import EFFORT

AHEAD, BEHIND = timedelta(days=45), timedelta(days=-45)
STORIES = [
    (AHEAD, True, False),
    (BEHIND, False, True),
    (AHEAD, False, False),
    (AHEAD, False, True),
    (AHEAD, True, True),
    (BEHIND, False, False),
    (BEHIND, True, False),
    (BEHIND, True, True),
]


@contextmanager
def shifted(clock, error):
    clock.now += error
    yield
    clock.now -= error


@pytest.mark.parametrize(("error", "fleet_too", "at_first"), STORIES if EFFORT > 1 else STORIES[:1])
def test_a_loss_outlasts_sweeps_under_a_wrong_clock_and_is_sent_once(scene, error, fleet_too, at_first):
    fleet, other, third = scene.fleet, scene.fleet.agent("other"), scene.fleet.agent("third")
    scene.lose()
    results = [] if at_first else [scene.sweep(act=False)]
    for _ in range(min(EFFORT, 2)):
        fleet.wait(minutes=20)
        with shifted(fleet.clock, error if fleet_too else timedelta()):
            other.send(third, "Count the tickets.", answer="Nine.")
            third.context_restart()
        results.append(sweep(scene.config, act=True, clock=lambda: fleet.now + error, environment={}))
    assert not scene.server.requests
    if error == BEHIND:
        assert "check the clock" in " ".join(note for source in results[-1].sources for note in source.notes)
    # A first sweep cannot know better if the loss has not happened yet by its clock, or is older than the look-back.
    ids = set() if at_first and (error == BEHIND or fleet_too) else {only(result).id for result in results}

    fleet.wait(minutes=20)
    right = scene.sweep()
    (closed,) = [incident for incident in right.closed if incident.rule == "stalled_assignment"]
    assert ids <= {closed.id}
    assert closed.status is Status.RESOLVED and [a.status for a in closed.actions] == [SendStatus.COMPLETED]
    fleet.wait(minutes=20)
    last = scene.sweep()
    assert [text.endswith(WORK) for text in scene.texts_to("reviewer")] == [True] == [True] * len(scene.server.requests)
    assert (last.incidents, [problem for source in last.sources for problem in source.problems]) == ((), [])


@pytest.mark.skipif(EFFORT == 1, reason="`make faults` runs it")
def test_what_was_sent_under_a_clock_that_was_ahead_holds_up_no_later_loss(scene):
    scene.configure("tell_assigner = false\nmax_sends_per_agent_hour = 1")
    with shifted(scene.fleet.clock, AHEAD):
        scene.lose("Renew the certificate.")
        assert len(scene.sweep().sent) == 1
    scene.fleet.wait(minutes=90)
    scene.begin("Rotate the logs.")
    assert scene.sweep().incidents == ()  # its turn is running, though turns that came before it are dated later
    scene.reviewer.finish()
    scene.lose()
    result = scene.sweep()
    assert [(i.rule, i.remedy.reason) for i in result.incidents if i.remedy.action is not Action.NONE] == []
    assert [text.endswith(WORK) for text in scene.texts_to("reviewer")] == [False, True]


def test_a_notice_that_failed_under_a_clock_that_was_ahead_holds_up_no_later_one(scene):
    scene.configure("")
    with shifted(scene.fleet.clock, AHEAD):
        scene.lose("Renew the certificate.")
        scene.lead.begin()
        scene.sweep()
        scene.lead.finish()
        scene.server.behaviour = Behaviour.DROP
        assert [notice.status for notice in scene.sweep().notices] == [SendStatus.FAILED]
    scene.server.behaviour = Behaviour.COMPLETE
    scene.fleet.wait(minutes=90)
    scene.sweep(act=False)
    scene.lose()
    assert {(notice.agent, notice.status) for notice in scene.sweep().notices} == {("lead", SendStatus.SENT)}


def test_status_shows_an_incident_that_was_opened_under_a_clock_that_was_ahead(scene):
    scene.lose()
    lost = only(sweep(scene.config, act=False, clock=lambda: scene.fleet.now + AHEAD, environment={}))
    scene.sweep(act=False)
    with open_model(Scope((scene.config,)), clock=scene.fleet.clock) as model:
        assert [incident.id for incident in fleet_status(model).incidents] == [lost.id]


def test_a_resend_that_vanished_under_a_clock_that_was_ahead_is_not_waited_for(scene):
    with shifted(scene.fleet.clock, AHEAD):
        scene.lose()
        scene.server.behaviour = Behaviour.HANG_UP_UNSEEN
        assert len(scene.sweep().sent) == 1
    scene.fleet.wait(minutes=90)
    assert only(scene.sweep()).remedy.action is Action.NOTIFY and len(scene.server.requests) == 1
    with open_model(Scope((scene.config,)), clock=scene.fleet.clock) as model:
        assert model.rows("SELECT state FROM work WHERE text = $text", text=WORK) == [{"state": "lost"}]
