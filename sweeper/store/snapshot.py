"""Makes a private copy of a ledger that another machine may be writing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sweeper.core.errors import StateError

_TRIES = 5
_WAL_HEADER = 32  # bytes; they change each time that the log starts again


@contextmanager
def private_copy(ledger: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sweeper-") as folder:
        copy = Path(folder, ledger.name)
        if not any(_copy(ledger, copy) for _ in range(_TRIES)):
            raise StateError(f"{ledger}: kept changing while it was read; try again")
        yield copy


def _copy(ledger: Path, copy: Path) -> bool:
    """Copies a ledger, and tells whether the copy is sound.

    A log that only grew meanwhile is fine, since SQLite ignores its unfinished end.
    """
    before = _mark(ledger)
    shutil.copyfile(ledger, copy)
    _wal(copy).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(_wal(ledger), _wal(copy))
    return _mark(ledger) == before


def _mark(ledger: Path) -> tuple[int, int, bytes]:
    header = b""
    with suppress(FileNotFoundError), _wal(ledger).open("rb") as wal:
        header = wal.read(_WAL_HEADER)
    stat = ledger.stat()
    return stat.st_size, stat.st_mtime_ns, header


def _wal(ledger: Path) -> Path:
    return ledger.with_name(f"{ledger.name}-wal")
