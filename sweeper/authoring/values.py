"""Turns a row as a test writes it into a whole row of its `facts` table."""

from datetime import datetime, timedelta
from typing import Any

from sweeper.authoring.cases import fact_columns
from sweeper.core.documents import suggest
from sweeper.core.times import as_utc, parse_duration
from sweeper.model.engine import Row

_TIME = "TIMESTAMP"
_USUAL_AGE = timedelta(hours=1)
_UNTIMED = ("agents", "files")  # their first time is no event's
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "VARCHAR": ((str, int), "text in quotes"),
    "BOOLEAN": ((bool,), "true or false"),
    "INTEGER": ((int,), "a whole number"),
    "BIGINT": ((int,), "a whole number"),
    "DOUBLE": ((int, float), "a number"),
}


def own_time(table: str) -> str | None:
    """Names the column that `at` stands for."""
    times = (column for column, kind in fact_columns()[table].items() if kind == _TIME)
    return None if table in _UNTIMED else next(times, None)


def whole_row(table: str, written: Row, now: datetime, parent_time: datetime | None = None) -> Row:
    """Checks each value, and resolves times: `-5m` is before the clock, and `+5s` is after the row's own time."""
    columns, own = fact_columns()[table], own_time(table)
    row = {own if name == "at" and own else name: value for name, value in written.items()}
    for name in row.keys() - columns.keys():
        raise ValueError(f"{table} has no column {name!r}; {suggest(name, columns)}")
    values: Row = {}
    if own:
        usual = parent_time + timedelta(seconds=1) if parent_time else now - _USUAL_AGE
        values[own] = _value(f"{table}.{own}", row.pop(own, usual), _TIME, now, parent_time or now)
    since = values.get(own or "") or now
    values |= {name: _value(f"{table}.{name}", value, columns[name], now, since) for name, value in row.items()}
    if own and values[own] and "position" in columns:
        values.setdefault("position", int(values[own].timestamp() * 1000))
    if own == "earliest":
        values.setdefault("latest", values[own])
    return values


def with_citations(table: str, row: Row, file: str, number: int) -> Row:
    """Gives a row its citations. Rules count on each row being able to point at its evidence."""
    place = {"source": file, "time": row.get(own_time(table) or ""), "earliest": None, "latest": None, "excerpt": ""}
    cited = (name for name in fact_columns()[table] if name.endswith("evidence"))
    return {name: place | {"locator": f"{table} {number} {name}"} for name in cited} | row


def _value(name: str, value: Any, kind: str, now: datetime, since: datetime) -> Any:
    if value is None or (value is False and kind != "BOOLEAN"):  # TOML has no null
        return None
    if kind == _TIME:
        return _time(name, value, now, since)
    types, wanted = _KINDS.get(kind, ((type(value),), ""))
    if type(value) not in types:
        raise ValueError(f"{name} is {value!r}; write {wanted}")
    return str(value) if kind == "VARCHAR" else value


def _time(name: str, value: Any, now: datetime, since: datetime) -> datetime:
    if isinstance(value, datetime):
        return as_utc(value)
    if value == "now":
        return now
    if isinstance(value, str) and value.startswith(("-", "+")):
        span = parse_duration(value[1:])
        return now - span if value[0] == "-" else since + span
    raise ValueError(f'{name} is {value!r}; write a time like "-5m", "+30s", "now" or 2026-03-04T11:55:00Z')
