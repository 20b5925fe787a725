"""Opens a plain, gzip or zstd file as one stream of bytes. Whatever goes wrong in reading it is a SourceError."""

import codecs
import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import zstandard

from sweeper.core.errors import SourceError, first_line

# An archive may unpack to this many times its size, plus the allowance. Real logs reach about 30 times.
MOST_EXPANSION, EXPANSION_ALLOWANCE = 1000, 256 << 20
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE = b"\x2a\x4d\x18"  # after one byte; pzstd begins with such a frame
_MANY_RETURNS = 5
_ZSTD_STEP = 512  # what so many bytes can unpack to, 16 MB, is held at once


@dataclass
class OpenFile:
    raw: IO[bytes]
    unpack: Callable[[int], bytes] | None = None
    unpacked: int = 0
    stop_at: int | None = None  # an offset in a plain file

    @property
    def compressed(self) -> bool:
        return self.unpack is not None

    def read(self, size: int) -> bytes:
        try:
            if self.unpack is None:
                return self.raw.read(
                    size if self.stop_at is None else max(0, min(size, self.stop_at - self.raw.tell()))
                )
            block = self.unpack(size)
        except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
            raise SourceError(
                f"{self.raw.name}: is damaged ({first_line(error)}); restore it or move it away"
            ) from None
        self.unpacked += len(block)
        if self.unpacked > EXPANSION_ALLOWANCE + MOST_EXPANSION * os.fstat(self.raw.fileno()).st_size:
            raise SourceError(f"{self.raw.name}: unpacks to over {MOST_EXPANSION} times its size; move it away")
        return block

    def skip(self, size: int) -> None:
        """Moves a freshly opened file to an offset of its unpacked stream."""
        if not self.compressed:
            self.raw.seek(size)
            return
        while size and (block := self.read(min(size, 1 << 20))):
            size -= len(block)


@contextmanager
def open_file(path: Path) -> Iterator[OpenFile]:
    """Tells compression by content, not by name."""
    try:
        raw = path.open("rb")
    except OSError as error:
        raise SourceError(f"{path}: cannot be read ({first_line(error)}); run sweeper as the fleet's user") from None
    with raw:
        start = OpenFile(raw).read(1 << 16)
        magic = start[:4]
        raw.seek(0)
        if magic.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise SourceError(f"{path}: is UTF-16, which no fleet writes; convert it with iconv -f UTF-16 -t UTF-8")
        if magic.startswith(_GZIP):
            yield OpenFile(raw, gzip.GzipFile(fileobj=raw).read)
        elif magic == _ZSTD or magic[1:] == _ZSTD_SKIPPABLE:
            yield OpenFile(raw, _Zstd(raw).read)
        elif b"\n" not in start and start.count(b"\r") >= _MANY_RETURNS:
            raise SourceError(f"{path}: its lines end in CR alone; convert it with tr '\\r' '\\n'")
        else:
            yield OpenFile(raw)


class _Zstd:
    """The library's own stream ends without a word when the file is cut short, which would look like a dead turn."""

    def __init__(self, raw: IO[bytes]) -> None:
        self._raw, self._held = raw, bytearray()
        self._frame: zstandard.ZstdDecompressionObj | None = None
        self._unused = b""

    def read(self, size: int) -> bytes:
        while len(self._held) < size and (packed := self._unused or self._raw.read(_ZSTD_STEP)):
            frame = self._frame or zstandard.ZstdDecompressor().decompressobj()
            self._held += frame.decompress(packed)
            self._frame, self._unused = (None, frame.unused_data) if frame.eof else (frame, b"")
        if self._frame and not self._held:
            raise EOFError("it ends in the middle of a frame")
        block = bytes(memoryview(self._held)[:size])
        del self._held[:size]
        return block
