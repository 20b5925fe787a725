"""Puts an incident's evidence and sweeper's own steps in one order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum

from sweeper.core.incidents import Evidence, Incident
from sweeper.core.send_statuses import ENDED
from sweeper.core.times import as_utc
from sweeper.reporting.sends import Send, group_sends


class Kind(StrEnum):
    EVIDENCE = "evidence"
    OPENED = "opened"
    TRIED = "tried"
    CONFIRMED = "confirmed"
    ENDED = "ended"
    CLOSED = "closed"


@dataclass(frozen=True)
class Entry:
    kind: Kind
    time: datetime | None
    evidence: Evidence | None = None
    send: Send | None = None
    gap: timedelta | None = None  # since the entry before, where both times are exact

    @property
    def position(self) -> datetime | None:
        """Where it is listed. A bound orders an entry, and is never shown as its time."""
        bound = (self.evidence.earliest or self.evidence.latest) if self.evidence else None
        moment = self.time or bound
        return as_utc(moment) if moment else None

    @property
    def day(self) -> date | None:
        return self.position.date() if self.position else None


def build_timeline(incident: Incident) -> list[Entry]:
    """Lists an incident's events, oldest first. Ties keep the rule's order; those with no time or bound come last."""
    entries = sorted(_entries(incident), key=_sort_key)
    for index in range(1, len(entries)):
        before, after = entries[index - 1].time, entries[index].time
        if before and after:
            entries[index] = replace(entries[index], gap=as_utc(after) - as_utc(before))
    return entries


def _entries(incident: Incident) -> Iterator[Entry]:
    for evidence in incident.evidence:
        yield Entry(Kind.EVIDENCE, evidence.time, evidence=evidence)
    yield Entry(Kind.OPENED, incident.opened_at)
    for send in group_sends(incident.actions):
        attempt = send.first
        yield Entry(Kind.TRIED, attempt.created_at, send=send)
        if attempt.confirmed_at:
            yield Entry(Kind.CONFIRMED, attempt.confirmed_at, send=send)
        if attempt.ended_at and attempt.status in ENDED:
            yield Entry(Kind.ENDED, attempt.ended_at, send=send)
    if incident.closed_at:
        yield Entry(Kind.CLOSED, incident.closed_at)


def _sort_key(entry: Entry) -> tuple[datetime, int]:
    # A bound is usually the time of a neighbouring entry: "before 12:00" goes above that one, "after 12:00" below.
    side = 0
    if entry.time is None and entry.evidence:
        side = 1 if entry.evidence.earliest else -1
    return entry.position or datetime.max.replace(tzinfo=UTC), side
