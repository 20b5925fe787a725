"""The ledger's incidents, actions and sweeps."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import datetime

import msgspec

from sweeper.incidents import Attempt, Incident, Status
from sweeper.result import SweepResult
from sweeper.store.state import State

_ATTEMPT = [field.name for field in fields(Attempt)]


@dataclass(frozen=True)
class Tracked:
    key: str  # the rule's name for it, which may change while its id does not
    incident: Incident


def load_incidents(state: State, status: Status | None = None) -> list[Tracked]:
    rows = state.ledger.execute("SELECT key, body FROM incidents WHERE status = coalesce(?, status)", (status,))
    return [Tracked(key, msgspec.json.decode(body, type=Incident)) for key, body in rows]


def has_incident(state: State, incident_id: str) -> bool:
    return state.ledger.execute("SELECT 1 FROM incidents WHERE id = ?", (incident_id,)).fetchone() is not None


def save_incidents(state: State, tracked: Iterable[Tracked]) -> None:
    rows = [
        (t.incident.id, t.key, t.incident.status, msgspec.json.encode(replace(t.incident, actions=())).decode())
        for t in tracked
    ]
    with state.transaction() as ledger:
        ledger.executemany("REPLACE INTO incidents VALUES (?, ?, ?, ?)", rows)


def load_attempts(state: State) -> list[Attempt]:
    rows = state.ledger.execute(f"SELECT {', '.join(_ATTEMPT)} FROM actions ORDER BY created_at, number")
    return msgspec.convert([dict(zip(_ATTEMPT, row, strict=True)) for row in rows], list[Attempt])


def save_attempts(state: State, attempts: Iterable[Attempt]) -> None:
    sql = f"REPLACE INTO actions ({', '.join(_ATTEMPT)}) VALUES ({', '.join(f':{name}' for name in _ATTEMPT)})"
    with state.transaction() as ledger:
        ledger.executemany(sql, [msgspec.to_builtins(attempt) for attempt in attempts])


def save_sweep(state: State, result: SweepResult, started_at: datetime, ended_at: datetime) -> None:
    values = (
        started_at.isoformat(),
        ended_at.isoformat(),
        None if result.live else result.now.isoformat(),
        result.acting,
        sum(source.lines_read for source in result.sources),
        len(result.incidents),
        len({attempt.send_id for attempt in result.sent}),
        int(result.exit_status),
    )
    with state.transaction() as ledger:
        ledger.execute("INSERT INTO sweeps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def has_live_sweep(state: State) -> bool:
    return state.ledger.execute("SELECT 1 FROM sweeps WHERE as_of IS NULL LIMIT 1").fetchone() is not None


def last_sweep(state: State) -> tuple[datetime, bool] | None:
    """The time that the newest sweep judged by, and whether it was live."""
    row = state.ledger.execute(
        "SELECT coalesce(as_of, started_at), as_of IS NULL FROM sweeps ORDER BY id DESC"
    ).fetchone()
    return (datetime.fromisoformat(row[0]), bool(row[1])) if row else None


def load_sources(state: State) -> list[tuple[str, str, str]]:
    """The name, kind and path of each source that was ever swept into this state."""
    return state.ledger.execute("SELECT name, kind, path FROM sources ORDER BY name").fetchall()


def save_sources(state: State, sources: Iterable[tuple[str, str, str]]) -> None:
    if new := set(sources) - set(load_sources(state)):
        with state.transaction() as ledger:
            ledger.executemany("REPLACE INTO sources VALUES (?, ?, ?)", new)
