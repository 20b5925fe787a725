"""The ledger's record of each try at a re-send, and of every other decision of recovery.

An intent is stored only if the shared record takes it too, so no way of sending can go round that.
"""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import fields
from typing import TypeVar

import msgspec

from sweeper.core.incidents import Attempt, Decision, DecisionKind
from sweeper.store.shared_record import RecordError
from sweeper.store.sharing import Row, claiming, share
from sweeper.store.state import State

T = TypeVar("T", Attempt, Decision)


def load_attempts(state: State) -> list[Attempt]:
    """Lists the attempts in the order in which they were made."""
    return _load(state, Attempt, "actions")


def save_attempts(state: State, attempts: Iterable[Attempt]) -> None:
    _save(state, "actions", attempts, "status", "detail", "confirmed_at", "ended_at")


def load_decisions(state: State, *kinds: DecisionKind) -> list[Decision]:
    """Lists the decisions, oldest first. With no `kinds`, all of them."""
    kinds = kinds or tuple(DecisionKind)
    return _load(state, Decision, f"decisions WHERE kind IN ({', '.join('?' * len(kinds))})", *kinds)


def save_decisions(state: State, decisions: Iterable[Decision]) -> None:
    _save(state, "decisions", decisions, "created_at", "status", "detail", "route")


def save_refusals(state: State, refusals: Iterable[Decision]) -> None:
    """Stores refusals. One that is made again keeps its first time and wording."""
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
        intents = [_shared(state, table, row) for row in rows if row["status"] and _is_new(state, table, row)]
        ids = {row[name] for row in intents for name in ("item_id", "agent_id")}
        with claiming(state, ids, intents) if intents else nullcontext(), state.transaction() as ledger:
            ledger.executemany(f"{insert} ON CONFLICT DO {update}", rows)
        state.claimed.update(ids)
        if not intents and any(row["status"] and row["agent_id"] in state.claimed for row in rows):
            with suppress(RecordError):  # other states then take the outcome for unknown, which is safe
                share(state)


def _is_new(state: State, table: str, row: Row) -> bool:
    """Tells whether a row is new to the ledger. A decision that is taken again has a new time."""
    same = (
        "send_id = :send_id AND item_id = :item_id" if table == "actions" else "key = :key AND created_at = :created_at"
    )
    return not state.ledger.execute(f"SELECT 1 FROM {table} WHERE {same}", row).fetchone()


def _shared(state: State, table: str, row: Row) -> Row:
    session = {"session_id": hook_sessions(state).get(row["send_id"])} if table == "actions" else {}
    return row | session | {"table": table}
