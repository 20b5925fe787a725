"""What the policy needs to know of an agent and of a piece of work, read from the model."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from sweeper.model.engine import Engine
from sweeper.times import as_utc

T = TypeVar("T")


@dataclass(frozen=True)
class AgentFacts:
    agent_id: str
    agent: str
    fleet: str | None = None  # the name of its fleet's source
    working_dir: str | None = None
    session_id: str | None = None  # of its newest session, as are the next two
    cli: str | None = None  # claude-code or codex
    cli_home: str | None = None  # the source that holds the transcript, such as ~/.codex
    has_transcript: bool = True
    hindrance: str | None = None  # disabled, stopped or failing
    error: str | None = None
    busy_at: datetime | None = None  # the last sign of life of its open turn
    unreadable_at: datetime | None = None
    watchdog_restart_at: datetime | None = None
    watchdog_period_s: float | None = None
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Origin:
    stream: str
    file: str
    key: str
    column: str


@dataclass(frozen=True)
class Later:
    sent_at: datetime
    body: str


@dataclass(frozen=True)
class WorkFacts:
    id: str
    marker_ref: str
    time: datetime
    ref: str | None = None  # the fleet's id for a message
    origin: Origin | None = None
    unread: bool = False
    held: str | None = None  # queued or claimed, while it is a row of the fleet's queue
    held_ref: str | None = None  # that row's id
    send_options: str | None = None  # JSON: what it was sent with, such as its model and permission mode
    watchdog_kills: int = 0
    pending_copies: int = 0  # sent again by anyone, and not yet delivered
    copies: int = 0  # sweeper's own, as the fleet's store shows them; it knows them even if the ledger is lost
    last_copy_at: datetime | None = None
    will_replay: bool = False
    later: tuple[Later, ...] = ()  # what its sender has written to that agent since


@dataclass(frozen=True)
class Sighting:
    """A marker, found in a transcript."""

    agent_id: str
    marker: str
    delivered_at: datetime
    outcome: str | None
    ended_at: datetime | None


def agent_facts(engine: Engine) -> dict[str, AgentFacts]:
    sql = """
        SELECT *, transcripts_since IS NOT NULL AS has_transcript FROM agents LEFT JOIN (
            SELECT agent_id, session_id, system AS cli, path AS cli_home FROM sessions JOIN sources USING (source)
            QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY last_at DESC, started_at DESC) = 1
        ) USING (agent_id)
    """
    return {agent.agent_id: agent for agent in _read(engine, AgentFacts, sql)}


def work_facts(engine: Engine, ids: Collection[str]) -> dict[str, WorkFacts]:
    sql = Path(__file__).with_name("work.sql").read_text(encoding="utf-8")
    return {work.id: work for work in _read(engine, WorkFacts, sql, list(ids))} if ids else {}


def sightings(engine: Engine) -> dict[tuple[str, str], Sighting]:
    sql = """
        SELECT agent_id, marker, delivered_at, outcome, ended_at FROM markers LEFT JOIN turns USING (agent_id, turn_id)
        ORDER BY outcome = 'completed', delivered_at
    """
    return {(seen.agent_id, seen.marker): seen for seen in _read(engine, Sighting, sql)}


def _read(engine: Engine, shape: type[T], sql: str, *parameters: object) -> list[T]:
    return [msgspec.convert(_aware(row), shape) for row in engine.rows(sql, *parameters)]


def _aware(value: object) -> object:
    if isinstance(value, dict):
        return {key: _aware(member) for key, member in value.items() if member is not None}
    if isinstance(value, list):
        return [_aware(member) for member in value]
    return as_utc(value) if isinstance(value, datetime) else value
