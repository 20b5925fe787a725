"""Cuts a plain, gzip or zstd file into runs of whole lines, in bounded memory."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import IO, cast

import zstandard

from sweeper.errors import SourceError, first_line

BLOCK = 2 << 20
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


class Kind(Enum):
    LINES = auto()
    OVERSIZED = auto()  # one line, skipped without being loaded
    UNFINISHED = auto()  # the end of the file, with no newline yet


@dataclass(frozen=True)
class Chunk:
    kind: Kind
    data: bytes
    size: int  # bytes of the stream that it covers, skipped ones included


@dataclass(frozen=True)
class OpenFile:
    stream: IO[bytes]  # decompressed
    raw: IO[bytes]

    @property
    def compressed(self) -> bool:
        return self.stream is not self.raw


@contextmanager
def open_file(path: Path) -> Iterator[OpenFile]:
    """Tells compression by content, and turns whatever goes wrong in reading into a SourceError."""
    try:
        raw = path.open("rb")
    except OSError as error:
        raise SourceError(f"{path}: cannot be read ({first_line(error)}); run sweeper as the fleet's user") from None
    with raw:
        magic = raw.read(4)
        raw.seek(0)
        if magic.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise SourceError(f"{path}: is UTF-16, which no fleet writes; convert it with iconv -f UTF-16 -t UTF-8")
        if magic.startswith(_GZIP):
            yield OpenFile(cast(IO[bytes], gzip.GzipFile(fileobj=raw)), raw)
        elif magic == _ZSTD:
            yield OpenFile(zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True), raw)
        else:
            yield OpenFile(raw, raw)


def read_chunks(file: OpenFile, longest_line: int, block_size: int = BLOCK) -> Iterator[Chunk]:
    held: list[bytes] = []  # the start of a line whose end has not come yet
    held_size = skipped = 0
    oversized = False
    while block := _read(file, min(block_size, longest_line)):
        if not held_size and block[0] == 0:
            # A writer that kept its offset after a truncation leaves a hole of NULs, as long as the old file.
            rest = block.lstrip(b"\0")
            skipped, block = skipped + len(block) - len(rest), rest
        first = block.find(b"\n") + 1
        if oversized or held_size + (first or len(block)) > longest_line:
            skipped += held_size + (first or len(block))
            held, held_size, oversized = [], 0, not first
            if oversized:
                continue
            yield Chunk(Kind.OVERSIZED, b"", skipped)
            skipped, block = 0, block[first:]
        if end := block.rfind(b"\n") + 1:
            yield Chunk(Kind.LINES, b"".join((*held, memoryview(block)[:end])), skipped + held_size + end)
            held, held_size, skipped = [], 0, 0
        held.append(block[end:])
        held_size += len(block) - end
    if held_size or skipped:
        yield Chunk(Kind.UNFINISHED, b"".join(held), skipped + held_size)


def skip(file: OpenFile, size: int) -> None:
    """Moves a freshly opened file to an offset of its decompressed stream."""
    if not file.compressed:
        file.stream.seek(size)
        return
    while size and (block := _read(file, min(size, BLOCK))):
        size -= len(block)


def _read(file: OpenFile, size: int) -> bytes:
    try:
        return file.stream.read(size)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
        raise SourceError(f"{file.raw.name}: is damaged ({first_line(error)}); restore it or move it away") from None
