"""Knows a file by its content, after it was rotated, compressed, moved or rewritten.

Names and inodes survive none of that, and neither do byte offsets: a log's archive has its tokens replaced. Line
numbers do. So a file is known by checksums of its first lines and of the last lines read, but for any with a secret.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sweeper.core.masking import holds_secret
from sweeper.sources.readers.chunks import Chunk, Kind, count_lines, read_chunks
from sweeper.sources.readers.opening import open_file

HEAD_LINES, TAIL_LINES = 8, 12
_MARKED_BYTES = 384  # of a log's line

Mark = int | None  # None matches any line


@dataclass(frozen=True)
class Habits:
    """How a kind of file is written."""

    longest_line: int
    rotates: bool  # a log, whose old content is history; otherwise old content that has gone was rewritten


@dataclass
class Trail:
    """How far a file has been read, in lines, and what those lines were."""

    lines: int = 0
    head: list[Mark] = field(default_factory=list)
    tail: list[Mark] = field(default_factory=list)

    def extend(self, chunk: Chunk, count: int, habits: Habits) -> None:
        """Adds a chunk of `count` lines."""
        self.advance(chunk, count, habits)
        self.end_with(chunk, count, habits)

    def advance(self, chunk: Chunk, count: int, habits: Habits) -> None:
        """Updates all but the tail, which is slow to mark and is soon replaced."""
        if wanted := min(count, HEAD_LINES - len(self.head)):
            self.head = [*self.head, *_marks(chunk, _first_lines, wanted, habits)]
        self.lines += count

    def end_with(self, chunk: Chunk, count: int, habits: Habits) -> None:
        self.tail = [*self.tail, *_marks(chunk, _last_lines, min(count, TAIL_LINES), habits)][-TAIL_LINES:]


def agree(ours: Sequence[Mark], theirs: Sequence[Mark]) -> bool:
    """Tells whether two runs of lines are the same as far as both go."""
    return all(a is None or b is None or a == b for a, b in zip(ours, theirs, strict=False))


def trace(path: Path, habits: Habits, lines: int | None = None) -> tuple[Trail, int]:
    """Returns the trail of a file's first `lines` lines, or of all, and the offset at which they end."""
    trail, offset = Trail(), 0
    with open_file(path) as file:
        for chunk in read_chunks(file, habits.longest_line, 1 << (16 if lines and lines <= HEAD_LINES else 20)):
            if chunk.kind is Kind.UNFINISHED:
                break
            count = count_lines(chunk.data) or 1
            if lines is not None and count > lines - trail.lines:
                count = lines - trail.lines
                surplus = len(chunk.data.split(b"\n", count)[-1])
                chunk = Chunk(Kind.LINES, chunk.data[:-surplus], chunk.size - surplus)
            trail.extend(chunk, count, habits)
            offset += chunk.size
            if trail.lines == lines:
                break
    return trail, offset


def _marks(chunk: Chunk, pick: Callable[[bytes, int], list[bytes]], count: int, habits: Habits) -> list[Mark]:
    if chunk.kind is Kind.OVERSIZED:
        return [None]
    return list(map(_log_mark if habits.rotates else _exact_mark, pick(chunk.data, count)))


def _exact_mark(line: bytes) -> Mark:
    return zlib.crc32(line.lstrip(b"\0").rstrip(b"\r"))


def _log_mark(line: bytes) -> Mark:
    # The search looks further than the checksum, so that a secret cut by its end still counts.
    line = line.lstrip(b"\0")[: _MARKED_BYTES + 128]
    return None if holds_secret(line) else _exact_mark(line[:_MARKED_BYTES])


def _first_lines(data: bytes, count: int) -> list[bytes]:
    lines, start = [], 0
    for _ in range(count):
        end = data.index(b"\n", start)
        lines.append(data[start:end])
        start = end + 1
    return lines


def _last_lines(data: bytes, count: int) -> list[bytes]:
    lines, end = [], len(data) - 1
    for _ in range(count):
        start = data.rfind(b"\n", 0, end) + 1
        lines.append(data[start:end])
        end = start - 1
    return lines[::-1]
