"""The ledger's copies of messages that were taken out of a fleet's queue."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime

import msgspec

from sweeper.core.facts import WorkFacts
from sweeper.core.incidents import Incident, Item
from sweeper.store.sharing import claiming
from sweeper.store.state import State


@dataclass(frozen=True)
class Hold:
    incident: Incident
    item: Item
    work: WorkFacts
    body: str  # whole and unmasked; emptied once a turn has taken it in
    held_at: datetime
    withdrawn: bool = False  # sweeper is known to have deleted the row
    outlived: bool = False  # the row was seen after the delete was tried


def load_holds(state: State) -> dict[str, Hold]:
    rows = state.ledger.execute("SELECT item_id, hold FROM holds ORDER BY item_id")
    return {item_id: msgspec.json.decode(hold, type=Hold) for item_id, hold in rows}


def save_hold(state: State, hold: Hold) -> None:
    """Stores a hold. A new hold comes before its row is deleted, which must not happen if the send could not follow."""
    known = load_holds(state).get(hold.work.id)
    is_new = not known or hold.held_at > known.held_at
    with claiming(state, [hold.work.id, hold.work.agent_id]) if is_new else nullcontext():
        _change(state, "REPLACE INTO holds VALUES (?, ?)", hold.work.id, msgspec.json.encode(hold).decode())


def drop_hold(state: State, item_id: str) -> None:
    _change(state, "DELETE FROM holds WHERE item_id = ?", item_id)


def _change(state: State, sql: str, *parameters: str) -> None:
    """Changes the holds. Text that is replaced is wiped from the file and from its write-ahead log."""
    state.ledger.execute("PRAGMA secure_delete = ON")
    with state.transaction() as ledger:
        ledger.execute(sql, parameters)
    state.ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
