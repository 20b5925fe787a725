"""Every attempt, refusal and other decision, as one list."""

from dataclasses import dataclass
from datetime import datetime

from sweeper.core.incidents import SendStatus
from sweeper.store.actions import load_attempts, load_decisions
from sweeper.store.state import State


@dataclass(frozen=True)
class Entry:
    """The field names are those of `actions --json`."""

    time: datetime
    kind: str  # resend, or a DecisionKind
    agent: str | None
    route: str | None
    status: SendStatus | None
    detail: str
    incident_id: str | None
    item_id: str | None
    marker: str | None = None
    number: int | None = None  # of the try


def history(state: State) -> list[Entry]:
    """Oldest first."""
    resends = [
        Entry(
            a.created_at,
            "resend",
            a.agent,
            a.route,
            a.status,
            a.detail,
            a.incident_id or None,
            a.item_id,
            a.marker or None,
            a.number,
        )
        for a in load_attempts(state)
    ]
    others = [
        Entry(
            d.created_at,
            d.kind,
            d.agent or None,
            d.route or None,
            d.status,
            d.detail,
            d.incident_id or None,
            d.item_id or None,
        )
        for d in load_decisions(state)
    ]
    return sorted([*resends, *others], key=lambda entry: entry.time)
