"""Reads what is new in a set of line files. A LineFormat says what the lines mean."""

import zlib
from collections.abc import Iterator
from datetime import UTC, datetime

from sweeper.core.errors import SourceError
from sweeper.core.times import CLOCK_SLACK, naive
from sweeper.sources.readers.batches import Batch, Outcome, Problem, Reading
from sweeper.sources.readers.chunks import Chunk, Kind, read_chunks
from sweeper.sources.readers.cursors import FileCursor
from sweeper.sources.readers.follow import Follower, Job, window_before
from sweeper.sources.readers.gathering import Gathering, LineFormat, Place
from sweeper.sources.readers.identity import Habits
from sweeper.sources.readers.listing import Listed
from sweeper.sources.readers.opening import OpenFile, open_file

_WINDOW = 4096


def read_line_files(
    line_format: LineFormat, files: list[Listed], cursors: list[FileCursor], reading: Reading
) -> Iterator[Outcome]:
    habits, gathering = line_format.habits, Gathering(line_format, reading.masker)
    jobs: list[Job] = []
    for step in Follower(files, cursors, line_format.fingerprint, habits).plan():
        if not isinstance(step, Job):
            yield step
        elif step.cursor.stat != step.file.stat:
            jobs.append(step)
        elif habits.rotates and reading.live and not step.file.archived:
            yield from _note_silence(step, reading)
    if not habits.rotates:  # old rows then share segments, which a window passes over
        jobs.sort(key=lambda job: job.file.stat[1])
    total, done = sum(map(_to_read, jobs)), 0
    for job in jobs:
        size = _to_read(job)
        try:
            with open_file(job.file.path) as file:
                for _ in _FileRead(job, habits, gathering, reading).chunks(file):
                    yield from gathering.batches() if gathering.full else ()
                    reading.progress(done + max(0, min(size, size - job.file.stat[0] + file.raw.tell())), total)
        except SourceError as error:
            if job.file.path.exists():
                yield Problem(str(job.file.path), str(error))
        done += size
    yield from gathering.batches()


def _note_silence(job: Job, reading: Reading) -> Iterator[Batch]:
    """That a live log has not grown bounds the time of its next line."""
    if not job.cursor.unfinished:
        job.cursor.read_at = reading.listed_at or reading.clock()
        yield Batch(job.cursor)


def _to_read(job: Job) -> int:
    return job.file.stat[0] if job.located else max(0, job.file.stat[0] - job.cursor.offset)


class _FileRead:
    def __init__(self, job: Job, habits: Habits, gathering: Gathering, reading: Reading) -> None:
        self._job, self._habits, self._gathering, self._reading = job, habits, gathering, reading

    def chunks(self, file: OpenFile) -> Iterator[None]:
        """Pauses after each chunk, when the cursor covers just what was gathered."""
        cursor, listed, listed_at = self._job.cursor, self._job.file, self._reading.listed_at
        began = listed_at or self._reading.clock()
        window = self._seek(file)
        if window is None:
            return  # rotated in this very moment; the next sweep finds where it went
        if listed_at and not listed.archived:
            file.stop_at = listed.stat[0]
        cursor.path, cursor.present, cursor.archived = str(listed.path), True, listed.archived
        cursor.stat, cursor.unfinished, cursor.torn, cursor.reads = None, False, False, cursor.reads + 1
        cursor.window = (len(window), zlib.crc32(window))
        self._gathering.include(cursor)
        for chunk in read_chunks(file, self._habits.longest_line, self._habits.block):
            if chunk.kind is Kind.UNFINISHED:
                self._unfinished(chunk)
                break
            self._gathering.add(chunk, cursor, self._place(cursor.offset + chunk.size))
            window = ((window if chunk.size == len(chunk.data) else b"") + chunk.data[-_WINDOW:])[-_WINDOW:]
            cursor.window = (len(window), zlib.crc32(window))
            yield
        cursor.stat = listed.stat
        if not cursor.offset and not cursor.unfinished:
            cursor.torn = True
        if self._reading.live and not cursor.unfinished:
            cursor.read_at = began
        self._gathering.include(cursor)

    def _seek(self, file: OpenFile) -> bytes | None:
        """Moves to the cursor, and gives the bytes before it."""
        offset = self._job.cursor.offset
        if offset and not self._job.located:
            return window_before(file, self._job.cursor)
        length = 0 if file.compressed else min(offset, _WINDOW)
        file.skip(offset - length)
        return file.read(length) if length else b""

    def _unfinished(self, chunk: Chunk) -> None:
        """A last line with no newline is left for next time. Until then it counts only if it is plainly whole.

        JSON shows that by parsing. A log line cannot, so it counts only in an archive or a copy.
        """
        cursor = self._job.cursor
        cursor.unfinished = True
        if not (self._habits.rotates and self._reading.live and not self._job.file.archived):
            place = self._place(cursor.offset + chunk.size)._replace(provisional=cursor.reads)
            self._gathering.add(Chunk(Kind.LINES, chunk.data + b"\n", chunk.size + 1), cursor, place)

    def _place(self, end: int) -> Place:
        cursor, listed, now = self._job.cursor, self._job.file, self._reading.clock()
        if not self._reading.live:
            return Place(cursor.id, None, naive(now), None, None)
        size, mtime_ns, _ = listed.stat
        modified = datetime.fromtimestamp(mtime_ns / 1e9 + 1, UTC)
        if modified > now + CLOCK_SLACK:  # one of two clocks is wrong, and the later time is a bound by either
            before = modified
        else:
            before = min(modified, now) if listed.archived or end <= size else now
        after = cursor.read_at if cursor.read_at and cursor.read_at <= before else None
        return Place(cursor.id, None, naive(now), after and naive(after), naive(before))
