from dataclasses import replace

import pytest

from sweeper.core.incidents import Action, Certainty, Decision, DecisionKind, Fact, Remedy, SendStatus, Severity, Status
from sweeper.core.titles import split_title
from sweeper.reporting.context import ReportContext
from sweeper.reporting.guidance import Origin, Step, needs_person, steps_for
from sweeper.reporting.html import render_fleet, render_incident
from sweeper.reporting.pages.activity import Hour, Work
from tests.reporting import stories
from tests.reporting.page import Page

ACTING = Origin(acting=True, arguments=("--state", "/my state"), urls={"fleet": "http://127.0.0.1:9/api/v1/"})
WATCHING = replace(ACTING, acting=False)


@pytest.mark.parametrize(
    ("action", "when_acting", "when_not"),
    [
        (Action.RESEND, False, True),
        (Action.ASK, False, True),
        (Action.WAIT, False, True),
        (Action.CONTAIN, True, True),
        (Action.NOTIFY, True, True),
        (Action.NONE, False, False),
    ],
)
def test_a_person_is_needed_unless_sweeper_will_act(build, action, when_acting, when_not):
    incident = build.incident(remedy=Remedy(action, ""))
    assert needs_person(incident, ACTING) is when_acting
    for origin in (WATCHING, replace(ACTING, paused=True), replace(ACTING, live=False)):
        assert needs_person(incident, origin) is when_not
    assert not needs_person(replace(incident, severity=Severity.INFO), WATCHING)
    said = Page(render_incident(ReportContext(incident, build.now, ACTING))).sections["remedy"]
    assert ("This needs a person" if when_acting else "No person is needed") in said


def test_work_that_is_on_its_way_needs_nobody_but_a_cause_that_stays_does(build):
    waiting = build.incident(remedy=Remedy(Action.WAIT, ""), actions=(build.attempt(),))
    assert not needs_person(waiting, WATCHING)
    assert needs_person(replace(waiting, facts=(Fact("To mend it", "Restart it"),)), ACTING)


@pytest.mark.parametrize(
    ("value", "commands"),
    [
        ("DELETE /api/v1/threads/t/q", ["curl -fsS -X DELETE http://127.0.0.1:9/api/v1/threads/t/q"]),
        (
            "sweeper release a 1 --act; sweeper release a 2 --act",
            [f"sweeper release a {n} --act --state '/my state'" for n in (1, 2)],
        ),
        ("sweeper contain $(id) --act", ["sweeper contain '$(id)' --act --state '/my state'"]),
        ("sweeper can't do that", [None]),
    ],
)
def test_a_fix_becomes_a_command_with_the_real_address(build, value, commands):
    incident = build.incident(remedy=Remedy(Action.NOTIFY, ""), facts=(Fact("To release", value),), items=())
    assert [step.command for step in steps_for(incident, ACTING)] == commands
    assert steps_for(replace(incident, remedy=Remedy(Action.WAIT, "")), ACTING) == []


def test_a_risk_stays_with_its_command(build):
    facts = (Fact("To mend it", "rm -- 'lock'"), Fact("Risk of that", "Two may run"))
    incident = build.incident(remedy=Remedy(Action.NOTIFY, ""), facts=facts, items=())
    assert steps_for(incident, ACTING) == [Step("To mend it", "rm -- 'lock'", "Two may run")]


def test_the_cause_is_mended_before_work_is_sent(build):
    incident = build.incident(remedy=Remedy(Action.RESEND, ""), facts=(Fact("To mend it", "Restart it"),))
    assert [step.text for step in steps_for(incident, WATCHING)] == ["To mend it: Restart it", "To send it now"]


def test_a_missed_expectation_gets_commands_and_is_not_told_as_a_message(build):
    context = stories.context(build, remedy=Remedy(Action.NOTIFY, ""), actions=())
    activity = replace(context.activity, work=(Work("message:7", None, 1, "expectation", stored=False),))
    incident = replace(context.incident, items=(build.item(kind="expectation", owed=False),))
    shown = Page(render_incident(replace(context, incident=incident, activity=activity))).sections
    assert f"sweeper done {incident.id}" in shown["remedy"]
    assert "Expected of wren" in shown["brief"] and "wrote to" not in shown["brief"]


def test_the_fleet_page_promises_a_re_send_only_if_sweeps_act(build):
    host = stories.host(build, [build.incident(remedy=Remedy(Action.RESEND, ""))])
    for origin, words in ((ACTING, "to be sent again"), (WATCHING, "send it again")):
        assert words in Page(render_fleet([replace(host, origin=origin)])).sections["open"]


def test_the_fleet_page_does_not_deny_a_loss_that_was_resolved(build):
    resolved = build.incident(status=Status.RESOLVED, closed_at=build.now)
    assert "Clear No loss is open" in Page(render_fleet([stories.host(build, [resolved])])).sections["header"]


def test_a_closed_loop_says_how_to_enable_its_agent_until_that_is_done(build):
    closed = build.incident(status=Status.RESOLVED, closed_at=build.now, items=())
    stop = Decision("k", DecisionKind.CONTAINMENT, build.now, "", agent_id="f/wren", status=SendStatus.CONFIRMED)
    assert steps_for(closed, ACTING, [stop])[0].command.startswith("sweeper contain f/wren --undo --act")
    assert steps_for(closed, ACTING, [stop, replace(stop, kind=DecisionKind.UNDO)]) == []


def test_an_expired_incident_is_no_warning_if_it_was_a_suspicion_or_its_work_was_done(build):
    expired = build.incident(status=Status.EXPIRED, closed_at=build.now)

    def is_clear(*incidents):
        return Page(render_fleet([stories.host(build, incidents)])).sections["header"].startswith("Clear")

    assert not is_clear(expired)
    assert is_clear(replace(expired, certainty=Certainty.SUSPECTED))
    assert is_clear(replace(expired, actions=(build.attempt(status=SendStatus.COMPLETED),)))
    assert is_clear(expired, replace(expired, id="later", status=Status.RESOLVED))


def test_a_merged_incident_links_to_its_heir_where_that_page_is_written(build):
    merged = build.incident(
        status=Status.MERGED, closed_at=build.now, resolution="It is now part of incident 77ab (x)."
    )
    context = ReportContext(merged, build.now)
    assert 'href="pi4-77ab.html"' in render_incident(context, prefix="pi4")
    assert "77ab.html" not in render_incident(context, linked=False)


def test_a_fire_that_was_re_sent_still_counts_as_lost(build):
    context = stories.context(build, rule="lost_wake")
    hours = (
        Hour("s", "wren", "hourly", build.ago(120), "lost", 47),
        Hour("s", "wren", "hourly", build.now, "resent", 1),
    )
    page = render_incident(replace(context, activity=replace(context.activity, hours=hours)))
    assert "for wren: 48 lost (1 re-sent)" in Page(page).sections["fires"]


def test_a_looping_agent_is_not_shown_as_idle(build):
    loop = build.incident(rule="replay_amplification", agent_ids=("a1",))
    shown = Page(render_fleet([stories.host(build, [loop])])).sections["health"]
    assert "in a replay loop" in shown and "idle" not in shown


def test_a_title_is_split_before_its_cause_and_shows_no_uuid():
    title = "thr_a (Fix: tax) lost work: session 1846d424-c17c-4279-a3c6-612f48268673 has it: still"
    assert split_title(title) == ("thr_a (Fix: tax) lost work", "session 1846d424 has it: still")
