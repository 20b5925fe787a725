"""Nobody is paged for a loss that sweeper is mending."""

from dataclasses import replace

import pytest

from sweeper.alerts import triage
from sweeper.core.incidents import Action, SendStatus, Status, Tracked
from sweeper.store.records import save_incidents
from tests.alerts.cases import ITEM, TRY, closed, incident
from tests.alerts.services import PagerDuty

SENT = replace(TRY, status=SendStatus.CONFIRMED)
SETTLED = replace(ITEM, owed=False)
BUSY = incident(action=Action.WAIT)
TAKEN_IN = incident(action=Action.WAIT, actions=(SENT,), items=(SETTLED,))


@pytest.fixture
def pager(rig):
    return rig.add(PagerDuty)


def test_a_mended_loss_is_told_once_and_pages_nobody(rig, hook, pager):
    for step in (BUSY, incident(), TAKEN_IN):
        rig.sweep(step, acting=True, minutes=20)
    triage.pass_on(rig.config, rig.state, [TAKEN_IN], rig.around)
    assert hook.types() == []
    save_incidents(rig.state, [Tracked("k", closed(incident(action=Action.NONE)))])  # by a sweep that was then killed
    rig.sweep(acting=True, hours=1)
    rig.sweep(acting=True, hours=1)
    assert (hook.types(), pager.requests) == (["resolved"], [])


@pytest.mark.parametrize(
    ("then", "how"),
    [
        (incident(action=Action.NOTIFY, actions=(TRY,)), {"acting": True}),
        (BUSY, {"acting": True, "minutes": 59, "seconds": 50}),
        (TAKEN_IN, {"acting": True, "hours": 1}),
        (BUSY, {"acting": False}),
    ],
    ids=["failed", "never sent", "never done", "not acting"],
)
def test_it_pages_once_if_mending_fails_or_takes_too_long(rig, hook, pager, then, how):
    rig.sweep(BUSY, acting=True)
    rig.sweep(then, **how)
    rig.sweep(then, **how)
    assert (hook.types(), [body["event_action"] for body in pager.bodies]) == (["opened"], ["trigger"])
    rig.sweep(closed(then))
    assert list(pager.alerts.values()) == ["resolve"]


@pytest.mark.parametrize(
    ("rule", "kind", "paged"),
    [("lost_wake", "wake", False), ("orphaned_claim", "message", False), ("instant_no_receipt_wake", "wake", True)],
)
def test_a_fault_that_a_resend_does_not_mend_pages_at_once(rig, pager, rule, kind, paged):
    rig.sweep(incident(rule=rule, items=(replace(ITEM, kind=kind),)), acting=True)
    assert bool(pager.requests) is paged


@pytest.mark.parametrize(("status", "told"), [(Status.MERGED, []), (Status.EXPIRED, ["resolved"])])
def test_one_that_ends_unmended_is_told_unless_its_cause_carries_it_on(rig, hook, status, told):
    rig.sweep(BUSY, acting=True)
    rig.sweep(closed(BUSY, status), acting=True)
    assert hook.types() == told
