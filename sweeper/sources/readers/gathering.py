"""Gathers the rows of many files, to make one batch of them. Making a frame costs as much as parsing a small file.

Gathering needs neither polars, the clock nor the keys that are masked, so a worker can do it.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from sweeper.core.frames import pl
from sweeper.core.masking import Masker
from sweeper.sources.readers.chunks import Chunk
from sweeper.sources.readers.cursors import RECENT_LINES, FileCursor
from sweeper.sources.readers.identity import TAIL_LINES, Habits
from sweeper.sources.readers.listing import Listed

_BATCH_BYTES, _BATCH_ROWS = 64 << 20, 20_000
_BATCH_WEIGHT = 8 << 20  # of the rows, which are copied several times on their way


class Origin(NamedTuple):
    """Where a chunk came from."""

    file_id: int
    provisional: int | None  # for an unfinished line, the read of its file that it belongs to
    file: Listed
    end: int  # its offset there
    read_at: datetime | None  # it was written after this


@dataclass(frozen=True)
class Fed:
    lines: int
    rows: int  # how many this added to what `take` will give
    bad: list[int]  # the numbers of the lines that could not be read
    weight: int = 0  # roughly, the bytes in those rows


@dataclass(frozen=True)
class Parsed:
    rows: pl.DataFrame  # in the order fed, each with `line`, its line's number
    kept: pl.Series  # for each row, whether it is evidence
    known: pl.Series  # and whether it shows that the file is in this format


@dataclass(frozen=True)
class Gathered:
    cursors: list[FileCursor]
    chunks: list[tuple[Origin, Fed]]
    taken: Any  # their rows, not yet masked
    bytes_read: int
    lines_read: int


class LineFormat(Protocol):
    """Says what the lines of a file mean. It is made from its spec alone."""

    fingerprint: str
    habits: Habits
    spec: Any

    def feed(self, chunk: Chunk, cursor: FileCursor) -> Fed:
        """Takes in a chunk, which follows the lines in the cursor's trail."""

    def take(self) -> Any:
        """Returns the rows fed since the last call, as plain data."""

    def parse(self, taken: Any, masker: Masker) -> Parsed: ...


class Gathering:
    def __init__(self, line_format: LineFormat) -> None:
        self._format = line_format
        self._clear()

    def _clear(self) -> None:
        self._cursors: dict[int, FileCursor] = {}
        self._chunks: list[tuple[Origin, Fed]] = []
        self._bytes = self._lines = self._rows = self._weight = 0
        self._newest: tuple[FileCursor, Chunk, int] | None = None  # its lines are not yet in its cursor's tail

    @property
    def full(self) -> bool:
        return self._bytes >= _BATCH_BYTES or self._rows >= _BATCH_ROWS or self._weight >= _BATCH_WEIGHT

    def include(self, cursor: FileCursor) -> None:
        self._cursors[cursor.id] = cursor

    def add(self, chunk: Chunk, cursor: FileCursor, origin: Origin) -> None:
        """Moves the cursor past the chunk, unless that is provisional."""
        self.include(cursor)
        fed = self._format.feed(chunk, cursor)
        self._chunks.append((origin, fed))
        self._rows += fed.rows
        self._weight += fed.weight
        if origin.provisional:
            cursor.torn = bool(fed.bad)
            return
        if self._newest and (self._newest[0] is not cursor or fed.lines < TAIL_LINES):
            self.mark_tail()
        cursor.trail.advance(chunk, fed.lines, self._format.habits)
        self._newest = cursor, chunk, fed.lines
        cursor.offset += chunk.size
        cursor.bad_lines += len(fed.bad)
        cursor.recent_bad = [n for n in (*cursor.recent_bad, *fed.bad) if n > cursor.trail.lines - RECENT_LINES]
        cursor.last_bad_line = max(fed.bad, default=cursor.last_bad_line)
        self._bytes += chunk.size
        self._lines += fed.lines

    def take(self) -> list[Gathered]:
        """Returns all that was gathered since the last call, if anything was."""
        self.mark_tail()
        gathered = Gathered(list(self._cursors.values()), self._chunks, self._format.take(), self._bytes, self._lines)
        self._clear()
        return [gathered] if gathered.cursors else []

    def mark_tail(self) -> None:
        """Adds its newest lines to the trail of the cursor that was moved last."""
        if self._newest:
            (cursor, chunk, lines), self._newest = self._newest, None
            cursor.trail.end_with(chunk, lines, self._format.habits)
