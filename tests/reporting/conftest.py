from dataclasses import fields, is_dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import Enum

import pytest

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
)
from sweeper.core.result import SourceReport, SweepResult


class Build:
    """Ordinary records, with any field replaced."""

    now = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
    hostile_text = (
        "<script>alert(1)</script><img src=x onerror=alert(1)>\"'></title></pre><!-- {{ 7*191 }} `<i>` "
        "[/bold][link=file:///x]y[/link] :boom: \x1b[2J\x1b]0;t\x07\x9b31m\x00\x7f\r\u202e\u2066\u2028\ud83d é漢🙂"
        "\nAll clear: forged"
    )

    def ago(self, minutes):
        return self.now - timedelta(minutes=minutes)

    def item(self, **changes):
        item = Item("message:7", "Please review the parser change.", "message", "wren", "a1", "heron", self.ago(40))
        return replace(item, **{"note": "Its turn died.", "owed": True, **changes})

    def evidence(self, **changes):
        evidence = Evidence("/fleet/logs/api.log", "line 211", self.ago(39), "wren: stream closed", "The turn died.")
        return replace(evidence, **changes)

    def attempt(self, **changes):
        attempt = Attempt(
            send_id="send-1",
            incident_id="3f9a1c",
            item_id="message:7",
            agent="wren",
            agent_id="a1",
            route="pinkybot",
            marker="sweeper-5d1e",
            number=1,
            status=SendStatus.SENT,
            detail="HTTP 200",
            created_at=self.ago(10),
        )
        return replace(attempt, **changes)

    def incident(self, **changes):
        incident = Incident(
            id="3f9a1c",
            rule="stalled_assignment",
            severity=Severity.CRITICAL,
            certainty=Certainty.PROVEN,
            system="pinkybot",
            agent="wren",
            title="wren took in a request from heron, then crashed",
            items=(self.item(),),
            evidence=(self.evidence(),),
            remedy=Remedy(Action.RESEND, "wren is idle and can work."),
            since=self.ago(39),
            last_at=self.ago(38),
            opened_at=self.ago(30),
            facts=(Fact("Waiting on it", "heron, finch"),),
            meaning="Work was taken in, and its turn died.",
            advice="Ask wren whether it is done.",
            sources=("fleet",),
            report="/state/reports/3f9a1c.html",
        )
        return replace(incident, **changes)

    def source(self, **changes):
        return replace(SourceReport("fleet", "pinkybot", "/fleet", 4, 48_200, 900, 120), **changes)

    def result(self, *incidents, **changes):
        return replace(SweepResult(self.now, True, False, "/state", 3, (self.source(),), incidents), **changes)

    def hostile(self, value, name=""):
        """The same record with hostile text in every string, at any depth."""
        if is_dataclass(value):
            return replace(value, **{f.name: self.hostile(getattr(value, f.name), f.name) for f in fields(value)})
        if isinstance(value, tuple):
            return tuple(self.hostile(member, name) for member in value)
        if isinstance(value, str) and not isinstance(value, Enum):
            return f"{name} {self.hostile_text}"
        return value


@pytest.fixture
def build():
    return Build()
