from dataclasses import replace

import pytest

from sweeper.config import RecoveryConfig
from sweeper.core.incidents import Action, Decision, DecisionKind, SendStatus
from sweeper.core.send_statuses import UNAVAILABLE
from sweeper.demo.simulation import Behaviour
from sweeper.demo.simulation.timeline import minutes
from sweeper.recovery.confirm import rule_out
from sweeper.recovery.pending import Pending, pending_sends, soonest
from sweeper.recovery.plan import Notice, Plan, PlannedItem, Situation, notice_marker
from sweeper.recovery.policy import KEY_REFUSED, decide
from sweeper.store.state import open_state
from tests.recovery.cases import AGENT, ITEM, NOW, WORK, ago, attempt

LIMITS = RecoveryConfig()


def situation(agent=AGENT, **facts):
    return Situation(NOW, {agent.agent_id: agent}, {WORK.id: WORK}, **facts)


def pending(known):
    case = known.candidate(WORK.id)
    items = [PlannedItem("incident", ITEM, case, decide(case, LIMITS))]
    return soonest(pending_sends(Plan(known, [], items), [], LIMITS))


def notice(status, minutes, detail=""):
    return Decision("news", DecisionKind.NOTICE, ago(minutes), detail, agent_id=AGENT.agent_id, status=status)


def test_a_limit_is_pending_until_it_lifts():
    limited = replace(AGENT, hindrance="failing", error="rate_limit", limit_ends_at=ago(-20))
    assert pending(situation(limited)) == Pending(ago(-20))


@pytest.mark.parametrize("silent_for", [1, 45])
def test_a_turn_is_waited_for_even_if_it_is_long_silent(silent_for):
    busy = replace(AGENT, busy_at=ago(silent_for))
    assert pending(situation(busy)).agents == (busy,)


@pytest.mark.parametrize("known", [situation(replace(AGENT, hindrance="disabled")), situation(paused=True)])
def test_what_needs_a_person_is_not_pending(known):
    assert pending(known) == Pending()


def test_a_refused_notice_is_pending_until_its_next_try():
    plan = Plan(situation(), [], [], [Notice("news", AGENT.agent_id, "", "")])
    assert soonest(pending_sends(plan, [notice(SendStatus.FAILED, 0)], LIMITS)) == Pending(ago(-5))
    assert soonest(pending_sends(plan, [notice(SendStatus.SENT, 0)], LIMITS)) == Pending()


@pytest.mark.parametrize(("last", "action"), [(1, Action.NOTIFY), (6, Action.RESEND)])
def test_a_wrong_key_is_for_a_person_to_mend_and_uses_up_no_tries(last, action):
    tries = [attempt(SendStatus.FAILED, age, n, detail=KEY_REFUSED) for n, age in enumerate((200, 100, last), 1)]
    assert decide(situation(attempts=tries).candidate_of(replace(WORK, time=ago(300))), LIMITS).action is action


@pytest.mark.parametrize(
    ("detail", "age", "stored", "blind", "status"),
    [
        (UNAVAILABLE, 5, False, (), "failed"),
        (UNAVAILABLE, 4, False, (), "unknown"),
        (UNAVAILABLE, 5, True, (), "unknown"),
        (UNAVAILABLE, 5, False, ("fleet",), "unknown"),
        ("the daemon answered HTTP 504", 60, False, (), "unknown"),
    ],
)
def test_a_503_is_ruled_out_only_by_a_readable_store_that_lacks_it(detail, age, stored, blind, status):
    sent, told = attempt(SendStatus.UNKNOWN, age, detail=detail), notice(SendStatus.UNKNOWN, age, detail)
    known = situation(replace(AGENT, sources=("fleet",)), attempts=[sent], decisions=[told], blind=blind)
    store = {sent.marker, notice_marker(told.key)} if stored else set()
    judged = rule_out(known, minutes(5), store.intersection)
    assert (judged.attempts[0].status, judged.decisions[0].status) == (status, status)


def test_a_waiting_sweep_mends_a_503_and_a_refused_notice_and_never_repeats_what_was_stored(scene):
    scene.configure("")
    scene.lose()
    scene.lose("Test the branch.", scene.fleet.agent("tester"))
    server, post = scene.server, scene.server.post
    script = [(Behaviour.REFUSE, 503), (Behaviour.NEVER_SHOW, 503), (Behaviour.COMPLETE, 200), (Behaviour.REFUSE, 409)]

    def moody(*request):
        server.behaviour, status = script.pop(0) if script else (Behaviour.COMPLETE, 200)
        return status, post(*request)[1]

    def sleep(seconds):
        with open_state(scene.config.state_path, 0, {}):  # the lock is free
            scene.fleet.wait(seconds)

    server.post = moody
    rounds = scene.rounds(minutes(11), sleep)
    assert all(incident.report for incident in next(rounds).incidents)
    next(rounds), next(rounds)
    assert [request.agent for request in server.requests] == ["reviewer", "tester", "reviewer", "lead", "lead"]
    assert [entry.status for entry in scene.history("resend")] == ["failed", "unknown", "completed"]
    assert [entry.status for entry in scene.history("notice")] == ["failed", "sent"]
