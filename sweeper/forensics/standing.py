"""Where a piece of work stands: all that a verdict on it may rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sweeper.forensics.model import Model, own_sql

Key = tuple[str, str]  # a host, and an id within it


@dataclass(frozen=True)
class Piece:
    """A message, a fire of a schedule, a task, or a prompt that came in no envelope."""

    host: str
    id: str
    kind: str
    ref: str | None  # the fleet's own id for it
    agent: str
    agent_id: str
    title: str | None  # the agent's
    sender: str | None  # for a wake, its schedule
    time: datetime | None
    text: str | None


@dataclass(frozen=True)
class Try:
    """A turn that had the work in hand."""

    outcome: str
    ending: str  # said of the turn: "was cut off by a crash"
    last_at: datetime
    ended_at: datetime | None = None
    own: bool = True  # False where it had a repeat or a re-send
    in_doubt: bool = False
    seen_working: bool = False  # its live CLI says so
    superseded: bool = False  # a newer session has begun
    empty: bool = False


@dataclass(frozen=True)
class Claim:
    owner_gone: str | None = None
    frees_at: datetime | None = None
    released_at: datetime | None = None


@dataclass(frozen=True)
class Standing:
    """A field that the model's `messages` or `agents` has too means what it does there. Times are naive UTC."""

    host: str
    id: str
    kind: str
    agent: str
    now: datetime
    sent_at: datetime | None
    live: bool = True
    tries: tuple[Try, ...] = ()
    claim: Claim | None = None
    fate: str | None = None
    handover: str | None = None  # for a wake, its outcome
    note: str | None = None
    held: str | None = None
    waits_for: str | None = None
    due_at: datetime | None = None
    done_at: datetime | None = None
    retry_at: datetime | None = None
    replaced_at: datetime | None = None
    deliveries: int = 0
    copies: int = 0  # deliveries of other messages with the same text
    unread: bool = False
    untraced: bool = False
    in_doubt: bool = False
    withdrawn: bool = False
    resend: str | None = None  # the status of sweeper's last try
    resend_arrived: bool = False  # a turn has taken that in, whatever the ledger says so far
    closed: bool = False  # by `sweeper done`
    turn_ahead: str | None = None  # how the turn that it waited behind died
    last_turn_failed: bool = False
    passed_over: bool = False  # a turn that began later has completed
    registered: bool = True
    busy: bool = False
    passive: bool = False
    hindrance: str | None = None
    error: str | None = None
    idle_since: datetime | None = None
    asks: str | None = None  # the kind of thing that the agent has put to a person
    witnessed: bool = True  # the agent's transcripts reach back to it
    transcripts_since: datetime | None = None
    unreadable: bool = False


def choose(model: Model, pieces: Sequence[Piece]) -> dict[Key, Standing]:
    """Makes these the work that `steps.sql` speaks of. It needs `views.sql`."""
    engine = model.engine
    columns = 'host VARCHAR, id VARCHAR, kind VARCHAR, agent_id VARCHAR, "time" TIMESTAMP'
    engine.db.execute(f"CREATE OR REPLACE TEMP TABLE chosen ({columns})")
    rows = [{"host": p.host, "id": p.id, "kind": p.kind, "agent_id": p.agent_id, "time": p.time} for p in pieces]
    engine.insert("chosen", rows)
    engine.db.execute(own_sql("tries.sql"))
    return {(standing.host, standing.id): standing for standing in model.load(Standing, own_sql("standing.sql"))}
