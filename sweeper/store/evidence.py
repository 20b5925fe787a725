"""One stream's evidence: immutable Parquet segments, each committed with the cursors that cover it."""

from __future__ import annotations

import errno
import io
import os
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from sweeper.core.frames import pl
from sweeper.sources.readers.batches import Batch, Superseded
from sweeper.sources.readers.cursors import Cursor
from sweeper.store.state import State

SEGMENT_WEIGHT = 16 << 20  # bytes in memory
_CURSOR: msgspec.json.Decoder[Cursor] = msgspec.json.Decoder(Cursor)


def encoded(cursor: Cursor) -> str:
    return msgspec.json.encode(cursor).decode()


@dataclass(frozen=True)
class Segment:
    path: Path
    rows: int
    weight: int
    checksum: int
    file_ids: frozenset[int]
    written_at: datetime

    def read(self) -> pl.DataFrame:
        return pl.read_parquet(self.path, glob=False, hive_partitioning=False)

    def is_intact(self) -> bool:
        try:
            return zlib.crc32(self.path.read_bytes()) == self.checksum
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EIO):  # a bad sector is no better than a missing file
                return False
            raise


@dataclass(frozen=True)
class Stream:
    state: State
    source: str
    name: str

    def cursors(self) -> list[Cursor]:
        sql = "SELECT state FROM cursors WHERE source = ? AND stream = ? ORDER BY id"
        return [_CURSOR.decode(text) for (text,) in self.state.ledger.execute(sql, (self.source, self.name))]

    def segments(self) -> list[Segment]:
        sql = """
            SELECT name, rows, weight, checksum, file_ids, written_at FROM segments
            WHERE source = ? AND stream = ? AND retired_at IS NULL ORDER BY written_at, rowid
        """
        folder = self.state.evidence
        return [
            Segment(folder / name, rows, weight, crc, frozenset(msgspec.json.decode(ids)), datetime.fromisoformat(time))
            for name, rows, weight, crc, ids, time in self.state.ledger.execute(sql, (self.source, self.name))
        ]

    def write(self, rows: pl.DataFrame, written_at: datetime) -> Segment:
        """Puts rows on disk. They count only once `commit` lists them; until then the file is litter."""
        path = self.state.evidence / f"{self.name}-{uuid.uuid4().hex}.parquet"
        packed = io.BytesIO()
        rows.write_parquet(packed, compression="zstd", compression_level=1, row_group_size=16384)
        with path.open("xb") as file:
            file.write(packed.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        checksum, file_ids = zlib.crc32(packed.getbuffer()), frozenset(rows["file_id"].unique())
        return Segment(path, rows.height, int(rows.estimated_size()), checksum, file_ids, written_at)

    def commit(
        self,
        now: datetime,
        added: Sequence[Segment] = (),
        retired: Sequence[Segment] = (),
        cursors: dict[int, str | None] | None = None,
    ) -> None:
        """Commits segments with their cursors.

        `cursors` holds each changed cursor as JSON, or None for one that is dropped.
        """
        where = (self.source, self.name)
        with self.state.transaction() as ledger:
            for segment in added:
                file_ids = msgspec.json.encode(sorted(segment.file_ids)).decode()
                values = (segment.rows, segment.weight, segment.checksum, file_ids, segment.written_at.isoformat())
                sql = "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)"
                ledger.execute(sql, (segment.path.name, *where, *values))
            for segment in retired:
                ledger.execute(
                    "UPDATE segments SET retired_at = ? WHERE name = ?", (now.isoformat(), segment.path.name)
                )
            for cursor_id, text in (cursors or {}).items():
                if text is None:
                    ledger.execute(
                        "DELETE FROM cursors WHERE source = ? AND stream = ? AND id = ?", (*where, cursor_id)
                    )
                else:
                    ledger.execute("REPLACE INTO cursors VALUES (?, ?, ?, ?)", (*where, cursor_id, text))


class SegmentWriter:
    """Gathers the batches of many small files into one segment."""

    def __init__(self, stream: Stream, now: datetime) -> None:
        self._stream, self._now = stream, now
        self._frames: list[pl.DataFrame] = []
        self._cursors: dict[int, str | None] = {}
        self._bytes = 0
        self.has_written = False

    def add(self, change: Batch | Superseded) -> None:
        if isinstance(change, Superseded):
            self._cursors[change.cursor_id] = None
        # Encoded now, since the reader goes on moving the same cursor.
        for cursor in (change.cursor, *(change.more_cursors if isinstance(change, Batch) else ())):
            self._cursors[cursor.id] = encoded(cursor)
        if isinstance(change, Batch) and change.rows is not None:
            self._frames.append(change.rows)
            self._bytes += int(change.rows.estimated_size())
        if self._bytes >= SEGMENT_WEIGHT:
            self.flush()

    def flush(self) -> None:
        if self._cursors:
            added = [self._stream.write(pl.concat(self._frames, how="diagonal"), self._now)] if self._frames else []
            self._stream.commit(self._now, added, cursors=self._cursors)
            self.has_written = True
        self._frames, self._cursors, self._bytes = [], {}, 0


def stored_rows(state: State) -> int:
    return int(state.ledger.execute("SELECT total(rows) FROM segments WHERE retired_at IS NULL").fetchone()[0])


def segment_names(state: State) -> frozenset[str]:
    return frozenset(name for (name,) in state.ledger.execute("SELECT name FROM segments WHERE retired_at IS NULL"))
