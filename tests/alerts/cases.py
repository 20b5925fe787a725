"""Incidents to alert about."""

from dataclasses import replace
from datetime import timedelta

from sweeper.core.incidents import (
    Action,
    Attempt,
    Certainty,
    Evidence,
    Fact,
    Incident,
    Item,
    Remedy,
    SendStatus,
    Severity,
    Status,
)
from tests.alerts.loopback import START

SINCE = START - timedelta(minutes=40)
MARKUP = (
    "@everyone <!channel> <@U123> @octocat #12 /start <b>&amp; </pre> [x](https://example.org) ![i](x.png) "
    '``` `tick` **bold** {{ 7*191 }} "quoted" \\ \x1b[2J\u202e é漢🙂\n```\n# forged'
)
ITEM = Item("m:7", "Please review the parser change.", "message", "wren", "a1", "heron", SINCE, "Its turn died.", True)
TRY = Attempt("s1", "aaa111", "m:7", "wren", "a1", "pinkybot", "sweeper-7-1", 1, SendStatus.FAILED, "HTTP 503", SINCE)


def incident(id="aaa111", action=Action.RESEND, **changes):
    usual = Incident(
        id=id,
        rule="stalled_assignment",
        severity=Severity.CRITICAL,
        certainty=Certainty.PROVEN,
        system="pinkybot",
        agent="wren",
        title="wren took in a request from heron, then crashed",
        items=(ITEM,),
        evidence=(Evidence("/home/ada/fleet/api.log", "line 211", SINCE, "wren: stream closed", "The turn died."),),
        remedy=Remedy(action, "wren is idle."),
        since=SINCE,
        last_at=SINCE,
        opened_at=START,
        facts=(Fact("Waiting on it", "heron"),),
        sources=("fleet",),
        agent_ids=("a1",),
    )
    return replace(usual, **changes)


def suspected(**changes):
    mild = {"severity": Severity.WARNING, "certainty": Certainty.SUSPECTED, "items": (replace(ITEM, owed=False),)}
    return incident(action=Action.NOTIFY, **(mild | changes))


def closed(before, status=Status.RESOLVED):
    return replace(before, status=status, closed_at=START, resolution="It was taken up.")


def many(number, **changes):
    return [incident(f"i{place:05}", agent=f"agent-{place}", **changes) for place in range(number)]


def saying(text, id="aaa111", copies=40):
    """One with that text in every place that a fleet can fill."""
    return incident(
        id,
        agent=text,
        title=text,
        items=(replace(ITEM, text=text, sender=text, agent=text, note=text),) * copies,
        evidence=(Evidence(text, text, SINCE, text, text),) * copies,
        remedy=Remedy(Action.NOTIFY, text),
        facts=(Fact(text, text),) * 5,
        actions=(replace(TRY, detail=text),),
    )
