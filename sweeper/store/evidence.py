"""One stream's evidence: immutable Parquet segments, each committed with the cursors that cover it."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import polars as pl

from sweeper.readers.batches import Batch, Superseded
from sweeper.readers.cursors import Cursor
from sweeper.store.state import State

_SEGMENT_BYTES = 24 << 20
_CURSOR: msgspec.json.Decoder[Cursor] = msgspec.json.Decoder(Cursor)


@dataclass(frozen=True)
class Segment:
    path: Path
    rows: int
    written_at: datetime


@dataclass(frozen=True)
class Stream:
    state: State
    source: str
    name: str

    def cursors(self) -> list[Cursor]:
        sql = "SELECT state FROM cursors WHERE source = ? AND stream = ? ORDER BY id"
        return [_CURSOR.decode(text) for (text,) in self.state.ledger.execute(sql, (self.source, self.name))]

    def segments(self) -> list[Segment]:
        sql = "SELECT name, rows, written_at FROM segments WHERE source = ? AND stream = ? AND retired_at IS NULL"
        return [
            Segment(self.state.evidence / name, rows, datetime.fromisoformat(written_at))
            for name, rows, written_at in self.state.ledger.execute(f"{sql} ORDER BY 3", (self.source, self.name))
        ]

    def write(self, rows: pl.DataFrame, written_at: datetime) -> Segment:
        """Puts rows on disk. They count only once `commit` lists them; until then the file is litter."""
        path = self.state.evidence / f"{self.name}-{uuid.uuid4().hex}.parquet"
        with path.open("xb") as file:
            rows.write_parquet(file, compression="zstd")
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return Segment(path, rows.height, written_at)

    def commit(
        self,
        now: datetime,
        added: Sequence[Segment] = (),
        retired: Sequence[Segment] = (),
        cursors: dict[int, str | None] | None = None,
    ) -> None:
        """`cursors` holds each changed cursor as JSON, or None for one that is dropped."""
        where = (self.source, self.name)
        with self.state.transaction() as ledger:
            for segment in added:
                values = (segment.path.name, *where, segment.rows, segment.written_at.isoformat())
                ledger.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, NULL)", values)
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

    def add(self, change: Batch | Superseded) -> None:
        if isinstance(change, Superseded):
            self._cursors[change.cursor_id] = None
        # Encoded now, since the reader goes on moving the same cursor.
        self._cursors[change.cursor.id] = msgspec.json.encode(change.cursor).decode()
        if isinstance(change, Batch) and change.rows is not None:
            self._frames.append(change.rows)
            self._bytes += int(change.rows.estimated_size())
        if self._bytes >= _SEGMENT_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._cursors:
            added = [self._stream.write(pl.concat(self._frames, how="diagonal"), self._now)] if self._frames else []
            self._stream.commit(self._now, added, cursors=self._cursors)
        self._frames, self._cursors, self._bytes = [], {}, 0
