"""Turns whatever goes wrong with the state directory into one line: the file, the cause and the fix."""

import errno
import os
import shutil
import sqlite3
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from sweeper.core.errors import StateError, first_line

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LEAST_ROOM = 1 << 20  # bytes


class LockedError(StateError):
    """Another program, such as a backup, holds the ledger."""


class DamagedError(StateError):
    """The ledger is damaged. Its cause may quote a row, and so the fleet."""

    def __init__(self, folder: Path, cause: str) -> None:
        advice = (
            "so nothing is re-sent; restore it from a backup, or move the folder away. "
            "To see what the next sweep would send, run sweeper pause before it"
        )
        super().__init__(f"{folder / 'ledger.db'}: is damaged ({cause}), {advice}")
        self.without_cause = f"{folder / 'ledger.db'}: is damaged, {advice}"


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _from_system(folder, error) from None
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # a fault in sweeper, and none in the state
    except sqlite3.DatabaseError as error:
        raise _from_sqlite(folder, error) from None
    except (msgspec.DecodeError, ValueError) as error:
        if not _is_bad_value(error):
            raise
        raise DamagedError(folder, f"a row cannot be read: {first_line(error)}") from None


def _is_bad_value(error: Exception) -> bool:
    """Tells whether an error comes from a damaged value.

    SQLite checks a page's structure and not its values, so damage to one shows only when it is decoded.

    The same errors from anywhere else are faults in sweeper, for which nobody may be told to give up a ledger.
    """
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    decoding = isinstance(error, msgspec.DecodeError) or type(error) is ValueError  # the latter for a time
    return decoding and str(frame.f_globals["__name__"]).startswith(f"{__package__}.")


def _from_system(folder: Path, error: OSError) -> StateError:
    # polars passes on the system's words, but not its number.
    if error.errno in _NO_ROOM or any(f"os error {number})" in str(error) for number in _NO_ROOM):
        return _full(folder, first_line(error))
    if isinstance(error, FileExistsError | NotADirectoryError):
        return StateError(f"{folder}: a file is in the way of the state folder; give the state another path")
    return _unusable(error.filename or folder, first_line(error))


def _from_sqlite(folder: Path, error: sqlite3.DatabaseError) -> StateError:
    code, cause = getattr(error, "sqlite_errorcode", 0) & 0xFF, first_line(error)
    if code == sqlite3.SQLITE_FULL:
        return _full(folder, cause)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return LockedError(f"{folder / 'ledger.db'}: stayed locked by another program; close that one")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_IOERR):
        return _full(folder, cause) if has_no_room(folder) else _unusable(_closed_file(folder), cause)
    return DamagedError(folder, cause)


def _closed_file(folder: Path) -> Path:
    """Finds the file that cannot be opened.

    Side files keep the mode and owner that they were made with, so they can be at fault when the ledger is not.
    """
    files = [folder / f"ledger.db{suffix}" for suffix in ("", "-wal", "-shm")]
    return next((file for file in files if file.exists() and not os.access(file, os.R_OK | os.W_OK)), files[0])


def has_no_room(folder: Path) -> bool:
    """Tells whether the disk is full. SQLite reports a side file that it could not grow as a plain I/O error."""
    try:
        return shutil.disk_usage(folder).free < _LEAST_ROOM
    except OSError:
        return False


def _full(folder: Path, cause: str) -> StateError:
    return StateError(
        f"{folder}: has no room left ({cause}); free some space. Nothing is re-sent until it can be recorded"
    )


def _unusable(path: Path | str, cause: str) -> StateError:
    return StateError(f"{path}: the state cannot be used ({cause}); check its owner, its permissions and its disk")
