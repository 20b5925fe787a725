"""Decides which cursor each file continues, and from where."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from sweeper.errors import SourceError
from sweeper.readers.batches import Batch, Outcome, Problem, Superseded, next_id
from sweeper.readers.chunks import OpenFile, open_file
from sweeper.readers.cursors import FileCursor
from sweeper.readers.identity import HEAD_LINES, agree, trace
from sweeper.readers.listing import Listed, plain_name


@dataclass(frozen=True)
class Job:
    file: Listed
    cursor: FileCursor
    located: bool = False  # its offset was just found by content, so its window describes another file


def window_before(file: OpenFile, cursor: FileCursor) -> bytes | None:
    """The bytes before the cursor, or None if this is no longer the file that it read."""
    length, checksum = cursor.window
    if file.compressed or file.raw.seek(0, 2) < cursor.offset:
        return None
    file.raw.seek(cursor.offset - length)
    window = file.raw.read(length)
    return window if zlib.crc32(window) == checksum else None


class Follower:
    """`rotates` tells a log, whose old content is history, from a file whose old content was rewritten."""

    def __init__(self, cursors: list[FileCursor], recipe: str, longest_line: int, *, rotates: bool) -> None:
        self._cursors, self._recipe, self._longest_line, self._rotates = cursors, recipe, longest_line, rotates
        self._ids = count(next_id(cursors))
        self._loose = {cursor.id: cursor for cursor in cursors}  # not yet tied to a file
        self._jobs: dict[Listed, Job] = {}

    def plan(self, files: list[Listed]) -> Iterator[Job | Outcome]:
        by_path = {cursor.path: cursor for cursor in self._cursors if cursor.present}
        unreadable: set[str] = set()
        for by_content in (False, True):  # files that merely grew come first, and keep their cursors
            for file in files:
                try:
                    if file not in self._jobs and str(file.path) not in unreadable:
                        cursor = by_path.get(str(file.path))
                        yield from self._place(file, files) if by_content else self._resume(file, cursor)
                except SourceError as error:
                    unreadable.add(str(file.path))
                    yield Problem(str(file.path), str(error))
        for cursor in self._loose.values():
            if cursor.present and cursor.path not in unreadable:
                cursor.present = False
                yield Batch(cursor)
        yield from (self._jobs[file] for file in files if file in self._jobs)

    def _resume(self, file: Listed, cursor: FileCursor | None) -> Iterator[Outcome]:
        """The usual case: the same file, unchanged or appended to."""
        if cursor is None:
            return
        if cursor.stat != file.stat:
            with open_file(file.path) as opened:
                if window_before(opened, cursor) is None:
                    return
        yield from self._adopt(Job(file, cursor))

    def _place(self, file: Listed, files: list[Listed]) -> Iterator[Outcome]:
        head = trace(file.path, self._longest_line, HEAD_LINES)[0].head if self._loose or file.archived else []
        if file.archived and head and any(self._is_early_copy(file, head, live) for live in files if not live.archived):
            return
        for cursor in sorted(self._loose.values(), key=lambda cursor: -cursor.rank):
            if head and cursor.trail.head and agree(cursor.trail.head, head) and self._locate(file, cursor):
                yield from self._adopt(Job(file, cursor, located=True))
                return
        fresh = FileCursor(id=next(self._ids), path=str(file.path), recipe=self._recipe, rank=self._rank(file))
        for old in [c for c in self._cursors if plain_name(c.path) == plain_name(fresh.path) and c.present]:
            if self._rotates and not file.archived:
                fresh.read_at = old.read_at
            elif not self._rotates and head and old.id in self._loose:
                del self._loose[old.id]
                yield Superseded(old.id, fresh)
            elif not self._rotates and old.id in self._loose:
                return  # emptied, perhaps in the middle of being rewritten: what it held still stands
        self._jobs[file] = Job(file, fresh)

    def _adopt(self, job: Job) -> Iterator[Outcome]:
        old = self._loose.pop(job.cursor.id)
        if old.recipe != self._recipe:
            fresh = FileCursor(id=next(self._ids), path=str(job.file.path), recipe=self._recipe, rank=old.rank)
            yield Superseded(old.id, fresh)
            job = Job(job.file, fresh)
        self._jobs[job.file] = job

    def _locate(self, file: Listed, cursor: FileCursor) -> bool:
        if self._rotates and not file.archived and not cursor.present:
            return False  # a log's live file never takes back a generation that it gave up
        trail, offset = trace(file.path, self._longest_line, cursor.trail.lines)
        same = trail.lines == cursor.trail.lines and agree(trail.tail, cursor.trail.tail)
        # Lines written between a rotation's copy and its truncation are in no archive, though they may have been read.
        cut_short = file.archived and not cursor.archived and HEAD_LINES <= trail.lines < cursor.trail.lines
        if same or cut_short:
            cursor.offset, cursor.stat = offset, None
        return same or cut_short

    def _is_early_copy(self, archive: Listed, head: list[int | None], live: Listed) -> bool:
        """An archive whose lines the live file still holds: the rotation has copied, and not yet truncated."""
        if live in self._jobs and not agree(self._jobs[live].cursor.trail.head, head):
            return False
        live_head = trace(live.path, self._longest_line, HEAD_LINES)[0].head
        if len(live_head) < len(head) or not agree(live_head, head):
            return False
        whole = trace(archive.path, self._longest_line)[0]
        start = trace(live.path, self._longest_line, whole.lines)[0]
        return start.lines == whole.lines and agree(start.tail, whole.tail)

    def _rank(self, file: Listed) -> float:
        """After every known generation, except that an archive goes before the file still being written."""
        ranks = [cursor.rank for cursor in (*self._cursors, *(job.cursor for job in self._jobs.values()))]
        live = [job.cursor.rank for job in self._jobs.values() if not job.file.archived] if file.archived else []
        if not live:
            return max(ranks, default=0) + 1
        return (max((rank for rank in ranks if rank < min(live)), default=min(live) - 2) + min(live)) / 2
