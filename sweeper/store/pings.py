"""The ledger's note of the last sweep that is to be pinged, and of the last ping."""

from dataclasses import dataclass
from datetime import datetime

from sweeper.store.state import State


@dataclass(frozen=True)
class PingMark:
    at: datetime
    complete: bool
    note: str


def load_ping(state: State, kind: str) -> PingMark | None:
    row = state.ledger.execute("SELECT at, complete, note FROM pings WHERE kind = ?", (kind,)).fetchone()
    return PingMark(datetime.fromisoformat(row[0]), bool(row[1]), row[2]) if row else None


def save_ping(state: State, kind: str, mark: PingMark) -> None:
    row = (kind, mark.at.isoformat(), mark.complete, mark.note)
    state.ledger.execute("REPLACE INTO pings VALUES (?, ?, ?, ?)", row)


def forget_sweep(state: State, mark: PingMark) -> None:
    """Deletes the note of that sweep, unless a newer one has taken its place."""
    state.ledger.execute("DELETE FROM pings WHERE kind = 'sweep' AND at = ?", (mark.at.isoformat(),))
