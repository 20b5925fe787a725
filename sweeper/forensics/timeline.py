"""Lists all that happened to some agents, from every source, in order. The fields are those of --json."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from sweeper.forensics.agents import Named
from sweeper.forensics.citations import Citation
from sweeper.forensics.model import Model, own_sql
from sweeper.forensics.period import Period


@dataclass(frozen=True)
class Event:
    host: str
    agent: str | None  # None for a line about the whole fleet
    agent_id: str | None
    event: str
    time: datetime | None  # None where only its bounds are known
    earliest: datetime | None
    latest: datetime | None
    text: str | None
    id: str | None  # of the message, wake, turn, claim or incident
    evidence: Citation | None


@dataclass(frozen=True)
class Timeline:
    agents: tuple[Named, ...]
    since: datetime | None
    until: datetime | None
    total: int  # more than there are events, where a limit cut the oldest
    events: tuple[Event, ...]
    gaps: tuple[str, ...]


def timeline(model: Model, agents: Sequence[Named], period: Period, most: int) -> Timeline:
    """Lists the agents' events. An event whose time is only bounded is in it if it may lie within the period."""
    model.engine.db.execute(own_sql("views.sql"))
    rows = model.rows(own_sql("events.sql"), agents=[agent.key for agent in agents], most=most, **period.bounds)
    events = msgspec.convert(rows, tuple[Event, ...])
    return Timeline(
        agents=tuple(agents),
        since=period.since,
        until=period.until,
        total=rows[0]["total"] if rows else 0,
        events=events,
        gaps=tuple(model.gaps()),
    )
