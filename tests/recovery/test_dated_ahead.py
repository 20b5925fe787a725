"""What sweeper stored while the clock was 45 days ahead holds nothing up once the clock is right."""

from dataclasses import replace

import pytest

from sweeper.core.incidents import Action, DecisionKind, Remedy, SendStatus
from sweeper.core.send_statuses import UNAVAILABLE
from sweeper.recovery.confirm import rule_out
from sweeper.recovery.containment import checked, should_contain, with_containment
from sweeper.recovery.notices import after_reminder
from sweeper.recovery.pending import pending_sends
from sweeper.recovery.plan import Plan
from sweeper.recovery.policy import decide, objections_to_notice
from tests.recovery.cases import AGENT, ago, attempt
from tests.recovery.test_containment import ASKED, LOOP, situation, stop
from tests.recovery.test_policy import DOUBT, FAILED, LIMITS, REPLAYS, alder, case, said, tried

AHEAD, A_MOMENT_AHEAD = -45 * 24 * 60, -1  # minutes ago
BOTH = pytest.mark.parametrize(("minutes", "waits"), [(AHEAD, False), (A_MOMENT_AHEAD, True)])


@BOTH
def test_a_notice_that_failed(minutes, waits):
    assert any(objections_to_notice(alder(said(minutes, status=FAILED)), LIMITS)) is waits


def test_a_notice_that_arrived_does_not_hide_one_that_has_just_failed():
    assert any(objections_to_notice(alder(said(AHEAD), said(1, status=FAILED)), LIMITS))


def test_a_re_send_does_not_hide_a_later_one_from_the_stagger():
    facts = replace(situation(), attempts=[attempt(minutes=AHEAD), attempt(minutes=0.1)])
    assert facts.recipient(AGENT.agent_id).last_send_at == ago(0.1)


@BOTH
def test_a_re_send_that_failed(minutes, waits):
    assert decide(tried(attempt(FAILED, minutes)), LIMITS).action is (Action.WAIT if waits else Action.RESEND)


@BOTH
def test_a_re_send_that_never_showed_is_for_a_person_and_is_not_repeated(minutes, waits):
    assert decide(tried(attempt(minutes=minutes)), LIMITS).action is (Action.WAIT if waits else Action.NOTIFY)


@BOTH
def test_a_question_that_changed_nothing(minutes, waits):
    asked = case(work=DOUBT, sender=alder(said(minutes, DecisionKind.ASK)))
    assert decide(asked, LIMITS).action is (Action.WAIT if waits else Action.NOTIFY)


@BOTH
def test_a_notice_is_no_nudge_for_a_later_wake(minutes, waits):
    wake = case(work=REPLAYS, notices=[said(minutes)])
    assert (decide(wake, LIMITS).action, wake.needs_nudge) == ((Action.WAIT, False) if waits else (Action.RESEND, True))


@BOTH
def test_a_send_that_met_a_503(minutes, waits):
    facts = situation(replace(stop(SendStatus.UNKNOWN, minutes), kind=DecisionKind.NOTICE, detail=UNAVAILABLE))
    (notice,) = rule_out(facts, LIMITS.retry_after, lambda markers: ()).decisions
    assert notice.status is (SendStatus.UNKNOWN if waits else FAILED)
    assert any(pending.due_at for pending in pending_sends(Plan(facts, [], []), [], LIMITS)) is waits


@BOTH
def test_a_reminder_that_changed_nothing(minutes, waits):
    missing = replace(LOOP, remedy=Remedy(Action.NOTIFY, "It is missing."))
    reminder = replace(stop(minutes=minutes), key="notice missing report", kind=DecisionKind.NOTICE)
    assert after_reminder(missing, situation(reminder)).remedy.action is (Action.WAIT if waits else Action.NOTIFY)


@BOTH
def test_a_containment_is_tried_again_and_is_checked(minutes, waits):
    assert should_contain(LOOP, situation(stop(FAILED, minutes)), ASKED) is not waits
    assert checked(stop(minutes=minutes), situation()).status is (SendStatus.SENT if waits else SendStatus.DIED)


@pytest.mark.parametrize(("stopped", "enabled", "undone"), [(AHEAD, 2, True), (2, AHEAD, False)])
def test_an_undo_undoes_only_what_came_before_it(stopped, enabled, undone):
    facts = situation(stop(minutes=stopped), replace(stop(), kind=DecisionKind.UNDO, created_at=ago(enabled)))
    assert ("A person enabled" in with_containment(LOOP, facts, {}).remedy.reason) is undone
