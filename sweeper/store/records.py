"""Loads and saves the ledger's incidents."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from sweeper.core.incidents import Incident, Status, Tracked
from sweeper.store.state import State


def load_incidents(state: State, status: Status | None = None) -> list[Tracked]:
    rows = state.ledger.execute("SELECT key, body FROM incidents WHERE status = coalesce(?, status)", (status,))
    return [Tracked(key, msgspec.json.decode(body, type=Incident)) for key, body in rows]


def incidents_holding(state: State, *texts: str) -> list[Tracked]:
    sql = f"SELECT key, body FROM incidents WHERE {' AND '.join('instr(body, ?)' for _ in texts)}"
    return [Tracked(key, msgspec.json.decode(body, type=Incident)) for key, body in state.ledger.execute(sql, texts)]


def has_incident(state: State, incident_id: str) -> bool:
    return state.ledger.execute("SELECT 1 FROM incidents WHERE id = ?", (incident_id,)).fetchone() is not None


def save_incidents(state: State, tracked: Iterable[Tracked]) -> None:
    rows = [
        (t.incident.id, t.key, t.incident.status, msgspec.json.encode(replace(t.incident, actions=())).decode())
        for t in tracked
    ]
    with state.transaction() as ledger:
        ledger.executemany("REPLACE INTO incidents VALUES (?, ?, ?, ?)", rows)
