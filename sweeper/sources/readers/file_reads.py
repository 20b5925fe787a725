"""Reads line files on from their cursors. The sweep and its worker both run this."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sweeper.core.errors import SourceError
from sweeper.sources.readers.batches import Problem
from sweeper.sources.readers.chunks import Chunk, Kind, read_chunks
from sweeper.sources.readers.follow import Job, window_before
from sweeper.sources.readers.gathering import Gathered, Gathering, LineFormat, Origin
from sweeper.sources.readers.identity import Habits
from sweeper.sources.readers.opening import OpenFile, open_file

_WINDOW = 4096

Step = Gathered | Problem | int  # a number is progress: how many more bytes on disk are done


@dataclass(frozen=True)
class Share:
    """Files that one process reads, in order."""

    jobs: list[Job]
    live: bool
    began: datetime  # no later than the first is opened
    stops_as_listed: bool


def read_share(line_format: LineFormat, share: Share) -> Iterator[Step]:
    gathering = Gathering(line_format)
    for job in share.jobs:
        size, done = to_read(job), 0
        try:
            with open_file(job.file.path) as file:
                for _ in _FileRead(job, line_format.habits, gathering, share).chunks(file):
                    yield from gathering.take() if gathering.full else ()
                    reached = max(0, min(size, size - job.file.stat[0] + file.raw.tell()))
                    yield reached - done
                    done = reached
        except SourceError as error:
            if job.file.path.exists():
                yield Problem(str(job.file.path), str(error))
        if done < size:
            yield size - done
    yield from gathering.take()


def read_in_worker(make_format: Callable[[Any], LineFormat], spec: Any, share: Share) -> Iterator[list[Step]]:
    """Yields the steps in runs, since the worker waits for each result to be taken."""
    steps: list[Step] = []
    for step in read_share(make_format(spec), share):
        steps.append(step)
        if isinstance(step, Gathered):
            yield steps
            steps = []
    if steps:
        yield steps


def to_read(job: Job) -> int:
    return job.file.stat[0] if job.located else max(0, job.file.stat[0] - job.cursor.offset)


class _FileRead:
    def __init__(self, job: Job, habits: Habits, gathering: Gathering, share: Share) -> None:
        self._job, self._habits, self._gathering, self._share = job, habits, gathering, share

    def chunks(self, file: OpenFile) -> Iterator[None]:
        """Pauses after each chunk, when the cursor covers just what was gathered."""
        cursor, listed = self._job.cursor, self._job.file
        window = self._seek(file)
        if window is None:
            return  # rotated in this very moment; the next sweep finds where it went
        if self._share.stops_as_listed and not listed.archived:
            file.stop_at = listed.stat[0]
        cursor.path, cursor.present, cursor.archived = str(listed.path), True, listed.archived
        cursor.stat, cursor.unfinished, cursor.torn, cursor.reads = None, False, False, cursor.reads + 1
        cursor.window = (len(window), zlib.crc32(window))
        self._gathering.include(cursor)
        for chunk in read_chunks(file, self._habits.longest_line):
            if chunk.kind is Kind.UNFINISHED:
                self._unfinished(chunk)
                break
            self._gathering.add(chunk, cursor, self._origin(chunk))
            window = ((window if chunk.size == len(chunk.data) else b"") + chunk.data[-_WINDOW:])[-_WINDOW:]
            cursor.window = (len(window), zlib.crc32(window))
            yield
        cursor.stat = listed.stat
        if not cursor.offset and not cursor.unfinished:
            cursor.torn = True
        if self._share.live and not cursor.unfinished:
            cursor.read_at = self._share.began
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
        """Handles a last line with no newline. It is left for next time, and until then counts only if plainly whole.

        JSON shows that by parsing. A log line cannot, so it counts only in an archive or a copy.
        """
        cursor = self._job.cursor
        cursor.unfinished = True
        if not (self._habits.rotates and self._share.live and not self._job.file.archived):
            origin = self._origin(chunk, provisional=cursor.reads)
            self._gathering.add(Chunk(Kind.LINES, chunk.data + b"\n", chunk.size + 1), cursor, origin)

    def _origin(self, chunk: Chunk, provisional: int | None = None) -> Origin:
        cursor = self._job.cursor
        return Origin(cursor.id, provisional, self._job.file, cursor.offset + chunk.size, cursor.read_at)
