"""Knows a file by its content, after it was rotated, compressed, moved or rewritten.

Names and inodes survive none of that, and neither do byte offsets: an archive has its tokens replaced. Line numbers do.
So a file is known by checksums of its first lines and of the last lines read, leaving out lines that held a secret.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sweeper.masking import holds_secret
from sweeper.readers.chunks import Chunk, Kind, open_file, read_chunks

HEAD_LINES, TAIL_LINES = 8, 12
_MARKED_BYTES = 384

Mark = int | None  # None matches any line


@dataclass
class Trail:
    """How far a file has been read, in lines, and what those lines were."""

    lines: int = 0
    head: list[Mark] = field(default_factory=list)
    tail: list[Mark] = field(default_factory=list)

    def extend(self, chunk: Chunk) -> None:
        if chunk.kind is Kind.OVERSIZED:
            first: list[Mark] = [None]
            last, count = first, 1
        else:
            count = chunk.data.count(b"\n")
            first = _first_marks(chunk.data, min(count, HEAD_LINES - len(self.head)))
            last = _last_marks(chunk.data, min(count, TAIL_LINES))
        self.head = [*self.head, *first][:HEAD_LINES]
        self.tail = [*self.tail, *last][-TAIL_LINES:]
        self.lines += count


def agree(ours: Sequence[Mark], theirs: Sequence[Mark]) -> bool:
    """Whether two runs of lines are the same as far as both go."""
    return all(a is None or b is None or a == b for a, b in zip(ours, theirs, strict=False))


def trace(path: Path, longest_line: int, lines: int | None = None) -> tuple[Trail, int]:
    """The trail of a file's first `lines` lines, or of all, and the offset at which they end."""
    trail, offset = Trail(), 0
    with open_file(path) as file:
        for chunk in read_chunks(file, longest_line, 1 << (16 if lines and lines <= HEAD_LINES else 20)):
            if chunk.kind is Kind.UNFINISHED or trail.lines == lines:
                break
            if lines is not None and chunk.data.count(b"\n") > lines - trail.lines:
                surplus = len(chunk.data.split(b"\n", lines - trail.lines)[-1])
                chunk = Chunk(Kind.LINES, chunk.data[:-surplus], chunk.size - surplus)
            trail.extend(chunk)
            offset += chunk.size
    return trail, offset


def _mark(data: bytes, start: int, end: int) -> Mark:
    # The search looks further than the checksum, so that a secret cut by its end still counts.
    line = data[start : min(end, start + _MARKED_BYTES + 128)]
    return None if holds_secret(line) else zlib.crc32(line[:_MARKED_BYTES].rstrip(b"\r").lstrip(b"\0"))


def _first_marks(data: bytes, count: int) -> list[Mark]:
    marks, start = [], 0
    for _ in range(count):
        end = data.index(b"\n", start)
        marks.append(_mark(data, start, end))
        start = end + 1
    return marks


def _last_marks(data: bytes, count: int) -> list[Mark]:
    marks, end = [], len(data) - 1
    for _ in range(count):
        start = data.rfind(b"\n", 0, end) + 1
        marks.append(_mark(data, start, end))
        end = start - 1
    return marks[::-1]
