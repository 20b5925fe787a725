"""Stores a person's word that an incident is over.

It holds while the evidence is unchanged, and its work is never re-sent.
"""

from dataclasses import dataclass, replace
from datetime import datetime

import msgspec

from sweeper.core.incidents import Action, Gravity, Incident, Item, Remedy, Status, Tracked
from sweeper.store.records import load_incidents
from sweeper.store.state import State


@dataclass(frozen=True)
class Resolution:
    """Who resolved it, and the evidence that they had."""

    by: str
    at: datetime
    reason: str
    rule: str
    key: str
    item_ids: frozenset[str]
    gravity: Gravity
    last_at: datetime
    sources: tuple[str, ...]
    cleared: bool = False  # a sweep has since found it gone

    @property
    def text(self) -> str:
        return f"Resolved by {self.by}: {self.reason}" if self.reason else f"Resolved by {self.by}."

    def settles(self, item: Item) -> bool:
        # A store that was started afresh uses its ids again.
        return item.id in self.item_ids and (item.time is None or item.time <= max(self.at, self.last_at))

    def close(self, incident: Incident) -> Incident:
        return replace(
            incident,
            status=Status.RESOLVED,
            closed_at=self.at,
            resolution=self.text,
            remedy=Remedy(Action.NONE, self.text),
            items=tuple(replace(item, owed=False) for item in incident.items),
        )


def resolve(state: State, tracked: Tracked, by: str, reason: str, now: datetime) -> Incident:
    incident = tracked.incident
    item_ids = frozenset(item.id for item in incident.items)
    resolution = Resolution(
        by,
        at=now,
        reason=reason,
        rule=incident.rule,
        key=tracked.key,
        item_ids=item_ids,
        gravity=Gravity.of(incident),
        last_at=incident.last_at,
        sources=incident.sources,
    )
    save_resolution(state, incident.id, resolution)
    return resolution.close(incident)


def load_resolutions(state: State) -> dict[str, Resolution]:
    rows = state.ledger.execute("SELECT incident_id, body FROM resolutions")
    return {incident_id: msgspec.json.decode(body, type=Resolution) for incident_id, body in rows}


def current_incidents(state: State, status: Status | None = None) -> list[Tracked]:
    """Lists the incidents as they stand now. A running sweep may have written a resolved one as open."""
    resolutions = load_resolutions(state)
    stored = (
        replace(t, incident=resolutions[t.incident.id].close(t.incident)) if t.incident.id in resolutions else t
        for t in load_incidents(state, status if status is Status.OPEN else None)
    )
    return [tracked for tracked in stored if status in (None, tracked.incident.status)]


def save_resolution(state: State, incident_id: str, resolution: Resolution) -> None:
    body = msgspec.json.encode(resolution).decode()
    state.ledger.execute("REPLACE INTO resolutions VALUES (?, ?)", (incident_id, body))
