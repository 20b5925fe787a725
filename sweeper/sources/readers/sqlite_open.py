"""Opens a fleet's live SQLite database without leaving a trace.

An ordinary connection that closes last checkpoints the WAL and deletes it, under a daemon that may still be writing to
it. Even `mode=ro` creates and writes side files. `immutable=1` alone does no harm, but misses every row in the WAL.
So the way in depends on what is on disk; docs/reference/reading.md has the table.
"""

import fcntl
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweeper.core.errors import SourceError, first_line

_MAGIC = b"SQLite format 3\0"
_SHARED_FIRST, _SHARED_SIZE = 0x40000002, 510  # the bytes that SQLite's own SHARED lock covers
PATIENCE = 5.0  # seconds to wait for a writer


class ChangedError(Exception):
    """A writer came while the file was read as if it had none. What was just read may be stale: open it again."""


class LockedError(SourceError):
    """A writer held the database for longer than we wait."""


@dataclass(frozen=True)
class Database:
    connection: sqlite3.Connection
    undisturbed: Callable[[], bool]

    def fetch(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Runs one short query to its end, so that no read lock outlasts it."""
        deadline = time.monotonic() + PATIENCE
        try:
            while True:
                try:
                    return self.connection.execute(sql, parameters).fetchall()
                except sqlite3.OperationalError as error:
                    if "decode" in str(error) and self.connection.text_factory is str:
                        # Only now, since it is much slower.
                        self.connection.text_factory = lambda data: data.decode(errors="replace")
                    elif _is_starting(error) and time.monotonic() < deadline:
                        time.sleep(0.005)
                    else:
                        raise
        finally:
            if not self.undisturbed():
                raise ChangedError


@contextmanager
def open_database(path: Path, scratch: Path | None = None, patience: float = PATIENCE) -> Iterator[Database]:
    try:
        with ExitStack() as stack:
            yield _open(path.resolve(), stack, scratch, patience)
    except sqlite3.Error as error:
        raise (LockedError if _is_locked(error) else SourceError)(f"{path}: {_explain(error)}") from None


def _open(path: Path, stack: ExitStack, scratch: Path | None, patience: float) -> Database:
    def connect(file: Path, options: str) -> sqlite3.Connection:
        uri = f"{file.as_uri()}?{options}"
        return stack.enter_context(closing(sqlite3.connect(uri, uri=True, timeout=patience, isolation_level=None)))

    try:
        # Closing any descriptor of a file drops all of this process's locks on it, so this one is closed last.
        main = stack.enter_context(path.open("rb", buffering=0))  # a buffer would keep bytes from before the lock
        header = main.read(20)
        if header and not header.startswith(_MAGIC):
            raise sqlite3.DatabaseError("file is not a database")
        if header[18:20] != b"\2\2":
            return Database(connect(path, "mode=ro"), lambda: True)
        _hold_shared_lock(main.fileno(), patience)
        wal, shm = Path(f"{path}-wal"), Path(f"{path}-shm")
        if not wal.exists():
            return Database(connect(path, "immutable=1"), lambda: not wal.exists())
        if shm.exists():
            return Database(connect(path, "mode=ro&readonly_shm=1"), lambda: True)
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sweeper-", dir=scratch)), "copy.db")
        with copy.open("wb") as target:
            main.seek(0)
            shutil.copyfileobj(main, target)
        shutil.copyfile(wal, f"{copy}-wal")
        if shm.exists():
            raise ChangedError
        return Database(connect(copy, "mode=rw"), lambda: True)
    except OSError as error:
        raise SourceError(f"{path}: cannot be read ({first_line(error)}); check permissions and free space") from None


def _hold_shared_lock(descriptor: int, patience: float) -> None:
    """Keeps a closing writer from deleting its WAL between our look at the folder and our first query."""
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, _SHARED_SIZE, _SHARED_FIRST, os.SEEK_SET)
        except (BlockingIOError, PermissionError):
            if time.monotonic() > deadline:
                raise sqlite3.OperationalError("database is locked") from None
            time.sleep(0.005)
        else:
            return


def _is_starting(error: sqlite3.Error) -> bool:
    """Tells whether a writer has opened the WAL's index and not yet built it.

    Only a writer may build it, and SQLite does not wait for that.
    """
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_READONLY_RECOVERY", "SQLITE_READONLY_CANTINIT")


def _is_locked(error: sqlite3.Error) -> bool:
    return "locked" in first_line(error) or _is_starting(error)


def _explain(error: sqlite3.Error) -> str:
    cause = first_line(error)
    if _is_locked(error):
        return "stayed locked by another process; sweep again, and if it lasts, look for a stuck writer"
    if "readonly" in cause:
        return "has a write that a crash left unfinished; start the fleet, which will roll it back"
    if "malformed" in cause or "not a database" in cause:
        return f"is corrupt ({cause}); restore it from a backup, or try sqlite3's .recover on a copy"
    return f"cannot be read ({cause}); check that it is whole and that sweeper runs as the fleet's user"
