"""Opens the state directory, and keeps two sweeps from using it at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from sweeper.errors import StateError, first_line

FORMAT_VERSION = 1
LOCK_PATIENCE = 120.0  # seconds
_SCHEMA = Path(__file__).with_name("ledger")  # its times are ISO 8601 text, UTC


@dataclass(frozen=True)
class State:
    folder: Path
    ledger: sqlite3.Connection

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence"

    @property
    def reports(self) -> Path:
        return self.folder / "reports"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self.ledger.execute("BEGIN IMMEDIATE")
        with self.ledger:
            yield self.ledger


@contextmanager
def open_state(folder: Path, patience: float = LOCK_PATIENCE) -> Iterator[State]:
    """For a sweep: creates the directory if need be, and holds its lock."""
    folder = folder.absolute()
    with _explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            folder.chmod(0o700)  # one that holds other things is not ours to close
        with filelock.FileLock(folder / "sweep.lock", timeout=patience), _connect(folder) as state:
            for part in (state.evidence, state.reports, state.scratch):
                part.mkdir(mode=0o700, exist_ok=True)
            yield state


@contextmanager
def read_state(folder: Path) -> Iterator[State]:
    """For a query: takes no lock, and sees the ledger as it was at one moment."""
    if not (folder / "ledger.db").is_file():
        raise StateError(f"{folder}: holds no sweep yet; run sweeper sweep first, or give its --state")
    with _explained(folder), _connect(folder.absolute()) as state:
        state.ledger.execute("PRAGMA query_only = ON")
        state.ledger.execute("BEGIN")
        yield state


@contextmanager
def _connect(folder: Path) -> Iterator[State]:
    path = folder / "ledger.db"
    if not path.exists():
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as ledger:
        version = ledger.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise StateError(f"{folder}: was written by a newer sweeper (format {version}); upgrade this one")
        ledger.execute("PRAGMA synchronous = FULL")  # an intent must outlive a power cut
        if version == 0:
            ledger.execute("PRAGMA journal_mode = WAL")
            schema = "".join(part.read_text(encoding="utf-8") for part in sorted(_SCHEMA.glob("*.sql")))
            ledger.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
        yield State(folder, ledger)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except filelock.Timeout:
        raise StateError(f"{folder}: another sweep is still using it; wait for that one, or end it") from None
    except (OSError, sqlite3.OperationalError) as error:
        raise StateError(
            f"{folder}: the state cannot be written ({first_line(error)}); check its permissions and free space"
        ) from None
    except sqlite3.DatabaseError as error:
        raise StateError(
            f"{folder / 'ledger.db'}: is damaged ({first_line(error)}); move the state folder away to start afresh"
        ) from None
