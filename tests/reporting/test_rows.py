import csv
import io
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from rich.console import Console

from sweeper.core.times import naive
from sweeper.reporting.rows import RowFormat, print_table, write_rows

NOON = naive(datetime(2026, 7, 10, 12, tzinfo=UTC))


def written(row_format, columns, rows, types=None):
    write_rows(columns, types or ["VARCHAR"] * len(columns), rows, row_format, file := io.StringIO())
    return file.getvalue()


def table(columns, rows, *, terminal, zone=UTC):
    console = Console(file=io.StringIO(), width=60, height=25, force_terminal=terminal, color_system=None)
    print_table(columns, rows, console, zone)
    return console.file.getvalue()


def test_json_is_strict_nested_and_loses_no_column():
    row = ({"at": NOON}, timedelta(seconds=90), float("nan"), Decimal("1.5"), '{"x": 1}')
    arguments = (["a", "a", "a_1", "d", "j"], [row], ["", "", "", "", "JSON"])
    record = {"a": {"at": "2026-07-10T12:00:00Z"}, "a_2": 90, "a_1": None, "d": 1.5, "j": {"x": 1}}
    assert json.loads(written(RowFormat.JSON, *arguments)) == [record]
    assert json.loads(written(RowFormat.NDJSON, *arguments)) == record


def test_no_rows_is_still_a_document():
    assert [written(form, ["a"], []) for form in (RowFormat.JSON, RowFormat.NDJSON, RowFormat.CSV)] == [
        "[]\n",
        "",
        "a\n",
    ]


def test_a_csv_cell_is_no_formula_and_no_escape_but_a_number_stays_one():
    text = written(RowFormat.CSV, ["=a", "b", "c", "d"], [(" =1+1", -5, 'two\n"lines"', "\x1b[2J")])
    assert list(csv.reader(io.StringIO(text))) == [["'=a", "b", "c", "d"], ["' =1+1", "-5", 'two\n"lines"', r"\x1b[2J"]]


def test_a_query_that_fails_at_once_has_written_nothing():
    with pytest.raises(ZeroDivisionError):
        write_rows(["a"], [""], ((1 // n,) for n in [0]), RowFormat.CSV, file := io.StringIO())
    assert not file.getvalue()


def test_a_table_names_its_zone():
    assert table(["n", "at"], [(7, NOON), (12, None)], terminal=False, zone=ZoneInfo("Asia/Tokyo")).splitlines() == [
        " n  at",
        "--  -------------------",
        " 7  2026-07-10 21:00:00",
        "12",
        "2 rows. Times are Asia/Tokyo.",
    ]


def test_a_table_is_cut_to_fit_a_terminal_and_whole_in_a_pipe():
    rows = [("quill", "word " * 40)]
    fitted = table(["agent", "body"], rows, terminal=True)
    assert max(map(len, fitted.splitlines())) <= 60 and "..." in fitted and "--format json" in fitted
    assert table(["agent", "body"], rows, terminal=False).count("word") == 40


def test_too_many_columns_for_a_terminal_become_blocks():
    text = table([f"column_{n}" for n in range(12)], [tuple(range(12))], terminal=True)
    assert text.startswith("-- row 1 --\ncolumn_0   0\n") and "column_11  11" in text
