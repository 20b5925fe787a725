"""Projects the declared fields out of files of JSON lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import compress, groupby
from types import NoneType
from typing import Any

import msgspec

from sweeper.core.frames import pl
from sweeper.core.masking import MASKING_ROOM, Masker
from sweeper.sources.parsing.spec import Condition, FieldSpec, RecordsSpec, ValueType
from sweeper.sources.readers.chunks import Chunk, Kind
from sweeper.sources.readers.columns import MOST_PARTS, PART, PLACE, columns_of, dtypes
from sweeper.sources.readers.cursors import FileCursor, fingerprint_of
from sweeper.sources.readers.gathering import Fed, Parsed
from sweeper.sources.readers.identity import Habits
from sweeper.sources.readers.json_paths import Columns, Projection
from sweeper.sources.readers.json_repair import repair
from sweeper.sources.readers.search import search_for

_NEVER_ESCAPED = re.compile(r"[][ #(),.:A-Z_a-z0-9-]+")
_BAD_JSON = (ValueError, RecursionError)  # msgspec's errors and UnicodeDecodeError are ValueErrors

# For each type of field, what needs no converting, and how the rest is converted.
_READY: dict[ValueType, set[type]] = {"text": {str}, "int": set(), "float": set(), "bool": {bool}, "json": set()}
_CONVERT: dict[ValueType, Callable[[Any], Any]] = {
    "text": lambda value: str(value) if type(value) in (int, float) else None,
    "int": lambda value: int(value) if type(value) in (int, float) and abs(value) < 2**63 else None,
    "float": lambda value: float(value) if type(value) in (int, float) and abs(value) < 1e300 else None,
    "bool": lambda value: None,
    "json": lambda value: msgspec.json.encode(value).decode(),
}


class JsonLines:
    """A line that cannot be read becomes a row with `bad` set, since rules must know where they are blind."""

    habits = Habits(longest_line=32 << 20, rotates=False)

    def __init__(self, spec: RecordsSpec) -> None:
        self.fingerprint = fingerprint_of(spec, PART)
        self._keep, self._fields = spec.keep, spec.columns
        self._projection = Projection(path for field in self._fields.values() for path in _paths(field))
        rare = _rare_fields(spec)
        self._usual = self._projection.decoder(p for f in self._fields.values() if f not in rare for p in _paths(f))
        self._search = search_for(text for field in rare for text in field.containing)
        self._types = {name: kind for name, kind in columns_of(spec).items() if name not in PLACE}
        self._columns: dict[str, list[Any]] = {name: [] for name in self._types}

    def feed(self, chunk: Chunk, cursor: FileCursor) -> Fed:
        lines, numbers, records = self._decode(chunk, cursor.trail.lines + 1)
        bad = sorted({number for number, record in zip(numbers, records, strict=True) if record is None})
        if self._keep:
            tested = self._values(records, {name for condition in self._keep for name in condition})
            met = (_holds(condition, tested, len(records)) for condition in self._keep)
            kept = list(map(any, zip([record is None for record in records], *met, strict=True)))
            numbers, records = list(compress(numbers, kept)), list(compress(records, kept))
        columns = self._values(records, self._fields)
        for name, field in self._fields.items():
            values = _restrict(columns[name], field, columns)
            self._columns[name] += _stick(values, name, cursor) if field.sticky else values
        self._columns["line"] += numbers
        self._columns[PART] += _parts(numbers)
        self._columns["bad"] += [record is None for record in records]
        return Fed(lines, len(records), bad)

    def take(self, masker: Masker) -> Parsed:
        columns, self._columns = self._columns, {name: [] for name in self._types}
        rows = masker.frame(pl.DataFrame(columns, dtypes(self._types)))
        rows = rows.with_columns(pl.col(name).str.head(f.limit) for name, f in self._fields.items() if f.limit)
        return Parsed(rows, kept=rows["line"].is_not_null(), known=~rows["bad"])

    def _decode(self, chunk: Chunk, first_line: int) -> tuple[int, list[int], list[Any]]:
        """How many lines there are, and each record with its line's number. What cannot be read is None."""
        if chunk.kind is Kind.OVERSIZED:
            return 1, [first_line], [None]
        data = b"\0" + chunk.data if chunk.size > len(chunk.data) else chunk.data  # it follows a run of NULs
        view, hits = memoryview(data), self._search(data)[::-1]
        numbers: list[int] = []
        records: list[Any] = []
        number, start = first_line, 0
        while (end := data.find(b"\n", start)) >= 0:
            decode = self._usual
            while hits and hits[-1] < end:
                decode, _ = self._projection.decode, hits.pop()
            try:
                records.append(decode(view[start:end]))
                numbers.append(number)
            except _BAD_JSON:
                recovered = self._recover(data[start:end])
                records += recovered
                numbers += [number] * len(recovered)
            number, start = number + 1, end + 1
        return number - first_line, numbers, records

    def _recover(self, line: bytes) -> list[Any]:
        texts = repair(line)
        if len(texts) >= MOST_PARTS:
            texts[MOST_PARTS - 1 :] = [None]
        try:
            return [text and self._projection.decode(text) for text in texts]
        except _BAD_JSON:
            return [None]

    def _values(self, records: list[Any], names: Iterable[str]) -> dict[str, list[Any]]:
        columns = Columns(self._projection, records)
        return {name: _first_found(columns, self._fields[name]) for name in names}


def _rare_fields(spec: RecordsSpec) -> list[FieldSpec]:
    """One that is kept only if it holds some text is bulky, so it is decoded only from lines that hold that text."""
    fields = spec.columns
    tested = {name for condition in (*spec.keep, *(field.when for field in fields.values())) for name in condition}
    return [
        field
        for name, field in fields.items()
        if field.containing and name not in tested and all(map(_NEVER_ESCAPED.fullmatch, field.containing))
    ]


def _parts(numbers: list[int]) -> list[int]:
    if len(set(numbers)) == len(numbers):
        return [0] * len(numbers)
    return [part for _, same in groupby(numbers) for part, _ in enumerate(same)]


def _paths(field: FieldSpec) -> tuple[str, ...]:
    return (field.path,) if isinstance(field.path, str) else field.path


def _first_found(columns: Columns, field: FieldSpec) -> list[Any]:
    first, *others = (_typed(columns.at(path), field.type, several="[]" in path) for path in _paths(field))
    for other in others:
        if other.count(None) < len(other):
            first = [b if a is None else a for a, b in zip(first, other, strict=True)]
    return first


def _typed(values: list[Any], kind: ValueType, *, several: bool) -> list[Any]:
    ready, convert = _READY[kind] | {NoneType}, _CONVERT[kind]
    if ready.issuperset(map(type, values)):
        return values
    if several and kind == "text":
        return [parts and ("\n".join([part for part in parts if type(part) is str]) or None) for parts in values]
    return [value if type(value) in ready else convert(value) for value in values]


def _holds(condition: Condition, columns: dict[str, list[Any]], size: int) -> Iterable[bool]:
    """The empty string stands for a missing value."""
    tests = [
        map({*wanted, *([None] if "" in wanted else [])}.__contains__, columns[name])
        for name, wanted in condition.items()
    ]
    return tests[0] if len(tests) == 1 else map(all, zip([True] * size, *tests, strict=True))


def _restrict(values: list[Any], field: FieldSpec, columns: dict[str, list[Any]]) -> list[Any]:
    if values.count(None) == len(values):
        return values
    if field.when:
        holds = _holds(field.when, columns, len(values))
        values = [value if met else None for value, met in zip(values, holds, strict=True)]
    if field.containing:
        values = [value if value and any(map(value.__contains__, field.containing)) else None for value in values]
    if field.limit:
        values = [value and value[: field.limit + MASKING_ROOM] for value in values]
    return values


def _stick(values: list[Any], name: str, cursor: FileCursor) -> list[Any]:
    start = 0
    if name not in cursor.sticky:
        start = next((index for index, value in enumerate(values) if value is not None), len(values))
        if start == len(values):
            return values
        cursor.sticky[name] = values[start]
    return [None] * start + [cursor.sticky[name]] * (len(values) - start)
