from datetime import UTC, datetime

import pytest

from sweeper.core.incidents import Action, Certainty, Incident, Item, Remedy, Severity, Tracked
from sweeper.detect.rules import load_rules

NOW = datetime(2026, 5, 4, 12, tzinfo=UTC)


@pytest.fixture(scope="session")
def book():
    return load_rules()


@pytest.fixture
def finding():
    """Makes what a rule would find. An item whose id ends in `!` is owed."""

    def make(*items, rule="stalled_assignment", key="crash", **changes):
        usual = {
            "id": "",
            "severity": Severity.CRITICAL,
            "certainty": Certainty.PROVEN,
            "system": "fleet",
            "agent": "wren",
            "title": "Work was lost",
            "items": tuple(Item(item.rstrip("!"), "text", owed=item.endswith("!")) for item in items),
            "evidence": (),
            "remedy": Remedy(Action.RESEND, ""),
            "sources": ("fleet", "transcripts"),
            "agent_ids": ("fleet/wren",),
        }
        times = dict.fromkeys(("since", "last_at", "opened_at"), NOW)
        return Tracked(key, Incident(rule=rule, **usual | times | changes))

    return make
