"""Opens the state directory: for a sweep, for a small change by a person, or only to read it."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sweeper.core.errors import StateError
from sweeper.store import versions
from sweeper.store.faults import DamagedError, explained, has_no_room
from sweeper.store.heartbeat import written_here
from sweeper.store.lock import sweep_lock
from sweeper.store.shared_record import record_path
from sweeper.store.snapshot import private_copy

LEDGER = "ledger.db"
LOCK_PATIENCE = 120.0  # seconds


@dataclass(frozen=True)
class State:
    folder: Path
    ledger: sqlite3.Connection
    record: Path = field(default_factory=lambda: record_path(os.environ))  # the one that all states share
    claimed: set[str] = field(default_factory=set)  # the items and agents that this process has set out to act on

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence"

    @property
    def reports(self) -> Path:
        return self.folder / "reports"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @contextmanager
    def again(self) -> Iterator["State"]:
        """Opens the same state for another thread of the same sweep."""
        with _connect(self.folder / LEDGER) as ledger:
            yield State(self.folder, ledger, self.record)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self.ledger.execute("BEGIN IMMEDIATE")
        with self.ledger:
            yield self.ledger


@contextmanager
def open_state(
    folder: Path, patience: float = LOCK_PATIENCE, environment: Mapping[str, str] = os.environ
) -> Iterator[State]:
    """Opens the state for a sweep: creates the directory if need be, and holds its lock."""
    folder = folder.absolute()
    _check_name(folder)
    with explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            folder.chmod(0o700)  # one that holds other things is not ours to close
        with sweep_lock(folder, patience):
            _ensure_ledger(folder)
            with _connect(folder / LEDGER) as ledger:
                _check_whole(folder, ledger)
                state = State(folder, ledger, record_path(environment))
                if 0 < versions.version_of(ledger, folder) < versions.MASKED_SINCE:
                    from sweeper.store.remasking import remask_state  # which imports this module

                    remask_state(state)
                versions.upgrade(ledger, folder)
                for part in (state.evidence, state.reports, state.scratch):
                    part.mkdir(mode=0o700, exist_ok=True)
                yield state


@contextmanager
def edit_state(folder: Path) -> Iterator[State]:
    """Opens the state for a person's small change, such as an acknowledgement. It does not wait for a sweep to end."""
    folder = folder.absolute()
    with explained(folder), _connect(_existing_ledger(folder)) as ledger:
        if _version(folder, ledger) < versions.FORMAT_VERSION:
            raise StateError(f"{folder}: was written by an older sweeper; run sweeper sweep once to upgrade it")
        yield State(folder, ledger)


@contextmanager
def read_state(folder: Path) -> Iterator[State]:
    """Opens the state for a query: takes no lock, and sees the ledger as it was at one moment.

    A state that is mounted, copied, read-only, out of room or of an older format is read through a private copy of its
    ledger. SQLite cannot share a write-ahead log between machines, nor open one where it cannot write.
    """
    folder = folder.absolute()
    with explained(folder), ExitStack() as stack:
        path = _existing_ledger(folder)
        direct = written_here(folder) and _is_writable(folder)
        ledger = stack.enter_context(_connect(path)) if direct else None
        if ledger is None or _version(folder, ledger) < versions.FORMAT_VERSION:
            ledger = stack.enter_context(_connect(stack.enter_context(private_copy(path))))
            _version(folder, ledger)
            versions.upgrade(ledger, folder)
        ledger.execute("PRAGMA query_only = ON")
        ledger.execute("BEGIN")
        yield State(folder, ledger)


def is_unswept(folder: Path) -> bool:
    """Tells whether no sweep has used this folder.

    False for a state that has lost its ledger, which is damage and no fresh start.
    """
    return not (folder / LEDGER).exists() and not _holds_evidence(folder)


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and os.access(folder / LEDGER, os.W_OK) and not has_no_room(folder)


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=30, isolation_level=None)) as ledger:
        ledger.execute("PRAGMA synchronous = FULL")  # an intent must outlive a power cut
        yield ledger


def _check_name(folder: Path) -> None:
    """Refuses a folder whose name DuckDB cannot use.

    DuckDB reads the evidence by a pattern, which must be UTF-8, and in which it takes a backslash for a slash.
    """
    name = os.fsencode(folder).decode(errors="backslashreplace")
    if name != str(folder):
        raise StateError(f"{name}: its name is not UTF-8; give the state another path")
    if "\\" in name and any(mark in name for mark in "*?["):
        raise StateError(f"{name}: its name has both a backslash and one of *?[; give the state another path")


def _ensure_ledger(folder: Path) -> None:
    if not _has_ledger(folder):
        (folder / LEDGER).touch(mode=0o600)


def _has_ledger(folder: Path) -> bool:
    """Tells whether there is a ledger, and raises if it was lost.

    Starting afresh in silence would forget what was sent, and so might send it again.
    """
    path = folder / LEDGER
    if path.is_file() and path.stat().st_size:
        return True
    if _holds_evidence(folder):
        raise DamagedError(folder, "it is missing or empty, though the folder holds evidence")
    return False


def _holds_evidence(folder: Path) -> bool:
    return any((folder / "evidence").glob("*.parquet"))


def _check_whole(folder: Path, ledger: sqlite3.Connection) -> None:
    """Checks the ledger for damage.

    A damaged page can lose a row without any error, and that row may be the record of a send.
    """
    (finding,) = ledger.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise DamagedError(folder, finding.splitlines()[-1])


def _existing_ledger(folder: Path) -> Path:
    if not _has_ledger(folder):
        raise _unswept(folder)
    return folder / LEDGER


def _version(folder: Path, ledger: sqlite3.Connection) -> int:
    if version := versions.version_of(ledger, folder):
        return version
    raise _unswept(folder)


def _unswept(folder: Path) -> StateError:
    return StateError(f"{folder}: holds no sweep yet; run sweeper sweep first, or give its --state")
