"""The one file that all of a user's states share: what was sent to each fleet, and what people closed.

It is found by HOME alone. cron sets no XDG variable, and a sweep from cron must find what one from a shell wrote.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

import msgspec

from sweeper.core.errors import StateError, first_line
from sweeper.core.incidents import Action

MOST_ENTRIES = 5000  # for each fleet
MOST_FLEETS = 100
_PATIENCE = 10.0  # seconds; nobody holds it for longer than it takes to store an intent
_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS fleets (
        place TEXT PRIMARY KEY,
        path  TEXT NOT NULL,
        kind  TEXT NOT NULL,
        marks TEXT NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS entries (
        place    TEXT NOT NULL,
        key      TEXT NOT NULL,
        at       REAL NOT NULL,
        progress INTEGER NOT NULL,
        body     TEXT NOT NULL,
        PRIMARY KEY (place, key)
    )""",
)


class RecordError(StateError):
    """The shared record cannot be used."""

    remedy = Action.NOTIFY  # for the work that it holds up


class OvertakenError(RecordError):
    """Another state has acted on the same work or agent since this one last read the record."""

    remedy = Action.WAIT


@dataclass(frozen=True)
class Fleet:
    path: str
    kind: str
    marks: str  # digests of its newest work, with spaces between, by which it is known after a move

    @property
    def place(self) -> str:
        """The fleet's kind and folder, as one key. One folder can hold fleets of two kinds."""
        return f"{self.kind} {self.path}"


@dataclass(frozen=True)
class Entry:
    key: str
    at: float  # Unix seconds
    progress: int  # of two accounts of one send, the one that got further stands
    body: str  # JSON

    def is_ahead_of(self, other: "Entry | None") -> bool:
        return other is None or (self.at, self.progress) > (other.at, other.progress)


@dataclass(frozen=True)
class SharedRecord:
    db: sqlite3.Connection

    def fleets(self) -> list[Fleet]:
        return [Fleet(*row) for row in self.db.execute("SELECT path, kind, marks FROM fleets")]

    def entries(self, fleet: Fleet) -> list[Entry]:
        sql = "SELECT key, at, progress, body FROM entries WHERE place = ? ORDER BY at, rowid"
        return [Entry(*row) for row in self.db.execute(sql, (fleet.place,))]

    def add(self, fleet: Fleet, entries: Iterable[Entry]) -> None:
        """Adds a fleet's entries.

        The oldest entries make room, and so does the fleet that has gone longest without a write.
        """
        known = {entry.key: entry for entry in self.entries(fleet)}
        newest = sorted(entries, key=lambda entry: entry.at)[-MOST_ENTRIES:]
        news = [(fleet.place, *astuple(entry)) for entry in newest if entry.is_ahead_of(known.get(entry.key))]
        if not (known or news):
            return
        self.db.execute("REPLACE INTO fleets VALUES (?, ?, ?, ?)", (fleet.place, *astuple(fleet)))
        self.db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", news)
        oldest = "SELECT rowid FROM entries WHERE place = ? ORDER BY at DESC, rowid DESC LIMIT -1 OFFSET ?"
        self.db.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})", (fleet.place, MOST_ENTRIES))
        idlest = "SELECT place FROM fleets ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        for table in ("entries", "fleets"):
            self.db.execute(f"DELETE FROM {table} WHERE place IN ({idlest})", (MOST_FLEETS,))


def record_path(environment: Mapping[str, str]) -> Path:
    """Returns the record's path: beside the default state and not in it, since that may be deleted or restored."""
    return Path(environment.get("HOME") or Path.home(), ".local/state/sweeper-shared/record.db").absolute()


@contextmanager
def read_record(path: Path) -> Iterator[SharedRecord]:
    """Creates nothing."""
    with _explained(path), _transaction(path, "BEGIN") as db:
        yield SharedRecord(db)


@contextmanager
def write_record(path: Path, sources: Collection[str]) -> Iterator[SharedRecord]:
    """Holds its lock, and keeps the changes only if the block ends well. `sources` are folders to stay out of."""
    if source := next((source for source in sources if path.resolve().is_relative_to(source)), None):
        raise RecordError(
            f"{path}: the shared record of sends would lie inside the source {source}, so nothing is sent; "
            "make its folder a symlink to one outside that source"
        )
    with _explained(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        with _transaction(path, "BEGIN IMMEDIATE") as db:
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute("PRAGMA user_version = 1")  # a write, so a file that takes none fails before anything is done
            yield SharedRecord(db)


@contextmanager
def _transaction(path: Path, begin: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.as_uri()}?mode=rw"
    with closing(sqlite3.connect(uri, uri=True, timeout=_PATIENCE, isolation_level=None)) as db, db:
        db.execute(begin)
        yield db


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise RecordError(
            f"{path}: the shared record of sends cannot be written ({first_line(error)}), so nothing is sent; "
            "check its owner, its permissions and its disk"
        ) from None
    except (sqlite3.DatabaseError, msgspec.DecodeError):
        raise RecordError(
            f"{path}: the shared record of sends is damaged, so nothing is sent; "
            "delete it, and the next sweep with --act writes it anew from its state"
        ) from None
