"""Writes the rows of a query: for a program, whole and as they come; for a person, as a table that fits."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Any, TextIO

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console

from sweeper.core.safe_text import encodable, one_line, visible
from sweeper.core.times import as_utc, show_zone
from sweeper.reporting.as_json import to_json
from sweeper.reporting.quantities import count

_MOST_ROWS = 1000
_LONGEST_CELL = 2000
_NARROWEST_CUT = 24
_GAP = "  "


class RowFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    NDJSON = "ndjson"
    CSV = "csv"
    PARQUET = "parquet"


def write_rows(
    columns: Sequence[str], types: Sequence[str], rows: Iterable[Sequence[Any]], row_format: RowFormat, file: TextIO
) -> None:
    """Writes rows as JSON, NDJSON or CSV."""
    rows = _started(rows)
    if row_format is RowFormat.CSV:
        writer = csv.writer(file, lineterminator="\n")
        for row in _chain(columns, rows):
            writer.writerow([_csv_cell(value, file.encoding or "utf-8") for value in row])
        return
    names = _distinct(columns)
    records = (
        {
            name: _plain(json.loads(v) if v and kind == "JSON" else v)
            for name, kind, v in zip(names, types, row, strict=True)
        }
        for row in rows
    )
    if row_format is RowFormat.NDJSON:
        file.writelines(json.dumps(record) + "\n" for record in records)
        return
    opening = "[\n"
    for record in records:
        file.write(opening + "  " + to_json(record).replace("\n", "\n  "))
        opening = ",\n"
    file.write("[]\n" if opening == "[\n" else "\n]\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], console: Console, zone: tzinfo = UTC) -> None:
    """Prints rows as a table.

    On a terminal it is made to fit, as one block for each row if need be. Elsewhere nothing is cut.
    """
    rest = iter(rows)
    shown = list(islice(rest, _MOST_ROWS if console.is_terminal else None))
    more = sum(1 for _ in rest)
    cells = [[encodable(one_line(_cell(v, zone)), console.encoding) for v in row] for row in (columns, *shown)]
    widths = [max(cell_len(row[n]) for row in cells) for n in range(len(columns))]
    fitted = _fit(widths, cells[0], console.width) if console.is_terminal else widths
    if fitted is None and shown:
        _print_blocks(cells, console)
    else:
        numeric = [any(_is_number(row[n]) for row in shown) for n in range(len(columns))]
        lines = [_line(row, fitted or widths, numeric) for row in cells]
        console.out(lines[0], style="bold", highlight=False)
        console.file.writelines(f"{line}\n" for line in (_GAP.join("-" * w for w in fitted or widths), *lines[1:]))
    notes = [f"{count(len(shown) + more, 'row')}{f', of which these are the first {len(shown):,}' if more else ''}."]
    if any(isinstance(value, datetime) for row in shown for value in row):
        notes.append(f"Times are {show_zone(zone)}.")
    if more or fitted not in (None, widths):
        notes.append("For all of it, use --format json or a pipe.")
    console.out(" ".join(notes), style="dim", highlight=False)


def _started(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """Fetches the first row now, so that a query which fails has printed nothing."""
    rest = iter(rows)
    first = next(rest, None)
    return rest if first is None else _chain(first, rest)


def _chain(first: Sequence[Any], rest: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    yield first
    yield from rest


def _distinct(columns: Sequence[str]) -> list[str]:
    """Makes the columns' names distinct. An object cannot have a key twice, and a join often has a column twice."""
    names: list[str] = []
    for column in columns:
        spellings = (column, *(f"{column}_{n}" for n in range(1, 2 * len(columns))))
        names.append(next(s for s in spellings if s not in names and (s == column or s not in columns)))
    return names


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, datetime):
        return as_utc(value).isoformat().replace("+00:00", "Z")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, int | str) else str(value)


def _text(value: Any) -> str:
    plain = _plain(value)
    return "" if plain is None else plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _csv_cell(value: Any, encoding: str) -> str:
    """Makes a value safe as a cell.

    A spreadsheet would run a text that begins like a formula, and a terminal would obey an escape.
    """
    text = encodable(visible(_text(value)), encoding)
    return f"'{text}" if isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@")) else text


def _cell(value: Any, zone: tzinfo) -> str:
    if isinstance(value, datetime) and 1 < value.year < 9999:
        return f"{as_utc(value).astimezone(zone):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, timedelta):
        return f"{value.total_seconds():g} s" if abs(value) < timedelta(minutes=2) else str(value).partition(".")[0]
    return _text(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _fit(widths: list[int], names: list[str], room: int) -> list[int] | None:
    """Cuts the widest columns alike. None if that would leave too little of them."""
    room -= len(_GAP) * (len(widths) - 1)
    for most in range(min(max(*widths, _NARROWEST_CUT), room), _NARROWEST_CUT - 1, -1):
        cut = [min(width, max(most, cell_len(name))) for width, name in zip(widths, names, strict=True)]
        if sum(cut) <= room:
            return cut
    return None


def _line(cells: list[str], widths: list[int], numeric: list[bool]) -> str:
    def padded(cell: str, width: int, right: bool) -> str:
        cell = cell if cell_len(cell) <= width else set_cell_size(cell, width - 3) + "..."
        padding = " " * (width - cell_len(cell))
        return padding + cell if right else cell + padding

    return _GAP.join(map(padded, cells, widths, numeric)).rstrip()


def _print_blocks(cells: list[list[str]], console: Console) -> None:
    lead = min(max(map(cell_len, cells[0])), console.width // 2)
    for number, row in enumerate(cells[1:], start=1):
        console.out(f"-- row {number} --", style="bold", highlight=False)
        for name, cell in zip(cells[0], row, strict=True):
            cut = cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "..."
            for index, part in enumerate(chop_cells(cut, max(console.width - lead - len(_GAP), 10)) or [""]):
                console.file.write(f"{set_cell_size('' if index else name, lead)}{_GAP}{part}".rstrip() + "\n")
