"""Stores one-off expectations, such as "quill answers marlow by 17:00"."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from sweeper.store.state import State


@dataclass(frozen=True)
class OneOff:
    id: str
    agent: str  # who owes it
    set_by: str  # the person or agent who waits for it
    set_at: datetime
    due_at: datetime
    message_to: str | None = None  # one of these three is given
    file: str | None = None
    commit: str | None = None
    note: str = ""
    dropped_at: datetime | None = None


def save_one_off(state: State, one_off: OneOff) -> None:
    state.ledger.execute("REPLACE INTO one_offs VALUES (?, ?)", (one_off.id, msgspec.json.encode(one_off).decode()))


def load_one_offs(state: State) -> list[OneOff]:
    """Lists them all, dropped ones too, by deadline."""
    rows = state.ledger.execute("SELECT body FROM one_offs")
    return sorted((msgspec.json.decode(body, type=OneOff) for (body,) in rows), key=lambda o: (o.due_at, o.id))
