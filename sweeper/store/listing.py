"""Lists the ledger's incidents as people see them, with who has acknowledged or silenced each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sweeper.core.incidents import Incident, Status
from sweeper.core.undone import is_left_undone, undone_among
from sweeper.store.acknowledgements import Acknowledgement, acknowledgement_of
from sweeper.store.actions import load_attempts
from sweeper.store.resolutions import current_incidents
from sweeper.store.silences import Silence, active_silences
from sweeper.store.state import State


@dataclass(frozen=True)
class Listed:
    incident: Incident
    acknowledged: Acknowledgement | None
    silenced: Silence | None


def list_incidents(state: State, status: Status | None, now: datetime) -> list[Listed]:
    """Lists the incidents: the open ones first, gravest first; then the closed, newest first."""
    silences, listed = active_silences(state, now), []
    for incident in with_records(state, [tracked.incident for tracked in current_incidents(state, status)]):
        silence = next((s for s in reversed(silences) if incident.status is Status.OPEN and s.covers(incident)), None)
        listed.append(Listed(incident, acknowledgement_of(state, incident), silence))
    return sorted(listed, key=lambda entry: _sort_key(entry.incident))


def undone_since(state: State, oldest: datetime) -> tuple[str, ...]:
    """Lists the ids of the losses that have expired since then with their work undone."""
    if not any(is_left_undone(tracked.incident) for tracked in current_incidents(state, Status.EXPIRED)):
        return ()
    incidents = with_records(state, [tracked.incident for tracked in current_incidents(state)])
    return tuple(i.id for i in undone_among(incidents) if i.closed_at and i.closed_at >= oldest)


def with_records(state: State, incidents: Sequence[Incident]) -> list[Incident]:
    """Adds the re-sends and the report, which the ledger keeps apart."""
    attempts, whole = load_attempts(state), []
    for incident in incidents:
        ids, report = {item.id for item in incident.items}, state.reports / f"{incident.id}.html"
        actions = tuple(attempt for attempt in attempts if attempt.item_id in ids)
        whole.append(replace(incident, actions=actions, report=str(report) if report.is_file() else None))
    return whole


def _sort_key(incident: Incident) -> tuple[bool, float, datetime, str]:
    place = -incident.closed_at.timestamp() if incident.closed_at else -incident.severity.rank
    return incident.status is not Status.OPEN, place, incident.since, incident.id
