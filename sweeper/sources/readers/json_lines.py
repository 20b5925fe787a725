"""Projects the declared fields out of files of JSON lines."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import msgspec

from sweeper.core.frames import pl
from sweeper.core.masking import Masker
from sweeper.sources.parsing.spec import FieldSpec, RecordsSpec
from sweeper.sources.readers.chunks import Chunk, Kind
from sweeper.sources.readers.columns import MOST_PARTS, PART, PLACE, columns_of, dtypes
from sweeper.sources.readers.cursors import FileCursor, fingerprint_of
from sweeper.sources.readers.gathering import Fed, Parsed
from sweeper.sources.readers.identity import Habits
from sweeper.sources.readers.json_paths import Projection
from sweeper.sources.readers.json_repair import repair
from sweeper.sources.readers.json_rows import Row, row_function
from sweeper.sources.readers.search import search_for

_NEVER_ESCAPED = re.compile(r"[][ #(),.:A-Z_a-z0-9-]+")
_BAD_JSON = (ValueError, RecursionError)  # msgspec's errors and UnicodeDecodeError are ValueErrors
_ENCODER = msgspec.json.Encoder()


class JsonLines:
    """A line that cannot be read becomes a row with `bad` set, since rules must know where they are blind."""

    habits = Habits(longest_line=32 << 20, rotates=False)

    def __init__(self, spec: RecordsSpec) -> None:
        self.spec, self.fingerprint = spec, fingerprint_of(spec, PART)
        self._sticky = [name for name, field in spec.columns.items() if field.sticky]
        self._rows: list[bytes] = []  # as JSON lines, which take far less memory than objects

    @cached_property
    def _decoder(self) -> _Decoder:
        return _Decoder(self.spec)

    def feed(self, chunk: Chunk, cursor: FileCursor) -> Fed:
        lines, numbers, records = self._decoder.decode(chunk, cursor.trail.lines + 1)
        rows: list[Row] = []
        bad: list[int] = []
        row_of, previous, part = self._decoder.row_of, 0, 0
        for number, record in zip(numbers, records, strict=True):
            if (row := {} if record is None else row_of(record)) is None:
                continue
            part, previous = part + 1 if number == previous else 0, number
            row["line"], row[PART], row["bad"] = number, part, record is None
            if record is None and bad[-1:] != [number]:
                bad.append(number)
            rows.append(row)
        for name in self._sticky:
            _stick(rows, name, cursor)
        self._rows.append(_ENCODER.encode_lines(rows))
        return Fed(lines, len(rows), bad, weight=len(self._rows[-1]))

    def take(self) -> bytes:
        rows, self._rows = self._rows, []
        return b"".join(rows)

    def parse(self, taken: bytes, masker: Masker) -> Parsed:
        types = dtypes({name: kind for name, kind in columns_of(self.spec).items() if name not in PLACE})
        rows = masker.frame(pl.read_ndjson(taken, schema=types))
        rows = rows.with_columns(pl.col(name).str.head(f.limit) for name, f in self.spec.columns.items() if f.limit)
        return Parsed(rows, kept=rows["line"].is_not_null(), known=~rows["bad"])


class _Decoder:
    def __init__(self, spec: RecordsSpec) -> None:
        fields, rare = spec.columns.values(), _rare_fields(spec)
        self._projection = Projection(path for field in fields for path in field.paths)
        self._usual = self._projection.decoder(path for f in fields if f not in rare for path in f.paths)
        self._search = search_for(text for field in rare for text in field.containing)
        self.row_of = row_function(spec, self._projection)

    def decode(self, chunk: Chunk, first_line: int) -> tuple[int, list[int], list[Any]]:
        """Returns how many lines there are, and each record with its line's number. What cannot be read is None."""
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


def _rare_fields(spec: RecordsSpec) -> list[FieldSpec]:
    """Lists the fields that are kept only if they hold some text. They are bulky, so other lines skip them."""
    fields = spec.columns
    tested = {name for condition in (*spec.keep, *(field.when for field in fields.values())) for name in condition}
    return [
        field
        for name, field in fields.items()
        if field.containing and name not in tested and all(map(_NEVER_ESCAPED.fullmatch, field.containing))
    ]


def _stick(rows: list[Row], name: str, cursor: FileCursor) -> None:
    """Gives the file's first value to every row from there on."""
    value = cursor.sticky.get(name)
    for row in rows:
        if value is not None:
            row[name] = value
        elif name in row:
            value = cursor.sticky[name] = row[name]
