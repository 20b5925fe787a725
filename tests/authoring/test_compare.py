from datetime import UTC, datetime

import pytest
from msgspec import convert

from sweeper.authoring.cases import Expected
from sweeper.authoring.compare import differences
from sweeper.core.incidents import Action, Certainty, Fact, Incident, Item, Remedy, Severity

NOW = datetime(2026, 5, 4, tzinfo=UTC)
INCIDENT = Incident(
    id="",
    rule="lost",
    severity=Severity.CRITICAL,
    certainty=Certainty.PROVEN,
    system=None,
    agent="wren",
    title="Work was lost",
    items=(Item("1", "status? [1]"), Item("2", "Review")),
    evidence=(),
    remedy=Remedy(Action.RESEND, "It is idle."),
    since=NOW,
    last_at=NOW,
    opened_at=NOW,
    facts=(Fact("Waiting", "finch"),),
)
RIGHT = {"rule": "lost", "severity": "critical", "certainty": "proven", "remedy": "resend"}
RIGHT |= {"items": ["Review", "status? [1]"]}


@pytest.mark.parametrize(
    "change", [{}, {"items": ["*", "status*"]}, {"title": "*lost", "reason": "*idle*", "facts": {"Waiting": "finch"}}]
)
def test_a_right_expectation_fits(change):
    assert differences([convert(RIGHT | change, Expected)], [INCIDENT]) == []


@pytest.mark.parametrize(
    "change",
    [
        {"rule": "other"},
        {"agent": "finch"},
        {"severity": "warning"},
        {"certainty": "suspected"},
        {"remedy": "notify"},
        {"items": ["Review"]},
        {"items": ["Review", "Review"]},
        {"items": ["*", "*", "*"]},
        {"title": "lost"},
        {"reason": "*busy*"},
        {"facts": {"Waiting": "heron"}},
        {"facts": {"Asked": "finch"}},
    ],
    ids=str,
)
def test_any_difference_fails(change):
    assert [line.split()[0] for line in differences([convert(RIGHT | change, Expected)], [INCIDENT])] == [
        "expected",
        "but",
    ]


def test_one_expectation_does_not_cover_two_incidents():
    assert len(differences([convert(RIGHT, Expected)], [INCIDENT, INCIDENT])) == 1
