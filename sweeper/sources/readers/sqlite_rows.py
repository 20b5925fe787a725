"""Reads the new and changed rows of a SQLite table, in short queries, by named columns only."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from itertools import compress, count
from operator import itemgetter, ne
from pathlib import Path
from typing import Any

import msgspec

from sweeper.core.errors import SourceError
from sweeper.core.frames import pl
from sweeper.core.times import naive
from sweeper.sources.parsing.spec import TableSpec
from sweeper.sources.readers.batches import Batch, Outcome, Problem, Reading, next_id
from sweeper.sources.readers.columns import dtype
from sweeper.sources.readers.cursors import TableCursor, fingerprint_of
from sweeper.sources.readers.identity import Mark
from sweeper.sources.readers.listing import list_files
from sweeper.sources.readers.sqlite_open import ChangedError, Database, LockedError, open_database

_PAGE = 4000
_DENSE_UP_TO = 10**8  # rowids beyond that may be times or hashes, and far apart
_CHECKED_ROWS = 16
_TRIES = 5
_BEFORE_ALL, _AFTER_ALL = -(2**63), 2**63 - 1
_WITHOUT_ROWID = itemgetter(slice(1, None))
_CASTS = {"text": "TEXT", "json": "TEXT", "int": "INTEGER", "float": "REAL", "bool": "INTEGER"}

Row = tuple[Any, ...]  # the rowid, then the declared columns


def read_tables(spec: TableSpec, cursors: list[TableCursor], reading: Reading) -> Iterator[Outcome]:
    files, problems = list_files(reading.root, [spec.database])
    yield from problems
    by_path = {cursor.path: cursor for cursor in cursors}
    for new_id, file in enumerate(files, next_id(cursors)):
        cursor = by_path.pop(str(file.path), None) or TableCursor(id=new_id, path=str(file.path), fingerprint="")
        if file.path in reading.locked:  # or the wait would be made again for each of its tables
            yield Problem(str(file.path), reading.locked[file.path])
            continue
        try:
            yield from _TableRead(spec, cursor, reading, file.stat[0]).batches(file.path)
        except SourceError as error:
            if isinstance(error, LockedError):
                reading.locked[file.path] = str(error)
            yield Problem(str(file.path), str(error))
    if not files and not problems and (by_path or not spec.optional):
        missing = next(iter(by_path), str(reading.root / spec.database))
        yield Problem(missing, f"{missing}: is missing; restore it, or check that this is the install's top folder")


def read_value(spec: TableSpec, path: Path, key: str, column: str) -> str | None:
    """Reads one text, whole and unmasked, as the source holds it now."""
    sql = f"SELECT CAST({_quoted(column)} AS TEXT) FROM {_quoted(spec.table)} WHERE {_quoted(spec.key[0])} = ?"
    for _ in range(_TRIES):
        try:
            with open_database(path) as database:
                return next((str(row[0] or "") for row in database.fetch(sql, key)), None)
        except ChangedError:
            continue
    raise SourceError(_restless(path))


def _restless(path: Path) -> str:
    return f"{path}: kept being opened and closed while it was read; sweep again"


def _quoted(name: str) -> str:
    # Not double quotes: SQLite reads an unknown name in those as a string.
    return "`" + name.replace("`", "``") + "`"


def _checksum(row: Row) -> int:
    return zlib.crc32(msgspec.json.encode(_WITHOUT_ROWID(row)))


def _thinned(marks: list[tuple[int, Mark]]) -> list[tuple[int, Mark]]:
    """Keeps the last few marks and ever fewer older ones, so that a table whose tail is pruned is not read afresh."""
    newest = marks[-1][0]
    older = {(newest - rowid).bit_length(): (rowid, checksum) for rowid, checksum in marks[-_CHECKED_ROWS - 1 :: -1]}
    return [*reversed(older.values()), *marks[-_CHECKED_ROWS:]]


class _TableRead:
    def __init__(self, spec: TableSpec, cursor: TableCursor, reading: Reading, size: int) -> None:
        self._spec, self._cursor, self._reading, self._size = spec, cursor, reading, size
        self._names = list(spec.columns)

    def batches(self, path: Path) -> Iterator[Batch]:
        cursor, fingerprint = self._cursor, fingerprint_of(self._spec)
        if cursor.fingerprint != fingerprint:
            cursor.fingerprint, cursor.newest, cursor.rows = fingerprint, [], dict.fromkeys(cursor.rows, -1)
            cursor.repeats = cursor.version > 0
        for _ in range(_TRIES):
            try:
                with open_database(path, self._reading.scratch) as database:
                    if select := self._select(database, path):
                        yield from (self._changes if self._spec.changes else self._additions)(database, select)
                    else:
                        yield from self._forget(set(cursor.rows))
                return
            except ChangedError:
                continue
        raise SourceError(_restless(path))

    def _select(self, database: Database, path: Path) -> str | None:
        spec = self._spec
        present = {row[0] for row in database.fetch("SELECT name FROM pragma_table_info(?)", spec.table)}
        if not present:
            if spec.retired or (spec.optional and not self._cursor.version):
                return None
            raise SourceError(
                f"{path}: has no table {spec.table!r}; if this is a copy, copy its -wal file too, else mend the parser"
            )
        if missing := [name for name in (*spec.key, *spec.needs) if name not in present]:
            raise SourceError(f"{path}: table {spec.table!r} has no column {missing[0]!r}; mend the parser to match")
        columns = ", ".join(
            f"CAST({_quoted(name)} AS {_CASTS[kind]})" if name in present else "NULL"
            for name, kind in spec.columns.items()
        )
        return f"SELECT rowid, {columns} FROM {_quoted(spec.table)} WHERE ({spec.where or 1})"

    def _pages(self, database: Database, select: str, after: int) -> Iterator[list[Row]]:
        """Reads the table in pages. Each query covers a bounded run, however few of its rows `where` lets through."""
        table = _quoted(self._spec.table)
        ((first, last),) = database.fetch(f"SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})")
        edge = f"SELECT rowid FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1 OFFSET {_PAGE - 1}"
        if first is not None and -_DENSE_UP_TO < first <= last < _DENSE_UP_TO:  # counting rows would read them twice
            edge = f"SELECT rowid + {_PAGE - 1} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
        while after < _AFTER_ALL:
            upto = next((row[0] for row in database.fetch(edge, after)), _AFTER_ALL)
            if page := database.fetch(f"{select} AND rowid > ? AND rowid <= ? ORDER BY rowid", after, upto):
                yield page
            if not self._spec.changes and last and 0 < upto < last:
                self._reading.progress(self._size * upto // last, self._size)
            after = upto

    def _additions(self, database: Database, select: str) -> Iterator[Batch]:
        cursor = self._cursor
        # Rowids are used again after a delete or a restore, so reading goes on from a row that is still the same.
        while cursor.newest:
            rowid, checksum = cursor.newest[-1]
            if any(_checksum(row) == checksum for row in database.fetch(f"{select} AND rowid = ?", rowid)):
                break
            cursor.newest.pop()
            cursor.repeats = True
        for page in self._pages(database, select, cursor.newest[-1][0] if cursor.newest else _BEFORE_ALL):
            marked = page[:-_CHECKED_ROWS:_CHECKED_ROWS] + page[-_CHECKED_ROWS:]
            cursor.newest = _thinned([*cursor.newest, *((row[0], _checksum(row)) for row in marked)])
            yield self._batch(page, gone=False)

    def _changes(self, database: Database, select: str) -> Iterator[Batch]:
        known, unseen = self._cursor.rows, set(self._cursor.rows)
        places = [self._names.index(name) + 1 for name in self._spec.key]
        for page in self._pages(database, select, _BEFORE_ALL):
            # Such a table is read whole at every sweep, so no Python runs for a row that has not changed.
            values = zip(*(map(itemgetter(place), page) for place in places), strict=True)
            keys = list(map(bytes.decode, map(msgspec.json.encode, values)))
            checksums = list(map(zlib.crc32, map(msgspec.json.encode, map(_WITHOUT_ROWID, page))))
            unseen.difference_update(keys)
            changed = []
            for at in compress(count(), map(ne, map(known.get, keys), checksums)):
                known[keys[at]] = checksums[at]
                changed.append(page[at])
            if changed:
                yield self._batch(changed, gone=False)
        yield from self._forget(unseen)

    def _forget(self, gone: set[str]) -> Iterator[Batch]:
        if gone:
            keys = [dict(zip(self._spec.key, msgspec.json.decode(key), strict=True)) for key in sorted(gone)]
            self._cursor.rows = {key: checksum for key, checksum in self._cursor.rows.items() if key not in gone}
            yield self._batch([(None, *map(key.get, self._names)) for key in keys], gone=True)

    def _batch(self, rows: list[Row], *, gone: bool) -> Batch:
        cursor = self._cursor
        columns = list(zip(*rows, strict=True))[1:]
        frame = pl.DataFrame(
            pl.Series(name, values, pl.Int64 if kind == "bool" else dtype(kind)).cast(dtype(kind))
            for (name, kind), values in zip(self._spec.columns.items(), columns, strict=True)
        )
        frame = self._reading.masker.frame(frame).with_columns(
            file_id=pl.lit(cursor.id, pl.Int64),
            version=pl.int_range(cursor.version, cursor.version + len(rows), dtype=pl.Int64),
            gone=pl.lit(gone),
            seen_at=pl.lit(naive(self._reading.clock()), dtype("time")),
        )
        cursor.version += len(rows)
        return Batch(cursor, frame)
