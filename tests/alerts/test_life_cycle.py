from dataclasses import replace

import pytest

from sweeper.alerts import triage
from sweeper.core.incidents import Action, Decision, DecisionKind, SendStatus, Severity, Status, Tracked
from sweeper.store import acknowledgements
from sweeper.store.actions import save_decisions
from sweeper.store.pause import set_paused
from sweeper.store.records import save_incidents
from sweeper.store.silences import Silence
from tests.alerts.cases import ITEM, TRY, closed, incident, many, suspected


def silence(rig, hours=2, **scope):
    now = rig.clock()
    return triage.silence(rig.state, Silence("", "ada", now, now.replace(hour=now.hour + hours), "upgrade", **scope))


def test_each_step_is_told_once_however_many_sweeps_see_it(rig, hook):
    gave_up = incident(action=Action.NOTIFY, actions=(TRY,))
    for step in (suspected(), incident(), gave_up, closed(gave_up)):
        rig.sweep(step, minutes=5)
        rig.sweep(step, minutes=5)
    assert hook.types() == ["opened", "worse", "gave_up", "resolved"]


def test_more_items_or_a_wavering_severity_is_not_news(rig, hook):
    for step in (incident(), incident(items=(ITEM, replace(ITEM, id="m:8"))), suspected(), incident()):
        rig.sweep(step, acting=False)
    assert hook.types() == ["opened"]


@pytest.mark.parametrize("promise", [Action.RESEND, Action.ASK])
def test_work_that_sweeper_was_seeing_to_and_is_now_in_doubt_was_given_up(rig, hook, promise):
    rig.tables[0]["mend_within"] = "0s"
    rig.sweep(incident(action=promise), acting=True)
    rig.sweep(suspected(), acting=True)
    assert hook.types() == ["opened", "gave_up"]


@pytest.mark.parametrize(("acting", "expected"), [(True, ["opened", "gave_up"]), (False, ["opened"])])
def test_work_that_grows_too_old_was_given_up_only_if_sweeper_was_acting(rig, hook, acting, expected):
    rig.tables[0]["mend_within"] = "0s"
    rig.sweep(incident(action=Action.WAIT), acting=acting)
    rig.sweep(incident(action=Action.NOTIFY), acting=acting)
    assert hook.types() == expected


def test_a_pause_is_not_giving_up(rig, hook):
    rig.sweep(incident(action=Action.WAIT, actions=(TRY,)))
    set_paused(rig.state.folder, rig.clock(), paused=True)
    rig.sweep(incident(action=Action.NOTIFY, actions=(TRY,)))
    assert hook.types() == ["opened"]


def test_containment_is_told_and_so_is_its_failure(rig, hook):
    rig.sweep(incident(action=Action.CONTAIN))
    steps = (SendStatus.SENT, Action.NOTIFY), (SendStatus.CONFIRMED, Action.NOTIFY), (SendStatus.DIED, Action.CONTAIN)
    for status, action in steps:
        save_decisions(rig.state, [Decision("k", DecisionKind.CONTAINMENT, rig.clock(), "", "aaa111", status=status)])
        rig.sweep(incident(action=action))
    leads = [body["data"]["title"].partition(":")[0] for body in hook.bodies]
    assert leads == ["Critical", "Contained", "Containment failed"]


def test_a_source_going_dark_is_not_giving_up(rig, hook):
    rig.sweep(incident(actions=(TRY,)))
    rig.sweep(incident(action=Action.NOTIFY, actions=(TRY,), items=(replace(ITEM, owed=False),)))
    assert hook.types() == ["opened"]


def test_a_wait_for_the_fleet_to_mend_itself_is_quiet_until_that_changes(rig, hook):
    young = incident(action=Action.WAIT, items=(replace(ITEM, owed=False),))
    rig.sweep(young, replace(young, id="bbb222"))
    assert hook.types() == []
    rig.sweep(incident(), closed(replace(young, id="bbb222")))
    assert hook.types() == ["opened"]


def test_a_wait_for_a_busy_agent_is_told_since_work_is_lost(rig, hook):
    rig.sweep(incident(action=Action.WAIT))
    assert hook.types() == ["opened"]


def test_what_one_sweep_found_and_mended_is_told_once(rig, hook):
    for _ in range(2):
        rig.sweep(closed(incident(actions=(TRY,))))
    assert hook.types() == ["resolved"]


def test_a_close_by_a_sweep_that_was_killed_is_told_by_the_next(rig, hook):
    rig.sweep(incident())
    save_incidents(rig.state, [Tracked("k", closed(incident(), Status.MERGED))])
    rig.sweep()
    assert hook.bodies[-1]["data"]["title"] == "Merged: stalled_assignment for wren on pi4"


def test_trouble_that_has_come_back_is_told_after_its_earlier_end(rig, hook):
    rig.sweep(incident())
    save_incidents(rig.state, [Tracked("k", closed(incident()))])
    rig.sweep(incident("bbb222"))
    assert hook.types() == ["opened", "resolved", "opened"]


def test_an_incident_that_this_sweep_did_not_look_at_is_not_called_resolved(rig, hook):
    save_incidents(rig.state, [Tracked("k", incident())])
    rig.sweep(incident())
    rig.sweep()
    assert hook.types() == ["opened"]


def test_reminders_come_until_it_is_acknowledged(rig, hook):
    rig.sweep(incident())
    for _ in range(9):
        rig.sweep(incident(), minutes=59, seconds=59)
    assert hook.types() == ["opened", "reminder", "reminder"]
    triage.acknowledge(rig.state, [incident()], "ada", "", rig.clock())
    rig.sweep(incident(), days=1)
    assert len(hook.types()) == 3
    acknowledgements.withdraw(rig.state, incident())
    rig.sweep(incident())
    assert len(hook.types()) == 4


def test_reminders_can_be_turned_off(rig, hook):
    rig.tables[0]["remind_every"] = "0s"
    rig.sweep(incident())
    rig.sweep(incident(), days=3)
    assert hook.types() == ["opened"]


def test_an_acknowledgement_lapses_when_it_gets_worse(rig, hook):
    rig.sweep(suspected())
    triage.acknowledge(rig.state, [suspected()], "ada", "", rig.clock())
    rig.sweep(incident())
    rig.sweep(incident(), hours=4)
    assert hook.types() == ["opened", "worse", "reminder"]


def test_reminders_do_not_pile_up_in_an_outage(rig, hook):
    hook.outage = (503, "")
    for _ in range(5):
        rig.sweep(incident(), hours=4)
    assert rig.status.waiting == 1


def test_a_first_sweeps_history_is_one_digest_and_later_incidents_are_not(rig, hook):
    rig.sweep(*many(2))
    rig.sweep(*many(5))
    assert hook.types() == ["digest", "opened", "opened", "opened"]
    assert hook.bodies[0]["data"]["title"] == "First sweep: 2 incidents on pi4 (2 critical)"


@pytest.mark.parametrize(("digest_over", "expected"), [(3, ["digest"]), (4, ["opened"] * 4), (0, ["opened"] * 4)])
def test_a_burst_is_more_than_digest_over(rig, hook, digest_over, expected):
    rig.tables[0]["digest_over"] = digest_over
    rig.sweep()
    rig.sweep(*many(4))
    assert hook.types() == expected


def test_a_silence_holds_an_alert_back_until_it_ends(rig, hook):
    silence(rig, agents=("wr*",))
    rig.sweep(incident(), incident("bbb222"), hours=1)
    assert hook.types() == []
    rig.sweep(incident(), closed(incident("bbb222")), hours=1)
    assert hook.types() == ["opened"]


def test_a_silence_does_not_hold_back_the_end_of_what_was_told(rig, hook):
    rig.sweep(suspected())
    silence(rig, hours=9)
    rig.sweep(incident(), hours=5)
    rig.sweep(closed(incident()))
    assert hook.types() == ["opened", "resolved"]


@pytest.mark.parametrize(
    ("scope", "agent", "covered"),
    [
        ({}, None, True),
        ({"incidents": ("aaa111",)}, "wren", True),
        ({"incidents": ("bbb222",)}, "wren", False),
        ({"rules": ("stalled_*",), "agents": ("wren",)}, "wren", True),
        ({"rules": ("lost_wake",), "agents": ("wren",)}, "wren", False),
        ({"agents": ("wren",)}, "finch, wren", False),
        ({"agents": ("*",)}, None, False),
    ],
)
def test_what_a_silence_covers(rig, scope, agent, covered):
    assert silence(rig, **scope).covers(incident(agent=agent)) is covered


@pytest.mark.parametrize(
    ("route", "changes", "sent"),
    [
        ({}, {"severity": Severity.INFO}, False),
        ({"min_severity": "info"}, {"severity": Severity.INFO}, True),
        ({"min_severity": "critical"}, {"severity": Severity.WARNING}, False),
        ({"rules": ["stalled_*"]}, {}, True),
        ({"rules": ["lost_wake"]}, {}, False),
        ({"except_rules": ["stalled_assignment"]}, {}, False),
        ({"agents": ["wren"]}, {"agent": "finch, wren"}, True),
        ({"agents": ["wren"]}, {"agent": "wrench"}, False),
        ({"agents": ["wren"]}, {"agent": None}, False),
        ({"except_agents": ["wren"]}, {}, False),
        ({"except_agents": ["wren"]}, {"agent": "finch, wren"}, True),
        ({"except_agents": ["*"]}, {"agent": None}, True),
    ],
)
def test_routing(rig, hook, route, changes, sent):
    rig.tables[0] |= route
    rig.sweep(incident(**changes))
    assert bool(hook.taken) is sent


def test_a_channel_for_critical_only_hears_of_it_as_new_when_it_becomes_so(rig, hook):
    rig.tables[0]["min_severity"] = "critical"
    rig.sweep(suspected())
    rig.sweep(incident())
    assert hook.types() == ["opened"]


def test_a_misspelt_rule_in_a_route_is_a_problem(rig, hook):
    rig.tables[0]["rules"] = ["lost_wakes"]
    assert "did you mean 'lost_wake'" in rig.status.problem
