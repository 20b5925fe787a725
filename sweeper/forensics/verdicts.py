"""Puts what the model's `work` says of a piece of work into words. It decides nothing itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from enum import StrEnum

from sweeper.core.facts import WorkState
from sweeper.core.incidents import Certainty
from sweeper.core.safe_text import as_sentence
from sweeper.core.times import show_time
from sweeper.forensics.model import Model, own_sql

Key = tuple[str, str]  # a host, and an id within it


class Outcome(StrEnum):
    LOST = "lost"
    UNKNOWN = "unknown"
    WAITING = "waiting"
    DELIVERED = "delivered"
    WITHDRAWN = "withdrawn"


_BY_STAGE = {"unseen": Outcome.UNKNOWN, "stopped": Outcome.DELIVERED}
_BY_STATE = {
    WorkState.WAITING: Outcome.WAITING,
    WorkState.RUNNING: Outcome.DELIVERED,
    WorkState.DONE: Outcome.DELIVERED,
    WorkState.LOST: Outcome.LOST,
    WorkState.WITHDRAWN: Outcome.WITHDRAWN,
}


@dataclass(frozen=True)
class Piece:
    """A message, a fire of a schedule, a task, or a prompt or a result that came in no envelope."""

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
    work_kind: str | None = field(default=None, kw_only=True)  # as in `work`: a message may be a prompt or a result


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    state: str  # its `stage` in the model; docs/reference/forensics.md lists them
    reason: str
    certainty: Certainty | None = None  # of a loss
    waits_on: str | None = None
    until: datetime | None = None
    work_state: WorkState | None = None  # None for a task, and for a message or a prompt that is not work
    doubt: str | None = None


@dataclass(frozen=True)
class _Row:
    host: str
    id: str
    is_work: bool
    state: WorkState
    stage: str
    note: str
    since: datetime | None
    proven: bool | None
    doubt: str | None
    doubt_note: str | None
    waits_on: str | None
    until: datetime | None
    asides: list[str]


def verdicts_on(model: Model, pieces: Sequence[Piece], zone: tzinfo = UTC) -> dict[Key, Verdict]:
    """Returns the verdict on each piece of work.

    Also makes these the work that `steps.sql` speaks of. It needs `views.sql`. `zone` is that of the reasons.
    """
    engine = model.engine
    columns = 'host VARCHAR, id VARCHAR, kind VARCHAR, agent_id VARCHAR, "time" TIMESTAMP'
    engine.db.execute(f"CREATE OR REPLACE TEMP TABLE chosen ({columns})")
    rows = [{"host": p.host, "id": p.id, "kind": p.kind, "agent_id": p.agent_id, "time": p.time} for p in pieces]
    engine.insert("chosen", rows)
    engine.rows(own_sql("tries.sql"))
    return {(row.host, row.id): _verdict(row, zone) for row in model.load(_Row, own_sql("verdicts.sql"))}


def _verdict(row: _Row, zone: tzinfo) -> Verdict:
    certainty = Certainty.PROVEN if row.proven else Certainty.SUSPECTED
    return Verdict(
        outcome=_BY_STAGE.get(row.stage, _BY_STATE[row.state]),
        state=row.stage,
        reason=" ".join(_sentences(row, zone)),
        certainty=certainty if row.state is WorkState.LOST else None,
        waits_on=row.waits_on,
        until=row.until,
        work_state=row.state if row.is_work else None,
        doubt=row.doubt,
    )


def _sentences(row: _Row, zone: tzinfo) -> Iterator[str]:
    if row.since and row.stage in ("done", "closed", "released"):
        yield as_sentence(f"{row.note} ({show_time(row.since, zone)})")
    else:
        yield as_sentence(row.note)
    if row.stage == "resent":
        yield "sweeper has sent it again, and no turn has taken that in yet."
    if row.until and row.stage in ("claimed", "orphaned"):
        yield f"The fleet frees it by itself at {show_time(row.until, zone)}."
    elif row.until:
        yield f"It is due at {show_time(row.until, zone)}."
    if row.doubt_note and row.state is WorkState.LOST:
        yield f"But {row.doubt_note}."
    yield from row.asides
