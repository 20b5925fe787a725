from datetime import UTC, datetime, timedelta

import pytest
from sweeper.forensics.standing import Claim, Standing, Try

from sweeper.forensics.verdicts import judge
from sweeper.times import naive

NOW = naive(datetime(2026, 7, 14, 12, tzinfo=UTC))


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


def verdict(**facts):
    usual = {"kind": "message", "sent_at": ago(60), "transcripts_since": ago(600)}
    found = judge(Standing(host="h", id="m", agent="quill", now=NOW, **usual | facts))
    return " ".join(filter(None, (found.outcome, found.state, found.certainty)))


def turn(outcome, minutes=1, **facts):
    return {"tries": (Try(outcome, "ended so", ago(minutes), **facts),)}


CASES = [
    (turn("died"), "lost died proven"),
    (turn("died", in_doubt=True), "lost died suspected"),
    (turn("failed") | {"retry_at": ago(-5)}, "waiting retrying"),
    (turn("completed"), "delivered done"),
    (turn("completed", empty=True), "lost empty suspected"),
    (turn("open", 29), "delivered running"),
    (turn("open", 31), "unknown silent"),
    (turn("open", 31, seen_working=True), "delivered running"),
    (turn("open", superseded=True), "lost died suspected"),
    (turn("died") | {"fate": "taken_up", "closed": True}, "delivered closed"),
    (turn("died") | {"resend": "sent"}, "waiting resent"),
    (turn("died") | {"resend": "failed"}, "lost died proven"),
    ({"withdrawn": True}, "withdrawn withdrawn"),
    ({"withdrawn": True, "resend": "sent"}, "waiting resent"),
    ({"unread": True, "waits_for": "its scheduled time", "due_at": ago(-60)}, "waiting held"),
    ({"unread": True, "held": "claimed", "claim": Claim(None, ago(-1))}, "waiting claimed"),
    ({"unread": True, "held": "claimed", "claim": Claim("it died", ago(2))}, "lost orphaned proven"),
    ({"unread": True, "held": "queued", "untraced": True}, "lost stranded proven"),
    ({"unread": True, "held": "queued", "untraced": True, "sent_at": ago(1)}, "waiting queued"),
    ({"unread": True, "held": "queued", "untraced": True, "idle_since": ago(1)}, "waiting queued"),
    ({"unread": True, "passive": True}, "waiting queued"),
    ({"handover": "failed"}, "lost undelivered proven"),
    ({"handover": "failed", "witnessed": False}, "lost undelivered suspected"),
    ({"handover": "handed"}, "lost undelivered suspected"),
    ({"handover": "handed", "passed_over": True}, "lost undelivered proven"),
    ({"handover": "handed", "turn_ahead": "was cut off"}, "lost undelivered proven"),
    ({"handover": "handed", "sent_at": ago(1)}, "waiting handed"),
    ({"handover": "handed", "busy": True}, "waiting queued"),
    ({"handover": "handed", "unreadable": True}, "unknown unseen"),
    ({"handover": "handed", "witnessed": False}, "unknown unseen"),
    ({"handover": "handed", "registered": False}, "unknown unseen"),
    ({"kind": "wake", "handover": "failed"}, "lost undelivered proven"),
    ({"kind": "wake", "handover": "failed", "transcripts_since": None}, "lost undelivered suspected"),
    ({"kind": "wake", "handover": "failed", "withdrawn": True}, "withdrawn withdrawn"),
    ({"kind": "wake", "handover": "pending", "busy": True}, "waiting queued"),
    ({"kind": "wake", "handover": "handed", "transcripts_since": None}, "unknown unseen"),
    ({"kind": "wake", "handover": "delivered"}, "delivered received"),
    ({"kind": "wake", "handover": "missed"}, "lost undelivered proven"),
    ({"kind": "wake", "handover": "missed", "live": False}, "unknown unseen"),
    ({"kind": "task", "claim": Claim()}, "waiting claimed"),
    ({"kind": "task", "claim": Claim(released_at=ago(1))}, "delivered released"),
]


@pytest.mark.parametrize(("facts", "expected"), CASES)
def test_verdict(facts, expected):
    assert verdict(**facts) == expected
