"""Keeps the state small: merges segments, expires old evidence, and deletes what no longer counts."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from sweeper.core.frames import pl
from sweeper.core.times import as_utc
from sweeper.sources.finding import Source
from sweeper.sources.parsing.spec import FilesSpec, RecordsSpec, StreamSpec, TableSpec
from sweeper.sources.readers.cursors import FileCursor
from sweeper.store.clock import note_time
from sweeper.store.evidence import SEGMENT_WEIGHT, Segment, Stream
from sweeper.store.state import State

MERGE_AT = 8
READER_GRACE = timedelta(hours=1)  # how long a query may go on using the segments that it listed
IsOld = Callable[[datetime], bool]


def tidy(state: State, sources: Iterable[Source], now: datetime, retention: timedelta | None) -> None:
    """Merges and expires the evidence. With no `retention` nothing expires: a copy does not age."""
    history = note_time(state, now)
    noted = expired_to(state)

    def is_old(read_at: datetime) -> bool:
        """Notes the time before anything is dropped by it, so that a kill cannot hide an expiry."""
        nonlocal noted
        old = bool(retention and history.age_of(read_at) > retention)
        if old and (noted is None or read_at > noted):
            noted = read_at
            state.ledger.execute("REPLACE INTO expiry VALUES (1, ?)", (read_at.isoformat(),))
        return old

    swept = {(s.name, name): spec for s in sources if s.parser for name, spec in s.parser.spec.streams.items()}
    for source, name in state.ledger.execute("SELECT DISTINCT source, stream FROM cursors").fetchall():
        stream = Stream(state, source, name)
        if spec := swept.get((source, name)):
            _tidy_stream(stream, spec, now, is_old)
        else:
            _drop_abandoned(stream, now, is_old)
    state.ledger.executemany("DELETE FROM losses WHERE source = ? AND stream = ?", swept)
    _remove_litter(state, now)


def expired_to(state: State) -> datetime | None:
    """Returns when the newest evidence that may have expired was read."""
    row = state.ledger.execute("SELECT read_at FROM expiry").fetchone()
    return datetime.fromisoformat(row[0]) if row else None


def _tidy_stream(stream: Stream, spec: StreamSpec, now: datetime, is_old: IsOld) -> None:
    if isinstance(spec, TableSpec | FilesSpec) and spec.changes:
        _merge_versions(stream, spec.key, now, is_old)
        return
    if not isinstance(spec, RecordsSpec) or spec.expires:
        _expire(stream, now, is_old)
    for parts in _merge_groups(stream.segments(), now):
        if (rows := _live_rows(stream, parts)) is not None:
            _replace(stream, parts, rows, now)


def _merge_groups(segments: Sequence[Segment], now: datetime) -> Iterator[list[Segment]]:
    """Groups the segments to merge.

    Small segments become one, but only within a day, so that evidence can expire by the segment.
    """
    groups: list[list[Segment]] = []
    for segment in segments:
        if segment.weight >= SEGMENT_WEIGHT // 2:
            continue
        same_day = groups and groups[-1][0].written_at.date() == segment.written_at.date()
        if not same_day or sum(part.weight for part in groups[-1]) >= SEGMENT_WEIGHT:
            groups.append([])
        groups[-1].append(segment)
    return (parts for parts in groups if len(parts) >= (MERGE_AT if parts[0].written_at.date() == now.date() else 2))


def _expire(stream: Stream, now: datetime, is_old: IsOld) -> None:
    """Expires rows that never change. Age counts from when they were read."""
    if old := [segment for segment in stream.segments() if is_old(segment.written_at)]:
        used = {file_id for segment in stream.segments() if segment not in old for file_id in segment.file_ids}
        # The newest cursor stays, so that its id is not given out again.
        vanished = [c.id for c in stream.cursors()[:-1] if isinstance(c, FileCursor) and not c.present]
        stream.commit(now, retired=old, cursors={file_id: None for file_id in vanished if file_id not in used})


def _merge_versions(stream: Stream, key: tuple[str, ...], now: datetime, is_old: IsOld) -> None:
    """Merges a table that changes. A row's newest version stays for as long as the row does."""
    segments = stream.segments()
    if len(segments) < MERGE_AT or (rows := _live_rows(stream, segments)) is None:
        return
    row = ["file_id", *(name for name in key if name in rows.columns)]
    current = (pl.col("version") == pl.col("version").max().over(row)) & ~pl.col("gone")
    # A version ages from when the next one replaced it.
    replaced_at = pl.col("seen_at").shift(-1).over(row, order_by="version").fill_null(pl.col("seen_at"))
    recent = rows["seen_at"].unique()
    recent = recent.filter([not is_old(as_utc(seen_at)) for seen_at in recent])
    _replace(stream, segments, rows.filter(current | replaced_at.is_in(recent.implode())), now)


def _live_rows(stream: Stream, parts: Sequence[Segment]) -> pl.DataFrame | None:
    """Reads the segments' rows, without those of files that were since read again.

    None if a part is damaged: a merge would hide that.
    """
    if not all(part.is_intact() for part in parts):
        return None
    rows = pl.concat([part.read() for part in parts], how="diagonal_relaxed")
    return rows.filter(pl.col("file_id").is_in([cursor.id for cursor in stream.cursors()]))


def _replace(stream: Stream, parts: Sequence[Segment], rows: pl.DataFrame, now: datetime) -> None:
    stream.commit(now, [] if rows.is_empty() else [stream.write(rows, parts[-1].written_at)], parts)


def _drop_abandoned(stream: Stream, now: datetime, is_old: IsOld) -> None:
    """Drops an abandoned stream.

    A stream that is no longer swept goes all at once, so that it is read afresh if it comes back.
    """
    segments = stream.segments()
    if segments and all(is_old(segment.written_at) for segment in segments):
        stream.commit(now, retired=segments, cursors=dict.fromkeys(cursor.id for cursor in stream.cursors()))


def _remove_litter(state: State, now: datetime) -> None:
    """Deletes retired segments, and the files of a sweep that was killed before it committed them."""
    with state.transaction() as ledger:
        grace = ((now - READER_GRACE).isoformat(), (now + READER_GRACE).isoformat())
        ledger.execute("DELETE FROM segments WHERE retired_at NOT BETWEEN ? AND ?", grace)
        listed = {name for (name,) in ledger.execute("SELECT name FROM segments")}
    for path in state.evidence.glob(f"*-{'[0-9a-f]' * 32}.parquet"):
        if path.name not in listed:
            path.unlink()
    for path in state.scratch.glob("sweeper-*"):
        shutil.rmtree(path, ignore_errors=True)
