"""Finds what the model knows of a whole host. The field names are those of the JSON report."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import msgspec

from sweeper.config import Config
from sweeper.core.incidents import Incident, Status
from sweeper.core.times import naive
from sweeper.reporting.pages.asking import ask

if TYPE_CHECKING:
    from sweeper.model.engine import Engine

CELLS = 48
_STEPS = tuple(timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 30, 60, 90, 120, 180, 240))
_USUAL_SPAN = timedelta(hours=23, minutes=30)


@dataclass(frozen=True)
class Cell:
    start: datetime
    turns: int = 0
    sent: int = 0
    deaths: int = 0
    restarts: int = 0  # mishaps only
    lost_wakes: int = 0


@dataclass(frozen=True)
class AgentHealth:
    id: str
    name: str
    title: str | None
    system: str | None
    witnessed: bool  # False where its lost work cannot be proven
    state: str
    cells: tuple[Cell, ...]  # only those in which something happened


@dataclass(frozen=True)
class Rate:
    agent: str
    schedule: str
    delivered: int
    resent: int
    lost: int
    unknown: int

    @property
    def judged(self) -> int:
        """The number of fires that were delivered or lost. One that sweeper had to re-send, the fleet lost."""
        return self.delivered + self.resent + self.lost


@dataclass(frozen=True)
class SourceHealth:
    name: str
    kind: str | None
    path: str
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    bad_lines: int


@dataclass(frozen=True)
class Health:
    start: datetime  # of the first cell
    step_s: int
    wakes_since: datetime
    agents: tuple[AgentHealth, ...] = ()
    schedules: tuple[Rate, ...] = ()
    sources: tuple[SourceHealth, ...] = ()


def find_health(engine: "Engine", config: Config, incidents: Iterable[Incident]) -> Health:
    """Reads a host's health.

    The strip shows the last day; less for a younger fleet, and more to reach an older open incident.
    """
    now = engine.now
    oldest = min([now - _USUAL_SPAN, *(i.since for i in incidents if i.status is Status.OPEN)])
    first = engine.rows("""
        SELECT least((SELECT min(started_at) FROM turns), (SELECT min(sent_at) FROM messages),
                     (SELECT min(fired_at) FROM wakes)) AS first
    """)[0]["first"]
    span = now - max(oldest, first.replace(tzinfo=UTC) if first else oldest)
    step = int(next((step for step in _STEPS if step * (CELLS - 1) >= span), _STEPS[-1]).total_seconds())
    start = datetime.fromtimestamp((now.timestamp() // step - CELLS + 1) * step, UTC)
    wakes_since = (now - config.lookback).replace(hour=0, minute=0, second=0, microsecond=0)
    period = {"start": naive(start), "end": naive(now), "step": step, "wakes_since": naive(wakes_since)}
    columns = 'start TIMESTAMP, "end" TIMESTAMP, step BIGINT, wakes_since TIMESTAMP, sender VARCHAR'
    (row,) = ask(engine, "health", "period", columns, [period | {"sender": config.recovery.sender}])
    found = msgspec.json.decode(row["health"])
    return msgspec.convert({"start": start, "step_s": step, "wakes_since": wakes_since, **found}, Health)
