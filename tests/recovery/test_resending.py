"""Whole sweeps over a live simulated fleet."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sweeper.core.incidents import Action, SendStatus, Status
from sweeper.demo.simulation import Behaviour, Server, scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.store.pause import set_paused
from tests.recovery.scene import WORK, only

pytestmark = pytest.mark.long

SECRET = "ghp_" + "a1B2" * 9


def test_three_sweeps_send_lost_work_once_and_nothing_into_a_loop(scene):
    scene.configure('tell_assigner = false\n[[source]]\npath = "fleet/codex"')
    play(scene.fleet, scenarios.replay_loop(scene.fleet, scene.fleet.now))
    scene.lose(f"{WORK} Use {SECRET}")
    assert only(scene.sweep(act=False)).remedy.action is Action.RESEND
    assert not scene.server.requests

    results = []
    for _ in range(3):
        results.append(scene.sweep())
        scene.fleet.wait(minutes=6)
    (request,) = scene.server.requests
    assert request.agent == "reviewer" and request.text.endswith(f"{WORK} Use {SECRET}")
    assert re.search(r"Send your answer to lead, as a reply to #\d+\.", request.text)
    (closed,) = results[0].closed
    assert closed.actions == results[0].sent and closed.resolution.startswith("sweeper re-sent it by pinkybot at ")
    assert closed.status is Status.RESOLVED and [a.status for a in closed.actions] == [SendStatus.COMPLETED]
    assert [incident.rule for incident in results[-1].incidents if incident.agent == "reviewer"] == []
    assert only(results[-1], "replay_amplification").remedy.action is Action.CONTAIN
    assert not scene.server.controls
    assert [entry.agent for entry in scene.history("refusal")] == ["bastian"]
    assert not any(
        SECRET.encode() in path.read_bytes() for path in scene.config.state_path.rglob("*") if path.is_file()
    )


def test_an_outage_uses_up_no_try_and_a_resend_is_followed_through_its_turn(scene):
    scene.lose()
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    with Server(scene.fleet) as gone:
        scene.configure(url=gone.url)
    for act in (False, True):
        assert "No route works now (pinkybot: the daemon does not answer" in only(scene.sweep(act=act)).remedy.reason
    scene.configure()
    result = scene.sweep()
    assert [(attempt.number, attempt.status) for attempt in result.sent] == [(1, SendStatus.CONFIRMED)]
    assert only(result).remedy.action is Action.WAIT


def test_two_sweeps_started_together_send_once(scene):
    scene.lose()
    scene.server.behaviour = Behaviour.NEVER_SHOW
    line = threading.Barrier(2)

    def run(_):
        line.wait()
        return scene.sweep()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(len(result.sent) for result in pool.map(run, range(2))) == [0, 1]
    assert len(scene.server.requests) == 1


def test_a_send_that_never_shows_is_reported_and_not_repeated_even_if_the_state_is_lost(scene):
    scene.lose()
    scene.server.behaviour = Behaviour.NEVER_SHOW
    assert only(scene.sweep()).remedy.action is Action.WAIT
    scene.fleet.wait(minutes=20)
    assert "is not sent again" in only(scene.sweep()).remedy.reason
    shutil.rmtree(scene.config.state_path)
    result = scene.sweep()
    assert only(result).remedy.action is Action.NOTIFY
    assert len(scene.server.requests) == 1 and len(result.incidents) == 1


def test_a_message_that_keeps_killing_its_agent_is_given_up_on_and_its_assigner_told_once(scene):
    scene.configure("")
    scene.lose()
    scene.server.behaviour = Behaviour.KILL
    for _ in range(4):
        result = scene.sweep()
        scene.fleet.wait(minutes=6)
    assert len(scene.texts_to("reviewer")) == 3
    assert "given up after 3 tries" in only(result).remedy.reason
    assert "the message itself may be the cause" in only(result).remedy.reason
    (notice,) = scene.texts_to("lead")
    assert "will not send it again" in notice
    # The three re-sends and the notice all died in their turns, and none of them is an incident.
    assert [(i.rule, len(i.items)) for i in result.incidents] == [("stalled_assignment", 1)]


def test_the_assigner_is_told_of_a_resend_once_it_is_idle(scene):
    scene.configure("")
    scene.lose()
    scene.lead.begin()
    assert not scene.sweep().notices
    scene.lead.finish()
    assert [notice.agent for notice in scene.sweep().notices] == ["lead"]
    scene.fleet.wait(minutes=5)
    assert not scene.sweep().incidents
    (notice,) = scene.texts_to("lead")
    assert "Review the refund branch." in notice and "Do not send it again" in notice


@pytest.mark.parametrize("setting", [True, False])
def test_correspondents_hear_of_a_fresh_context_only_where_that_is_asked_for(scene, setting):
    scene.configure(f"[agents.reviewer]\ntell_correspondents = {str(setting).lower()}")
    scene.fleet.agent("stranger")
    scene.lead.send(scene.reviewer, "Which branch is live?", answer="main")
    scene.fleet.wait(minutes=2)
    scene.reviewer.crash()
    scene.reviewer.respawn()
    for _ in range(1 + setting):
        scene.sweep()
    assert [(r.agent, "fresh context" in r.text) for r in scene.server.requests] == [("lead", True)] * setting


def test_a_pause_holds_work_back_and_resuming_sends_it(scene):
    scene.lose()
    set_paused(scene.config.state_path, scene.fleet.now, paused=True)
    result = scene.sweep()
    assert result.paused and "paused" in only(result).remedy.reason and not scene.server.requests
    set_paused(scene.config.state_path, scene.fleet.now, paused=False)
    assert scene.sweep().sent
    assert [entry.kind for entry in scene.history() if entry.kind != "resend"] == ["refusal", "resume"]


def test_one_sweep_makes_no_more_than_its_cap(scene):
    scene.configure("max_sends_per_sweep = 1")
    scene.lose()
    scene.lose("Test the branch.", scene.fleet.agent("tester"))
    result = scene.sweep()
    assert [request.agent for request in scene.server.requests] == ["reviewer"]
    assert "has made its 1 sends" in only(result).remedy.reason


def test_each_send_is_checked_again_just_before_it_leaves(scene):
    tester = scene.fleet.agent("tester")
    scene.lose()
    scene.lose("Test the branch.", tester)
    post = scene.server.post
    scene.server.post = lambda *request: (scene.occupy(tester), post(*request))[1]
    assert "middle of a turn" in only(scene.sweep()).remedy.reason
    assert not scene.texts_to("tester")


@pytest.mark.parametrize("fresh", [False, True])
def test_a_turn_that_begins_while_the_sweep_is_judging_holds_the_send_back(scene, fresh):
    scene.lose()
    with scene.pipeline() as judge:
        plan = judge.evaluate().plan
        scene.fleet.wait(seconds=5)
        if fresh:
            scene.reviewer.respawn()
        scene.reviewer.begin()
        send_result = judge.resender.resend(plan.sends, plan.incidents)
    assert send_result.withheld.action is Action.WAIT and not send_result.attempts and not scene.server.requests
