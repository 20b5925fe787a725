"""The columns of each kind of stream's evidence."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from sweeper.core.frames import pl
from sweeper.sources.parsing.patterns import compile_pattern
from sweeper.sources.parsing.spec import LogSpec, RecordsSpec, StreamSpec, TableSpec, ValueType

Kind = ValueType | Literal["time"]
PART, MOST_PARTS = "part_of_line", 1 << 16  # a line of JSON may hold several records
PLACE: dict[str, Kind] = {
    "file_id": "int",
    "provisional": "int",
    "seen_at": "time",
    "written_after": "time",
    "written_before": "time",
}
_VERSION: dict[str, Kind] = {"file_id": "int", "version": "int", "gone": "bool", "seen_at": "time"}


def columns_of(spec: StreamSpec) -> dict[str, Kind]:
    if isinstance(spec, LogSpec):
        holes = [hole for line in spec.lines.values() for hole in compile_pattern(line.pattern).holes]
        return {
            "line": "int",
            "text": "text",
            "stamp": "time",
            "event": "text",
            **dict.fromkeys(holes, "text"),
            **PLACE,
        }
    if isinstance(spec, RecordsSpec):
        fields = {name: field.type for name, field in spec.columns.items()}
        return {"line": "int", "bad": "bool", PART: "int", **fields, **PLACE}
    if isinstance(spec, TableSpec):
        return {**spec.columns, **_VERSION}
    return {"name": "text", "text": "text", "modified_at": "time", **_VERSION}


def dtype(kind: Kind) -> pl.DataType:
    known = {"int": pl.Int64(), "float": pl.Float64(), "bool": pl.Boolean(), "time": pl.Datetime("us")}
    return known.get(kind, pl.String())


def dtypes(columns: Mapping[str, Kind]) -> dict[str, pl.DataType]:
    return {name: dtype(kind) for name, kind in columns.items()}
