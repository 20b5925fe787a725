"""Puts the ledger's tables beside the model's."""

from collections.abc import Sequence
from typing import Any

import msgspec

from sweeper.model.engine import Engine, builtin_sql
from sweeper.store.actions import load_attempts, load_decisions
from sweeper.store.listing import Listed
from sweeper.store.state import State
from sweeper.store.sweeps import load_sweeps


def load_ledger(engine: Engine, state: State, listed: Sequence[Listed]) -> None:
    engine.db.execute(builtin_sql("ledger.sql"))
    _insert(engine, "sweeps", load_sweeps(state))
    _insert(engine, "incidents", [_incident(entry) for entry in listed])
    _insert(engine, "actions", msgspec.to_builtins(load_attempts(state)))
    _insert(engine, "decisions", msgspec.to_builtins(load_decisions(state)))


def _incident(entry: Listed) -> dict[str, Any]:
    given, silence = entry.acknowledged, entry.silenced
    row: dict[str, Any] = msgspec.to_builtins(entry.incident)
    return row | {
        "incident_id": entry.incident.id,
        "acknowledged_at": given and given.at,
        "acknowledged_by": given and given.by,
        "silenced_until": silence and silence.until,
    }


def _insert(engine: Engine, table: str, rows: Sequence[dict[str, Any]]) -> None:
    """Inserts rows of the ledger. The ledger writes an empty text where SQL expects a NULL."""
    columns = [row["column_name"] for row in engine.rows(f"DESCRIBE {table}")]
    engine.insert(table, [{name: None if row[name] == "" else row[name] for name in columns} for row in rows])
