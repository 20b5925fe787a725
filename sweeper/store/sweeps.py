"""The ledger's record of each sweep, and of the sources that were swept."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sweeper.core.result import SweepResult
from sweeper.store.heartbeat import write_heartbeat
from sweeper.store.renaming import follow_sources
from sweeper.store.state import State

_MOST_SWEEPS = 10_000  # over a year of hourly ones; a watch on a busy fleet makes as many in a day


@dataclass(frozen=True)
class LiveSweep:
    ended_at: datetime
    acting: bool
    exit_status: int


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
        ledger.execute("DELETE FROM sweeps WHERE id <= last_insert_rowid() - ?", (_MOST_SWEEPS,))
    write_heartbeat(state.folder, result.host, ended_at, int(result.exit_status))


def has_live_sweep(state: State) -> bool:
    return state.ledger.execute("SELECT 1 FROM sweeps WHERE as_of IS NULL LIMIT 1").fetchone() is not None


def last_live_sweep(state: State) -> LiveSweep | None:
    sql = "SELECT ended_at, acting, exit_status FROM sweeps WHERE as_of IS NULL ORDER BY id DESC LIMIT 1"
    row = state.ledger.execute(sql).fetchone()
    return LiveSweep(datetime.fromisoformat(row[0]), bool(row[1]), row[2]) if row else None


def last_sweep(state: State) -> tuple[datetime, bool] | None:
    """Returns the newest sweep's time, and whether it was live."""
    row = state.ledger.execute(
        "SELECT coalesce(as_of, started_at), as_of IS NULL FROM sweeps ORDER BY id DESC"
    ).fetchone()
    return (datetime.fromisoformat(row[0]), bool(row[1])) if row else None


def load_sources(state: State) -> list[tuple[str, str, str]]:
    """Lists the name, kind and path of each source that was ever swept into this state."""
    return state.ledger.execute("SELECT name, kind, path FROM sources ORDER BY name").fetchall()


def save_sources(state: State, sources: Sequence[tuple[str, str, str]]) -> None:
    """Stores the sources.

    One that has a new name or a new folder keeps its evidence, and all else that the ledger says of it.
    """
    known, folders = load_sources(state), {source[1:] for source in sources}
    if set(sources) != {source for source in known if source[1:] in folders}:
        with state.transaction() as ledger:
            follow_sources(ledger, sources)


def load_marks(state: State) -> dict[str, str]:
    return dict(state.ledger.execute("SELECT name, marks FROM sources"))


def save_marks(state: State, name: str, marks: str) -> None:
    state.ledger.execute("UPDATE sources SET marks = ? WHERE name = ?", (marks, name))


def load_sweeps(state: State) -> list[dict[str, object]]:
    """Gives every row of the table, by column."""
    rows = state.ledger.execute("SELECT *, id AS sweep_id FROM sweeps")
    return [dict(zip((column[0] for column in rows.description), row, strict=True)) for row in rows]
