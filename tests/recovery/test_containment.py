from dataclasses import replace

import pytest

from sweeper.config import Config, RecoveryConfig
from sweeper.core.incidents import (
    Action,
    Certainty,
    Decision,
    DecisionKind,
    Fact,
    Incident,
    Remedy,
    SendStatus,
    Severity,
)
from sweeper.demo.simulation import scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.detect.rules import Display
from sweeper.recovery.containment import checked, should_contain, with_containment
from sweeper.recovery.plan import Situation
from sweeper.sweep.by_hand import resend
from tests.recovery.cases import AGENT, NOW, ago
from tests.recovery.scene import only

ASKED = Config(recovery=RecoveryConfig(contain=True))
LOOP = Incident(
    "loop", "replay_amplification", Severity.CRITICAL, Certainty.PROVEN, "pinkybot", "birch", "It loops", (), (),
    Remedy(Action.CONTAIN, "Stop it."), ago(50), ago(5), ago(1), agent_ids=(AGENT.agent_id,),
)  # fmt: skip


def stop(status=SendStatus.SENT, minutes=6):
    return Decision(
        "key", DecisionKind.CONTAINMENT, ago(minutes), "stopped it", "loop", "", "birch", AGENT.agent_id, status=status
    )


def situation(*decisions, paused=False, **agent):
    return Situation(NOW, {AGENT.agent_id: replace(AGENT, **agent)}, decisions=decisions, paused=paused)


@pytest.mark.parametrize(
    "facts",
    [situation(), situation(stop(SendStatus.UNKNOWN), hindrance="disabled"), situation(stop(SendStatus.FAILED))],
)
def test_contains_a_live_loop_and_finishes_a_try_that_was_cut_off(facts):
    assert should_contain(LOOP, facts, ASKED)


@pytest.mark.parametrize(
    ("incident", "facts", "config"),
    [
        (LOOP, situation(), Config()),
        (replace(LOOP, certainty=Certainty.SUSPECTED), situation(), ASKED),
        (replace(LOOP, last_at=ago(30)), situation(), ASKED),
        (LOOP, situation(paused=True), ASKED),
        (LOOP, situation(hindrance="stopped"), ASKED),
        (LOOP, situation(stop(SendStatus.DIED)), ASKED),
        (LOOP, situation(stop(SendStatus.FAILED, minutes=1)), ASKED),
        (LOOP, situation(*[stop(SendStatus.FAILED)] * 3), ASKED),
    ],
)
def test_leaves_alone(incident, facts, config):
    assert not should_contain(incident, facts, config)


@pytest.mark.parametrize(
    ("minutes", "agent", "status"),
    [
        (1, {"hindrance": "disabled"}, SendStatus.SENT),
        (6, {"hindrance": "disabled"}, SendStatus.CONFIRMED),
        (6, {"hindrance": "disabled", "last_turn_started_at": ago(2)}, SendStatus.DIED),
        (6, {}, SendStatus.DIED),
    ],
)
def test_checks_that_it_stayed_down(minutes, agent, status):
    assert checked(stop(minutes=minutes), situation(**agent)).status is status


def test_an_agent_that_a_person_enabled_again_was_still_contained():
    assert checked(stop(SendStatus.CONFIRMED), situation(last_turn_started_at=ago(1))).status is SendStatus.CONFIRMED


@pytest.mark.parametrize(
    ("hindrance", "last_sign", "action", "words", "steps"),
    [
        ("disabled", 40, Action.NOTIFY, "It has stayed down.", 0),
        (None, 40, Action.NOTIFY, "has enabled birch again. Watch its next turn.", 0),
        (None, 1, Action.CONTAIN, "has enabled birch again, and it has gone on since.", 1),
    ],
)
def test_says_when_it_was_enabled_in_the_dashboard(hindrance, last_sign, action, words, steps):
    loop = replace(LOOP, last_at=ago(last_sign), facts=(Fact("To stop it", "kill"),))
    facts = situation(stop(SendStatus.CONFIRMED, minutes=35), hindrance=hindrance)
    told = with_containment(loop, facts, {})
    assert told.remedy.action is action and words in told.remedy.reason
    assert [fact.label for fact in told.facts].count("To stop it") == steps
    assert not should_contain(told, facts, ASKED)


def test_says_when_it_did_not_stay_down():
    assert "did not stay down" in with_containment(LOOP, situation(stop(SendStatus.DIED)), {}).remedy.reason


@pytest.mark.parametrize(
    ("displays", "kept"), [({}, "To halt"), ({LOOP.rule: Display(stop_label="To halt")}, "To stop it")]
)
def test_the_step_that_the_header_names_is_left_out_once_it_has_been_taken(displays, kept):
    loop = replace(LOOP, facts=(Fact("To stop it", "kill"), Fact("To halt", "kill")))
    assert [fact.label for fact in with_containment(loop, situation(stop()), displays).facts] == [kept, "Containment"]


def test_a_loop_is_stopped_once_and_its_work_can_be_sent_when_the_agent_is_enabled(scene):
    scene.configure('tell_assigner = false\ncontain = true\n[[source]]\npath = "fleet/codex"')
    play(scene.fleet, scenarios.replay_loop(scene.fleet, scene.fleet.now))
    assert [decision.status for decision in scene.sweep().contained] == [SendStatus.SENT]
    scene.fleet.wait(minutes=6)
    loop = only(scene.sweep(), "replay_amplification")
    assert [call.path for call in scene.server.controls] == ["/agents/bastian", "/agents/bastian/stop"]
    for words in ("sweeper contain bastian --undo --act", "It has stayed down", f"sweeper resend {loop.id}"):
        assert words in loop.remedy.reason
    assert not scene.server.requests

    scene.fleet.agents["bastian"].enable()
    with scene.pipeline() as judge:
        (sent,) = resend(judge, loop.id, act=True)
    assert len(sent.items) == [fact.label for fact in loop.facts].count("Destroyed by the loop")
    (text,) = scene.texts_to("bastian")
    assert "soak suite" in text and "TLS library" not in text.partition("The original message")[2]
