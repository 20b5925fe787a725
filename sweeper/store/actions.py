"""The ledger's record of each try at a re-send, and of every other decision of recovery."""

from collections.abc import Iterable
from dataclasses import fields
from typing import TypeVar

import msgspec

from sweeper.incidents import Attempt, Decision, DecisionKind
from sweeper.store.state import State

T = TypeVar("T", Attempt, Decision)


def load_attempts(state: State) -> list[Attempt]:
    """In the order in which they were made."""
    return _load(state, Attempt, "actions")


def save_attempts(state: State, attempts: Iterable[Attempt]) -> None:
    _save(state, "actions", attempts, "status", "detail", "confirmed_at", "ended_at")


def load_decisions(state: State, *kinds: DecisionKind) -> list[Decision]:
    """Oldest first. With no `kinds`, all of them."""
    kinds = kinds or tuple(DecisionKind)
    return _load(state, Decision, f"decisions WHERE kind IN ({', '.join('?' * len(kinds))})", *kinds)


def save_decisions(state: State, decisions: Iterable[Decision]) -> None:
    _save(state, "decisions", decisions, "created_at", "status", "detail", "route")


def save_refusals(state: State, refusals: Iterable[Decision]) -> None:
    """One that is made again keeps its first time and wording."""
    _save(state, "decisions", refusals)


def hook_sessions(state: State) -> dict[str, str]:
    return dict(state.ledger.execute("SELECT send_id, session_id FROM hook_sessions"))


def save_hook_session(state: State, send_id: str, session_id: str) -> None:
    with state.transaction() as ledger:
        ledger.execute("INSERT INTO hook_sessions VALUES (?, ?)", (send_id, session_id))


def _load(state: State, shape: type[T], source: str, *parameters: str) -> list[T]:
    names = [field.name for field in fields(shape)]
    rows = state.ledger.execute(f"SELECT {', '.join(names)} FROM {source} ORDER BY rowid", parameters)
    return [msgspec.convert(dict(zip(names, row, strict=True)), shape) for row in rows]


def _save(state: State, table: str, records: Iterable[T], *changing: str) -> None:
    if rows := [msgspec.to_builtins(record) for record in records]:
        insert = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({', '.join(f':{name}' for name in rows[0])})"
        update = f"UPDATE SET {', '.join(f'{name} = :{name}' for name in changing)}" if changing else "NOTHING"
        with state.transaction() as ledger:
            ledger.executemany(f"{insert} ON CONFLICT DO {update}", rows)
