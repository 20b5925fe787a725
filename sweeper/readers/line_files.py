"""Reads what is new in a set of line files. A LineFormat says what the lines mean."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

import polars as pl

from sweeper.errors import SourceError
from sweeper.readers.batches import TIME, Batch, Outcome, Problem, Reading
from sweeper.readers.chunks import Chunk, Kind, OpenFile, open_file, read_chunks, skip
from sweeper.readers.cursors import RECENT_LINES, FileCursor
from sweeper.readers.follow import Follower, Job, window_before
from sweeper.readers.listing import Listed
from sweeper.times import naive

_WINDOW = 4096
_BATCH_BYTES, _BATCH_ROWS = 64 << 20, 20_000

PLACE_COLUMNS: dict[str, pl.DataType] = {
    "file_id": pl.Int64(),
    "provisional": pl.Int64(),
    "seen_at": TIME,
    "written_after": TIME,
    "written_before": TIME,
}


@dataclass(frozen=True)
class Parsed:
    rows: pl.DataFrame | None  # with `line`, the line's number
    known: int
    bad: list[int]  # the numbers of the lines that could not be read


class LineFormat(Protocol):
    recipe: str
    longest_line: int
    rotates: bool

    @property
    def pending(self) -> int:
        """How many rows `take` would give, at most."""

    def feed(self, chunk: Chunk, first_line: int) -> None: ...

    def take(self, cursor: FileCursor, reading: Reading) -> Parsed: ...


def read_line_files(
    line_format: LineFormat, files: list[Listed], cursors: list[FileCursor], reading: Reading
) -> Iterator[Outcome]:
    follower = Follower(cursors, line_format.recipe, line_format.longest_line, rotates=line_format.rotates)
    jobs: list[Job] = []
    for step in follower.plan(files):
        if not isinstance(step, Job):
            yield step
        elif step.cursor.stat != step.file.stat or (line_format.rotates and not step.file.archived):
            jobs.append(step)  # a live log is looked at even when unchanged: that bounds the time of its next line
    total, done = sum(map(_to_read, jobs)), 0
    for job in jobs:
        size = _to_read(job)
        try:
            with open_file(job.file.path) as file:
                for batch in _FileRead(line_format, job, reading).batches(file):
                    yield batch
                    reading.progress(done + max(0, min(size, size - job.file.stat[0] + file.raw.tell())), total)
        except SourceError as error:
            line_format.take(job.cursor, reading)  # drops what was fed since the last batch
            if job.file.path.exists():
                yield Problem(str(job.file.path), str(error))
        done += size


def _to_read(job: Job) -> int:
    return job.file.stat[0] if job.located else max(0, job.file.stat[0] - job.cursor.offset)


class _FileRead:
    def __init__(self, line_format: LineFormat, job: Job, reading: Reading) -> None:
        self._format, self._job, self._cursor, self._reading = line_format, job, job.cursor, reading
        self._bytes = self._lines = 0
        self._window = b""

    def batches(self, file: OpenFile) -> Iterator[Batch]:
        cursor, listed = self._cursor, self._job.file
        began = self._reading.clock()
        if cursor.stat == listed.stat:
            if self._reading.live and not cursor.unfinished:
                cursor.read_at = began
                yield Batch(cursor)
            return
        if not self._seek(file):
            return  # rotated in this very moment; the next sweep finds where it went
        cursor.path, cursor.present, cursor.archived = str(listed.path), True, listed.archived
        cursor.stat, cursor.unfinished, cursor.reads = None, False, cursor.reads + 1
        for chunk in read_chunks(file, self._format.longest_line):
            if chunk.kind is Kind.UNFINISHED:
                yield self._flush()
                yield self._unfinished(chunk, final=listed.archived)
                continue
            self._advance(chunk)
            if self._bytes >= _BATCH_BYTES or self._format.pending >= _BATCH_ROWS:
                yield self._flush()
        last = self._flush()
        cursor.stat = listed.stat
        if self._reading.live and not cursor.unfinished:
            cursor.read_at = began
        yield last

    def _seek(self, file: OpenFile) -> bool:
        if self._job.located or not self._cursor.offset:
            skip(file, self._cursor.offset)
            if not file.compressed:
                file.raw.seek(max(0, self._cursor.offset - _WINDOW))
                self._window = file.raw.read(min(self._cursor.offset, _WINDOW))
            return True
        window = window_before(file, self._cursor)
        self._window = window or b""
        return window is not None

    def _advance(self, chunk: Chunk) -> None:
        trail, before = self._cursor.trail, self._cursor.trail.lines
        self._format.feed(chunk, before + 1)
        trail.extend(chunk)
        self._cursor.offset += chunk.size
        self._bytes += chunk.size
        self._lines += trail.lines - before
        unbroken = self._window if chunk.size == len(chunk.data) else b""
        self._window = (unbroken + chunk.data[-_WINDOW:])[-_WINDOW:]

    def _flush(self) -> Batch:
        cursor = self._cursor
        parsed = self._format.take(cursor, self._reading)
        cursor.window = (len(self._window), zlib.crc32(self._window))
        cursor.known_lines += parsed.known
        cursor.bad_lines += len(parsed.bad)
        cursor.recent_bad = [n for n in (*cursor.recent_bad, *parsed.bad) if n > cursor.trail.lines - RECENT_LINES]
        cursor.last_bad_line = max(parsed.bad, default=cursor.last_bad_line)
        batch = Batch(cursor, self._place(parsed.rows, None), self._bytes, self._lines)
        self._bytes = self._lines = 0
        return batch

    def _unfinished(self, chunk: Chunk, *, final: bool) -> Batch:
        """A last line with no newline is left for next time. Until then it counts only if it is plainly whole.

        JSON shows that by parsing. A log line cannot, so it counts only in an archive or a copy.
        """
        cursor = self._cursor
        cursor.unfinished = True
        if self._format.rotates and self._reading.live and not final:
            return Batch(cursor)
        self._format.feed(Chunk(Kind.LINES, chunk.data + b"\n", chunk.size), cursor.trail.lines + 1)
        parsed = self._format.take(cursor, self._reading)
        return Batch(cursor, None if parsed.bad else self._place(parsed.rows, cursor.reads))

    def _place(self, rows: pl.DataFrame | None, provisional: int | None) -> pl.DataFrame | None:
        if rows is None or rows.is_empty():
            return None
        now, live = self._reading.clock(), self._reading.live
        size, mtime_ns, _ = self._job.file.stat
        within_listing = self._job.file.archived or self._cursor.offset <= size
        before = min(now, datetime.fromtimestamp(mtime_ns / 1e9 + 1, UTC)) if within_listing else now
        after = self._cursor.read_at
        values = {
            "file_id": self._cursor.id,
            "provisional": provisional,
            "seen_at": naive(now),
            "written_after": naive(after) if live and after and after <= before else None,
            "written_before": naive(before) if live else None,
        }
        return rows.with_columns(pl.lit(value, PLACE_COLUMNS[name]).alias(name) for name, value in values.items())
