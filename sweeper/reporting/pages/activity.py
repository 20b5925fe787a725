"""Finds what the model knows of the time around an incident. The field names are those of the JSON report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal

import msgspec

from sweeper.core.incidents import Incident
from sweeper.core.times import naive
from sweeper.reporting.pages.asking import ask

if TYPE_CHECKING:
    from sweeper.model.engine import Engine


@dataclass(frozen=True)
class Lane:
    id: str
    name: str
    subject: bool = False  # the incident is about it


@dataclass(frozen=True)
class Mark:
    """One event in one lane. `more` says that its lane has too many to draw from there on."""

    kind: Literal["message", "delivery", "turn", "restart", "fire", "wait", "more"]
    lane: str
    start: datetime | None  # a restart's earliest time
    end: datetime | None = None  # a restart's latest time
    last: datetime | None = None  # a turn's last sign of life
    id: str | None = None
    origin: str | None = None  # the sender's lane, or a fire's series
    state: str | None = None  # a message's fate, a turn's outcome, a restart's cause, or what became of a fire
    text: str | None = None
    number: int | None = None  # which delivery it is, or the queue's depth at a restart
    requeued: int | None = None
    own: bool = False  # it is the incident's, and not background
    cause: str | None = None  # of the restart that cut a turn off


@dataclass(frozen=True)
class Work:
    id: str
    done_at: datetime | None
    deliveries: int
    kind: str | None = None  # None for a message that is not work
    stored: bool = True  # it is among the model's messages


@dataclass(frozen=True)
class Claim:
    id: str
    kind: str
    ref: str | None
    agent: str
    requester: str | None = None
    claimed_at: datetime | None = None
    touched_at: datetime | None = None
    gone_at: datetime | None = None
    gone: str | None = None  # how its holder is known to be gone
    active_at: datetime | None = None  # its agent's last sign of life
    frees_at: datetime | None = None
    released_at: datetime | None = None


@dataclass(frozen=True)
class Hour:
    """The fires of one schedule in one hour that fared alike."""

    series: str
    agent: str
    schedule: str
    hour: datetime
    state: Literal["delivered", "resent", "lost", "unknown", "unwanted"]
    fires: int


@dataclass(frozen=True)
class Activity:
    lanes: tuple[Lane, ...] = ()
    marks: tuple[Mark, ...] = ()
    work: tuple[Work, ...] = ()
    claims: tuple[Claim, ...] = ()
    hours: tuple[Hour, ...] = ()
    tokens_replayed: int = 0
    tokens_died: int = 0


def began(incident: Incident) -> datetime:
    """Returns when its story starts, which is often before the trouble did."""
    return min([incident.since, *(item.time for item in incident.items if item.time)])


def find_activity(engine: "Engine", incidents: Sequence[Incident]) -> dict[str, str]:
    """Returns each incident's activity as JSON, by id: most sweeps only need to see that it has not changed."""
    asked = [
        {
            "incident": incident.id,
            "agent_ids": incident.agent_ids,
            "item_ids": [item.id for item in incident.items],
            "start": naive(began(incident)),
            "last_at": naive(incident.last_at),
            "end": incident.closed_at and naive(incident.closed_at),
        }
        for incident in incidents
    ]
    columns = 'incident TEXT, agent_ids TEXT[], item_ids TEXT[], start TIMESTAMP, last_at TIMESTAMP, "end" TIMESTAMP'
    rows = ask(engine, "activity", "asked", columns, asked) if asked else []
    return {row["incident"]: row["activity"] for row in rows}


def read_activity(text: str) -> Activity:
    return msgspec.json.decode(text, type=Activity)
