"""What readers are given, and what they give back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sweeper.core.frames import pl
from sweeper.core.masking import Masker
from sweeper.core.times import Clock
from sweeper.sources.readers.cursors import Cursor


@dataclass(frozen=True)
class Reading:
    root: Path
    clock: Clock
    live: bool  # False for a copy, whose mtimes prove nothing
    masker: Masker
    progress: Callable[[int, int], None]
    scratch: Path | None = None  # a private folder, for a database that can only be read as a copy
    listed_at: datetime | None = None  # when given, a live file is read only as far as it went then
    locked: dict[Path, str] = field(default_factory=dict)  # databases that were waited for in vain, with the problem
    may_start_worker: bool = True


@dataclass(frozen=True)
class Batch:
    """Rows, and the cursor that covers them. They are committed together or not at all."""

    cursor: Cursor
    rows: pl.DataFrame | None = None
    bytes_read: int = 0
    lines_read: int = 0
    more_cursors: tuple[Cursor, ...] = ()  # when the rows come from several files


@dataclass(frozen=True)
class Superseded:
    """A file was rewritten, and is read again under a new cursor. The old one's rows no longer count."""

    cursor_id: int
    cursor: Cursor  # committed in the same step, so that the old id is never given out again


@dataclass(frozen=True)
class Problem:
    path: str
    text: str


Outcome = Batch | Superseded | Problem


def next_id(cursors: Iterable[Cursor]) -> int:
    return max((cursor.id for cursor in cursors), default=0) + 1
