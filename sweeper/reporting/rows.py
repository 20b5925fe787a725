"""Prints the rows of a query."""

import csv
import json
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sweeper.reporting.safe_text import one_line
from sweeper.times import as_utc


class RowFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def print_rows(columns: list[str], rows: Sequence[Sequence[Any]], row_format: RowFormat, console: Console) -> None:
    if row_format is RowFormat.JSON:
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        print(json.dumps(records, default=_plain, indent=2), file=console.file)
    elif row_format is RowFormat.CSV:
        csv.writer(console.file, lineterminator="\n").writerows(
            [columns, *([_csv_cell(v) for v in row] for row in rows)]
        )
    else:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in columns:
            table.add_column(Text(one_line(name)), overflow="fold")
        for row in rows:
            table.add_row(*(Text(one_line(_plain(value))) for value in row))
        console.print(table)


def _plain(value: Any) -> str:
    if isinstance(value, datetime):
        return as_utc(value).isoformat().replace("+00:00", "Z")
    if isinstance(value, dict | list):
        return json.dumps(value, default=_plain, ensure_ascii=False)
    return "" if value is None else str(value)


def _csv_cell(value: Any) -> str:
    """A spreadsheet would run a text that begins like a formula."""
    return (
        f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else _plain(value)
    )
