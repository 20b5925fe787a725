"""The ledger's record of each try at a re-send."""

from collections.abc import Iterable
from dataclasses import fields

import msgspec

from sweeper.incidents import Attempt
from sweeper.store.state import State

_ATTEMPT = [field.name for field in fields(Attempt)]


def load_attempts(state: State) -> list[Attempt]:
    rows = state.ledger.execute(f"SELECT {', '.join(_ATTEMPT)} FROM actions ORDER BY created_at, number")
    return msgspec.convert([dict(zip(_ATTEMPT, row, strict=True)) for row in rows], list[Attempt])


def save_attempts(state: State, attempts: Iterable[Attempt]) -> None:
    sql = f"REPLACE INTO actions ({', '.join(_ATTEMPT)}) VALUES ({', '.join(f':{name}' for name in _ATTEMPT)})"
    with state.transaction() as ledger:
        ledger.executemany(sql, [msgspec.to_builtins(attempt) for attempt in attempts])
