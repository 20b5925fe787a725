"""Lists every attempt, refusal and other decision."""

from dataclasses import dataclass
from datetime import datetime

from sweeper.core.incidents import SendStatus
from sweeper.store.actions import load_attempts, load_decisions
from sweeper.store.state import State


@dataclass(frozen=True)
class Entry:
    """One attempt or decision. The field names are those of `actions --json`."""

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
    """Lists all attempts and decisions, oldest first."""
    resends = [
        Entry(
            time=a.created_at,
            kind="resend",
            agent=a.agent,
            route=a.route,
            status=a.status,
            detail=a.detail,
            incident_id=a.incident_id or None,
            item_id=a.item_id,
            marker=a.marker or None,
            number=a.number,
        )
        for a in load_attempts(state)
    ]
    others = [
        Entry(
            time=d.created_at,
            kind=d.kind,
            agent=d.agent or None,
            route=d.route or None,
            status=d.status,
            detail=d.detail,
            incident_id=d.incident_id or None,
            item_id=d.item_id or None,
        )
        for d in load_decisions(state)
    ]
    return sorted([*resends, *others], key=lambda entry: entry.time)
