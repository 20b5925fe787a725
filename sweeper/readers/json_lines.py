"""Projects the declared fields out of files of JSON lines."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import msgspec
import polars as pl

from sweeper.parsing.spec import Condition, FieldSpec, RecordsSpec, ValueType
from sweeper.readers.batches import DTYPES, Reading
from sweeper.readers.chunks import Chunk, Kind
from sweeper.readers.cursors import FileCursor, recipe_of
from sweeper.readers.json_paths import Projection
from sweeper.readers.json_repair import repair
from sweeper.readers.line_files import PLACE_COLUMNS, Parsed

_BAD_JSON = (ValueError, RecursionError)  # msgspec's errors and UnicodeDecodeError are ValueErrors
_MASKING_ROOM = 256  # text is masked before its last cut, so that half a secret is never kept


def _text(value: Any) -> str | None:
    if type(value) is list:
        return "\n".join([part for part in value if type(part) is str]) or None
    return str(value) if type(value) in (int, float) else None


_CONVERT: dict[ValueType, Callable[[list[Any]], list[Any]]] = {
    "text": lambda values: [v if v is None or type(v) is str else _text(v) for v in values],
    "int": lambda values: [int(v) if type(v) in (int, float) and abs(v) < 2**63 else None for v in values],
    "float": lambda values: [float(v) if type(v) in (int, float) and abs(v) < 1e300 else None for v in values],
    "bool": lambda values: [v if type(v) is bool else None for v in values],
    "json": lambda values: [None if v is None else msgspec.json.encode(v).decode() for v in values],
}


def records_schema(spec: RecordsSpec) -> dict[str, pl.DataType]:
    own: dict[str, pl.DataType] = {"line": pl.Int64(), "bad": pl.Boolean()}
    return own | {name: DTYPES[field.type] for name, field in spec.columns.items()} | PLACE_COLUMNS


class JsonLines:
    """A line that cannot be read becomes a row with `bad` set, since rules must know where they are blind."""

    longest_line = 32 << 20
    rotates = False

    def __init__(self, spec: RecordsSpec) -> None:
        self.recipe = recipe_of(spec)
        self._keep, self._fields = spec.keep, spec.columns
        self._projection = Projection(path for field in self._fields.values() for path in _paths(field))
        self._types = {name: kind for name, kind in records_schema(spec).items() if name not in PLACE_COLUMNS}
        self._columns: dict[str, list[Any]] = {name: [] for name in self._types}

    @property
    def pending(self) -> int:
        return len(self._columns["line"])

    def feed(self, chunk: Chunk, first_line: int) -> None:
        numbers, records = ([first_line], [None]) if chunk.kind is Kind.OVERSIZED else self._decode(chunk, first_line)
        if self._keep:
            tested = {name: self._values(records, name) for condition in self._keep for name in condition}
            met = zip(*(_holds(condition, tested) for condition in self._keep), strict=True)
            kept = [record is None or any(flags) for record, flags in zip(records, met, strict=True)]
            numbers, records = list(compress(numbers, kept)), list(compress(records, kept))
        columns = {name: self._values(records, name) for name in self._fields}
        for name, field in self._fields.items():
            self._columns[name] += _restrict(columns[name], field, columns)
        self._columns["line"] += numbers
        self._columns["bad"] += [record is None for record in records]

    def take(self, cursor: FileCursor, reading: Reading) -> Parsed:
        columns, self._columns = self._columns, {name: [] for name in self._types}
        if not columns["line"]:
            return Parsed(None, 0, [])
        for name, field in self._fields.items():
            if field.sticky:
                columns[name] = _stick(columns[name], name, cursor)
        rows = reading.masker.frame(pl.DataFrame(columns, self._types))
        rows = rows.with_columns(pl.col(name).str.head(f.limit) for name, f in self._fields.items() if f.limit)
        bad = list(compress(columns["line"], columns["bad"]))
        return Parsed(rows, rows.height - len(bad), bad)

    def _decode(self, chunk: Chunk, first_line: int) -> tuple[list[int], list[Any]]:
        data, view, decode = chunk.data, memoryview(chunk.data), self._projection.decode
        numbers: list[int] = []
        records: list[Any] = []
        number, start = first_line, 0
        while (end := data.find(b"\n", start)) >= 0:
            try:
                records.append(decode(view[start:end]))
                numbers.append(number)
            except _BAD_JSON:
                recovered = self._recover(data[start:end])
                records += recovered
                numbers += [number] * len(recovered)
            number, start = number + 1, end + 1
        return numbers, records

    def _recover(self, line: bytes) -> list[Any]:
        texts, whole = repair(line)
        try:
            return [None] * (not whole) + [self._projection.decode(text) for text in texts]
        except _BAD_JSON:
            return [None]

    def _values(self, records: list[Any], name: str) -> list[Any]:
        field = self._fields[name]
        values: list[Any] = []
        for path in _paths(field):
            raw = self._projection.column(records, path)
            if field.type == "text" and "[]" not in path:
                raw = [None if type(value) is list else value for value in raw]
            found = _CONVERT[field.type](raw)
            values = [b if a is None else a for a, b in zip(values, found, strict=True)] if values else found
        return values


def _paths(field: FieldSpec) -> tuple[str, ...]:
    return (field.path,) if isinstance(field.path, str) else field.path


def _holds(condition: Condition, columns: dict[str, list[Any]]) -> list[bool]:
    """The empty string stands for a missing value."""
    tests = [[(value or "") in wanted for value in columns[name]] for name, wanted in condition.items()]
    return tests[0] if len(tests) == 1 else list(map(all, zip(*tests, strict=True)))


def _restrict(values: list[Any], field: FieldSpec, columns: dict[str, list[Any]]) -> list[Any]:
    if field.when:
        values = [value if holds else None for value, holds in zip(values, _holds(field.when, columns), strict=True)]
    if field.containing:
        values = [value if value and any(text in value for text in field.containing) else None for value in values]
    if field.limit:
        values = [value and value[: field.limit + _MASKING_ROOM] for value in values]
    return values


def _stick(values: list[Any], name: str, cursor: FileCursor) -> list[Any]:
    start = 0
    if name not in cursor.sticky:
        start = next((index for index, value in enumerate(values) if value is not None), len(values))
        if start == len(values):
            return values
        cursor.sticky[name] = values[start]
    return [None] * start + [cursor.sticky[name]] * (len(values) - start)
