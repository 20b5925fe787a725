"""Cuts a file into runs of whole lines, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from sweeper.sources.readers.opening import OpenFile

BLOCK = 1 << 18  # which stays in the CPU's cache


class Kind(Enum):
    LINES = auto()
    OVERSIZED = auto()  # one line, skipped without being loaded
    UNFINISHED = auto()  # the end of the file, with no newline yet


@dataclass(frozen=True)
class Chunk:
    kind: Kind
    data: bytes
    size: int  # bytes of the stream that it covers, skipped ones included


def count_lines(data: bytes) -> int:
    # Twice as fast as `count`, which looks at a byte at a time.
    return len(data) - len(data.replace(b"\n", b""))


def read_chunks(file: OpenFile, longest_line: int, block_size: int = BLOCK) -> Iterator[Chunk]:
    partial: list[bytes] = []  # the start of a line whose end has not come yet
    held_size = skipped = 0
    oversized = False
    while block := file.read(min(block_size, longest_line)):
        if not held_size:
            block, skipped = _past_hole(block, skipped)
        first = block.find(b"\n") + 1
        if oversized or held_size + (first or len(block)) > longest_line:
            skipped += held_size + (first or len(block))
            partial, held_size, oversized = [], 0, not first
            if oversized:
                continue
            yield Chunk(Kind.OVERSIZED, b"", skipped)
            skipped, block = 0, block[first:]
        if end := block.rfind(b"\n") + 1:
            yield Chunk(Kind.LINES, b"".join((*partial, memoryview(block)[:end])), skipped + held_size + end)
            partial, held_size, skipped, block = [], 0, 0, block[end:]
        if not held_size:
            block, skipped = _past_hole(block, skipped)
        partial.append(block)
        held_size += len(block)
    if held_size or skipped:
        yield Chunk(Kind.UNFINISHED, b"".join(partial), skipped + held_size)


def _past_hole(block: bytes, skipped: int) -> tuple[bytes, int]:
    """Skips leading NULs.

    A writer that kept its offset after a truncation leaves a hole of NULs, as long as the old file.
    """
    rest = block.lstrip(b"\0")
    return rest, skipped + len(block) - len(rest)
