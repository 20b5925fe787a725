"""Decides which cursor each file continues, and from where."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from sweeper.core.errors import SourceError
from sweeper.sources.readers.batches import Batch, Outcome, Problem, Superseded, next_id
from sweeper.sources.readers.cursors import FileCursor
from sweeper.sources.readers.identity import HEAD_LINES, Habits, Mark, agree, trace
from sweeper.sources.readers.listing import Listed, plain_name
from sweeper.sources.readers.losses import find_loss, is_restored, loss_of
from sweeper.sources.readers.opening import OpenFile, open_file


@dataclass(frozen=True)
class Job:
    file: Listed
    cursor: FileCursor
    located: bool = False  # its offset was just found by content, so its window describes another file


def window_before(file: OpenFile, cursor: FileCursor) -> bytes | None:
    """Reads the bytes before the cursor. Returns None if this is no longer the file that it read."""
    length, checksum = cursor.window
    if file.compressed or file.raw.seek(0, 2) < cursor.offset:
        return None
    file.skip(cursor.offset - length)
    window = file.read(length)
    return window if zlib.crc32(window) == checksum else None


class Follower:
    def __init__(self, files: list[Listed], cursors: list[FileCursor], fingerprint: str, habits: Habits) -> None:
        self._files, self._cursors, self._fingerprint, self._habits = files, cursors, fingerprint, habits
        self._ids = count(next_id(cursors))
        self._loose = {cursor.id: cursor for cursor in cursors}  # not yet tied to a file
        self._jobs: dict[Listed, Job] = {}
        self._top_rank = max((cursor.rank for cursor in cursors), default=0)
        self._namesakes: dict[str, list[FileCursor]] = defaultdict(list)
        for cursor in cursors:
            self._namesakes[plain_name(cursor.path)].append(cursor)

    def plan(self) -> Iterator[Job | Outcome]:
        unreadable: set[str] = set()
        for step in (self._resume, self._place):  # files that merely grew come first, and keep their cursors
            for file in self._files:
                try:
                    if file not in self._jobs and str(file.path) not in unreadable:
                        yield from step(file)
                except SourceError as error:
                    if file.path.exists():
                        unreadable.add(str(file.path))
                        yield Problem(str(file.path), str(error))
        for cursor in self._loose.values():
            if cursor.present and cursor.path not in unreadable:
                cursor.present = False
                yield Batch(cursor)
        yield from (self._jobs[file] for file in self._files if file in self._jobs)

    def _resume(self, file: Listed) -> Iterator[Outcome]:
        """Resumes the same file, unchanged or appended to, which is the usual case."""
        for cursor in self._namesakes[plain_name(str(file.path))]:
            if cursor.present and cursor.path == str(file.path) and self._continues(file, cursor):
                yield from self._adopt(Job(file, cursor))
                return

    def _continues(self, file: Listed, cursor: FileCursor) -> bool:
        if cursor.stat == file.stat:
            return True
        with open_file(file.path) as opened:
            return window_before(opened, cursor) is not None and agree(cursor.trail.head, self._head(file))

    def _place(self, file: Listed) -> Iterator[Outcome]:
        head = self._head(file) if self._loose or file.archived else []
        if file.archived and head and any(self._is_early_copy(file, head, live) for live in self._sources_of(file)):
            return
        if head and (cursor := self._locate(file, head)):
            yield from self._adopt(Job(file, cursor, located=True))
            return
        fresh = FileCursor(
            id=next(self._ids), path=str(file.path), fingerprint=self._fingerprint, rank=self._rank(file)
        )
        namesakes = self._namesakes[plain_name(fresh.path)]
        if self._habits.rotates:
            # The live file was still its old self when it was last seen, so all that it now holds came later.
            fresh.read_at = next((old.read_at for old in namesakes if old.present and not file.archived), None)
        else:
            rewritten = [self._loose.pop(old.id) for old in namesakes if old.id in self._loose]
            if rewritten and not head:  # emptied, perhaps in the middle of being rewritten: what it held still stands
                for old in rewritten:
                    if old.stat or not old.torn or (old.trail.lines and not old.loss):
                        old.torn, old.stat = True, None
                        old.loss = loss_of(old, file, 0) if old.trail.lines else None
                        yield Batch(old)
                return
            longest = max(rewritten, key=lambda old: old.trail.lines, default=None)
            if longest and (had := longest.trail.lines):
                left = trace(file.path, self._habits, had)[0]
                fresh.cut_at = left.lines if left.lines < had else None
                fresh.loss = find_loss(longest, file, left, self._habits)
            yield from (Superseded(old.id, fresh) for old in rewritten)
        self._jobs[file] = Job(file, fresh)

    def _adopt(self, job: Job) -> Iterator[Outcome]:
        old = self._loose.pop(job.cursor.id)
        if old.loss and old.stat != job.file.stat and is_restored(old.loss, job.file, self._habits):
            old.loss, old.cut_at = None, None
        if old.fingerprint != self._fingerprint:
            fresh = FileCursor(
                id=next(self._ids),
                path=str(job.file.path),
                fingerprint=self._fingerprint,
                rank=old.rank,
                archived=job.file.archived,
                cut_at=old.cut_at,
                loss=old.loss,
            )
            yield Superseded(old.id, fresh)
            job = Job(job.file, fresh)
        self._jobs[job.file] = job

    def _head(self, file: Listed) -> list[Mark]:
        return trace(file.path, self._habits, HEAD_LINES)[0].head

    def _locate(self, file: Listed, head: list[Mark]) -> FileCursor | None:
        """Finds the cursor that read this content under another name or form, and moves it to its place here."""
        alike = [c for c in self._loose.values() if c.trail.head and agree(c.trail.head, head) and self._may(file, c)]
        name, cut_short = str(file.path), None
        # Files can begin alike, so the likeliest goes first: by name, then by how much of it was read, then by age.
        for cursor in sorted(alike, key=lambda c: (not name.startswith(c.path), not c.present, -c.trail.lines, c.rank)):
            trail, offset = trace(file.path, self._habits, cursor.trail.lines)
            if trail.lines == cursor.trail.lines and agree(trail.tail, cursor.trail.tail):
                break
            # Lines written between a rotation's copy and its truncation are in no archive, though they may be read.
            if file.archived and not cursor.archived and HEAD_LINES <= trail.lines < cursor.trail.lines:
                cut_short = cut_short or (cursor, trail, offset)
        else:
            if not cut_short:
                return None
            cursor, trail, offset = cut_short
        cursor.trail, cursor.offset, cursor.stat = trail, offset, None
        return cursor

    def _may(self, file: Listed, cursor: FileCursor) -> bool:
        """Tells whether a file may continue a cursor.

        A live log never takes back a generation that it gave up, nor another log's on the word of a line or two.
        """
        if not self._habits.rotates or file.archived:
            return True
        return cursor.present and (cursor.path == str(file.path) or cursor.trail.lines >= HEAD_LINES)

    def _sources_of(self, archive: Listed) -> list[Listed]:
        """Finds the live log whose name an archive extends. One that is named in some other way may be from any."""
        live, name = [file for file in self._files if not file.archived], plain_name(archive.path.name)
        named = [file for file in live if name.startswith(file.path.name)]
        return named or [file for file in live if name.endswith(file.path.suffix)]

    def _is_early_copy(self, archive: Listed, head: list[Mark], live: Listed) -> bool:
        """Tells whether the live file still holds an archive's lines: rotation has copied, and not truncated yet."""
        try:
            live_head = self._head(live)
        except SourceError:
            return False  # that is reported under its own name
        if len(live_head) < len(head) or not agree(live_head, head):
            return False
        whole = trace(archive.path, self._habits)[0]
        start = trace(live.path, self._habits, whole.lines)[0]
        return start.lines == whole.lines and agree(start.tail, whole.tail)

    def _rank(self, file: Listed) -> float:
        """Ranks a new file after every known generation, but an archive before the file still being written."""
        sources = self._sources_of(file) if file.archived else []
        live = [self._jobs[source].cursor.rank for source in sources if source in self._jobs]
        if not live:
            self._top_rank += 1
            return self._top_rank
        ranks = [cursor.rank for cursor in (*self._cursors, *(job.cursor for job in self._jobs.values()))]
        return (max((rank for rank in ranks if rank < min(live)), default=min(live) - 2) + min(live)) / 2
