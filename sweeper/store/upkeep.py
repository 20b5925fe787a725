"""Keeps the state small: merges segments, expires old evidence, and deletes what no longer counts."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby

import polars as pl

from sweeper.parsing.spec import TableSpec
from sweeper.readers.cursors import FileCursor
from sweeper.sources import Source
from sweeper.store.evidence import Segment, Stream
from sweeper.store.state import State

_MERGE_AT = 8
_SMALL_ROWS = 20_000
_READER_GRACE = timedelta(hours=1)  # how long a query may go on using the segments that it listed


def tidy(state: State, sources: Iterable[Source], now: datetime, retention: timedelta | None) -> None:
    """With no `retention` nothing expires: a copy does not age."""
    for source in sources:
        for name, spec in source.parser.spec.streams.items() if source.parser else ():
            stream = Stream(state, source.name, name)
            # A segment that cannot be read has been reported already, by the parser that needed it.
            with suppress(FileNotFoundError, pl.exceptions.PolarsError):
                if isinstance(spec, TableSpec) and spec.changes:
                    _merge_versions(stream, spec.key, now, retention or timedelta(days=36500))
                    continue
                if retention:
                    _expire(stream, now, retention)
                _merge(stream, now)
    _remove_litter(state, now)


def _merge(stream: Stream, now: datetime) -> None:
    """Small segments become one, but only within a day, so that evidence can expire by the segment."""
    small = [segment for segment in stream.segments() if segment.rows < _SMALL_ROWS]
    for day, group in groupby(small, lambda segment: segment.written_at.date()):
        parts = list(group)
        if len(parts) >= (_MERGE_AT if day == now.date() else 2):
            rows = pl.concat([_read(part) for part in parts], how="diagonal_relaxed")
            stream.commit(now, [stream.write(rows, parts[-1].written_at)], parts)


def _expire(stream: Stream, now: datetime, retention: timedelta) -> None:
    """For rows that never change. Age counts from when they were read."""
    if old := [segment for segment in stream.segments() if segment.written_at < now - retention]:
        stream.commit(now, retired=old)
        _forget_vanished_files(stream, now)


def _merge_versions(stream: Stream, key: tuple[str, ...], now: datetime, retention: timedelta) -> None:
    """For a table that changes: a row's newest version stays for as long as the row does."""
    segments = stream.segments()
    if len(segments) < _MERGE_AT:
        return
    rows = pl.concat([_read(segment) for segment in segments], how="diagonal_relaxed")
    row = ["file_id", *key]
    current = (pl.col("version") == pl.col("version").max().over(row)) & ~pl.col("gone")
    # A version ages from when the next one replaced it.
    replaced_at = pl.col("seen_at").shift(-1).over(row, order_by="version").fill_null(pl.col("seen_at"))
    kept = rows.filter(current | (replaced_at >= (now - retention).replace(tzinfo=None)))
    stream.commit(now, [stream.write(kept, now)], segments)


def _remove_litter(state: State, now: datetime) -> None:
    """Deletes retired segments, and the files of a sweep that was killed before it committed them."""
    with state.transaction() as ledger:
        ledger.execute("DELETE FROM segments WHERE retired_at < ?", ((now - _READER_GRACE).isoformat(),))
        listed = {name for (name,) in ledger.execute("SELECT name FROM segments")}
    for path in state.evidence.glob(f"*-{'[0-9a-f]' * 32}.parquet"):
        if path.name not in listed:
            path.unlink()
    for path in state.scratch.glob("sweeper-*"):
        shutil.rmtree(path, ignore_errors=True)


def _read(segment: Segment) -> pl.DataFrame:
    return pl.read_parquet(segment.path, glob=False)


def _forget_vanished_files(stream: Stream, now: datetime) -> None:
    cursors = stream.cursors()
    used = {
        file_id
        for segment in stream.segments()
        for file_id in pl.read_parquet(segment.path, columns=["file_id"], glob=False)["file_id"].unique()
    }
    # The newest stays, so that its id is not given out again.
    spent = [c.id for c in cursors[:-1] if isinstance(c, FileCursor) and not c.present and c.id not in used]
    stream.commit(now, cursors=dict.fromkeys(spent))
