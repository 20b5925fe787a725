"""Gathers the rows of many files into one batch. Making a frame costs as much as parsing a small file."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from sweeper.core.frames import pl
from sweeper.core.masking import Masker
from sweeper.sources.readers.batches import Batch
from sweeper.sources.readers.chunks import Chunk
from sweeper.sources.readers.columns import PLACE, dtypes
from sweeper.sources.readers.cursors import RECENT_LINES, FileCursor
from sweeper.sources.readers.identity import TAIL_LINES, Habits

_BATCH_BYTES, _BATCH_ROWS = 64 << 20, 20_000


class Place(NamedTuple):
    """The columns of PLACE."""

    file_id: int
    provisional: int | None  # for a row of an unfinished line, the read of its file that it belongs to
    seen_at: datetime
    written_after: datetime | None
    written_before: datetime | None


@dataclass(frozen=True)
class Fed:
    lines: int
    rows: int  # how many this added to what `take` will give
    bad: list[int]  # the numbers of the lines that could not be read


@dataclass(frozen=True)
class Parsed:
    rows: pl.DataFrame  # in the order fed, each with `line`, its line's number
    kept: pl.Series  # for each row, whether it is evidence
    known: pl.Series  # and whether it shows that the file is in this format


class LineFormat(Protocol):
    fingerprint: str
    habits: Habits

    def feed(self, chunk: Chunk, cursor: FileCursor) -> Fed:
        """The chunk follows the lines in the cursor's trail."""

    def take(self, masker: Masker) -> Parsed: ...


class Gathering:
    def __init__(self, line_format: LineFormat, masker: Masker) -> None:
        self._format, self._masker = line_format, masker
        self._clear()

    def _clear(self) -> None:
        self._cursors: dict[int, FileCursor] = {}
        self._places: list[tuple[object, ...]] = []  # each with whether its rows count
        self._place_of_row: list[int] = []
        self._bytes = self._lines = 0
        self._newest: tuple[FileCursor, Chunk, int] | None = None  # its lines are not yet in its cursor's tail

    @property
    def full(self) -> bool:
        return self._bytes >= _BATCH_BYTES or len(self._place_of_row) >= _BATCH_ROWS

    def include(self, cursor: FileCursor) -> None:
        self._cursors[cursor.id] = cursor

    def add(self, chunk: Chunk, cursor: FileCursor, place: Place) -> None:
        """Moves the cursor past the chunk, unless that is provisional."""
        self.include(cursor)
        fed = self._format.feed(chunk, cursor)
        self._place_of_row += [len(self._places)] * fed.rows
        self._places.append((*place, not (place.provisional and fed.bad)))
        if place.provisional:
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

    def batches(self) -> list[Batch]:
        """All that was gathered since the last call: one batch, or none."""
        self.mark_tail()
        rows = self._rows() if self._place_of_row else None
        cursors = list(self._cursors.values())
        batches = [Batch(cursors[0], rows, self._bytes, self._lines, tuple(cursors[1:]))] if cursors else []
        self._clear()
        return batches

    def mark_tail(self) -> None:
        """Until then, the trail of the cursor that was moved last lacks its newest lines."""
        if self._newest:
            (cursor, chunk, lines), self._newest = self._newest, None
            cursor.trail.end_with(chunk, lines, self._format.habits)

    def _rows(self) -> pl.DataFrame | None:
        parsed = self._format.take(self._masker)
        places = pl.DataFrame(self._places, dtypes({**PLACE, "counts": "bool"}), orient="row")[self._place_of_row]
        known = places["file_id"].filter(parsed.known & places["provisional"].is_null())
        for file_id, lines in known.value_counts().iter_rows():
            self._cursors[file_id].known_lines += lines
        rows = parsed.rows.hstack(places.drop("counts")).filter(parsed.kept & places["counts"])
        return None if rows.is_empty() else rows
