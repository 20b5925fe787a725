"""Writes the model as Parquet, in folders that Spark and DuckDB read as partitions: TABLE/host=NAME/day=DATE."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb

from sweeper.core.errors import UsageError, first_line
from sweeper.core.times import naive
from sweeper.forensics.hosts import Host
from sweeper.forensics.model import Model
from sweeper.forensics.output import check_outside, replacing
from sweeper.model.engine import quoted, read_parquet, sql_time
from sweeper.model.window import DATED

# The time that files a row under a day. A table that is in neither of these says how things stand, and has no days.
_FROM_EVIDENCE = DATED | {
    "undelivered_wakes": "fired_at",
    "sessions": "started_at",
    "claims": "claimed_at",
    "waits": "since",
    "restarts": "coalesce(earliest, latest)",
    "log_events": "coalesce(earliest, latest)",
}
_FROM_LEDGER = {"incidents": "opened_at", "actions": "created_at", "decisions": "created_at", "sweeps": "started_at"}
_TIMES = _FROM_EVIDENCE | _FROM_LEDGER
_NO_DAY = "day=__HIVE_DEFAULT_PARTITION__"  # engines read it as NULL
_FILE = "data.parquet"
_MARGIN = 1 / 30  # of `retention`. A row can rest on evidence from before its own time, as a turn does on its message.
_INSTEAD = "export to another folder"


@dataclass(frozen=True)
class Exported:
    host: str
    written: int
    unchanged: int
    removed: int


def export_model(model: Model, folder: Path) -> list[Exported]:
    """Brings each host's part of an export up to date. Other hosts' parts are left alone."""
    check_outside(folder, model, _INSTEAD)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return [_export_host(model, host, folder) for host in model.hosts]
    except (OSError, duckdb.IOException) as error:
        raise UsageError(f"{folder}: cannot be written ({first_line(error)}); {_INSTEAD}") from None


def host_folder(name: str) -> str:
    """Names a host's partition. Engines decode %XX, and take a value that looks like a number or a NULL for one."""
    start = r"^[0-9.-]|^(?i:(?=(?:null|nan|inf|infinity|true|false|__hive_default_partition__)$)).|"
    return "host=" + re.sub(start + r"[^\w.\x80-\U0010ffff-]", lambda found: f"%{ord(found[0]):02X}", name)


def _export_host(model: Model, host: Host, folder: Path) -> Exported:
    incomplete = bool(model.rows("FROM sources WHERE host = $host AND len(problems) > 0", host=host.name))
    outcomes: Counter[str] = Counter()
    for table in model.tables():
        own = folder / table / host_folder(host.name)
        check_outside(own, model, _INSTEAD)
        columns = ", ".join(_column(row["column_name"], row["column_type"]) for row in model.rows(f"DESCRIBE {table}"))
        rows = f"SELECT {columns} FROM {table} WHERE host = {quoted(host.name)}"
        if table in _TIMES:
            outcomes.update(_export_days(model, host, table, rows, own, incomplete=incomplete))
        else:
            outcomes.update([_write(model, rows, own / _FILE)])
    return Exported(host.name, outcomes["written"], outcomes["unchanged"], outcomes["removed"])


def _column(name: str, kind: str) -> str:
    """Selects a column, with JSON as plain text, which every engine reads."""
    plain = re.sub(r"\bJSON\b", "VARCHAR", kind)
    return f'"{name}"::{plain} AS "{name}"'


def _export_days(model: Model, host: Host, table: str, rows: str, own: Path, *, incomplete: bool) -> list[str]:
    db, time = model.engine.db, _TIMES[table]
    files = {date.fromisoformat(file.parent.name[4:]): file for file in own.glob(f"day=????-??-??/{_FILE}")}
    db.execute(f"CREATE OR REPLACE TEMP TABLE exporting AS {rows} ORDER BY {time}")
    horizon = _horizon(model, host, table)
    if table == "sessions":
        _drop_beheaded_sessions(model, [file for day, file in files.items() if day <= horizon.date()], horizon)
    counts = dict(
        db.execute(f"SELECT {time}::DATE, count(*) FROM exporting WHERE {time} NOTNULL GROUP BY 1").fetchall()
    )
    # The file of rows with no time is written even if it is empty, so that an empty table can be read.
    outcomes = [_write(model, f"FROM exporting WHERE {time} IS NULL", own / _NO_DAY / _FILE)]
    for day in sorted(counts.keys() | files.keys()):
        file, rows = own / f"day={day}" / _FILE, f"FROM exporting WHERE {time}::DATE = '{day}'"
        if day not in counts and day < horizon.date():
            outcomes.append("unchanged")
            continue
        if day in files:
            if incomplete and counts.get(day, 0) < _count(model, file):  # the rest may be in what could not be read
                rows = _keeping(file, rows, time, datetime.max)  # noqa: DTZ901
            elif day <= horizon.date() and _count(model, file):
                rows = _keeping(file, rows, time, horizon)
        outcomes.append(_write(model, rows, file, keep_empty=False))
    return outcomes


def _horizon(model: Model, host: Host, table: str) -> datetime:
    """Returns the time up to which the state may have only a remnant of the rows in `exporting`."""
    if table in _FROM_LEDGER:  # it loses only its oldest rows
        oldest: datetime | None = model.rows(f"SELECT min({_TIMES[table]}) AS time FROM exporting")[0]["time"]
        return oldest - timedelta(microseconds=1) if oldest else datetime.max  # noqa: DTZ901
    # The config's word counts too, since a state that was made anew knows nothing of what the last one had.
    retention = host.config.retention
    expired = max(filter(None, [host.expired_to, host.now - retention]))
    return naive(expired + retention * _MARGIN)


def _drop_beheaded_sessions(model: Model, files: list[Path], horizon: datetime) -> None:
    """Leaves out of the export each session whose first records have expired.

    It would seem to start on a later day, and be counted again there.
    """
    if files := [file for file in files if _count(model, file)]:
        model.engine.db.execute(f"""
            DELETE FROM exporting USING {read_parquet(files)} AS old
            WHERE (old.agent_id, old.session_id) = (exporting.agent_id, exporting.session_id)
              AND old.started_at <= {sql_time(horizon)}
        """)


def _keeping(file: Path, rows: str, time: str, horizon: datetime) -> str:
    """Gives SQL for a file's rows up to the horizon, and for those of `rows` that come after them."""
    return f"""
        WITH kept AS (FROM {read_parquet([file])} WHERE {time} <= {sql_time(horizon)})
        FROM kept UNION ALL BY NAME ({rows} AND {time} > (SELECT coalesce(max({time}), '-infinity') FROM kept))
    """


def _count(model: Model, file: Path) -> int:
    """Counts a file's rows. A damaged file has none, and so is written again."""
    with suppress(duckdb.InvalidInputException):
        return int(model.rows(f"SELECT count(*) AS found FROM {read_parquet([file])}")[0]["found"])
    return 0


def _write(model: Model, rows: str, file: Path, *, keep_empty: bool = True) -> str:
    """Writes the rows unless the file has them, and says which it did."""
    count, digest = _digest(model, rows)
    if not count and not keep_empty:
        file.unlink(missing_ok=True)
        with suppress(OSError):  # somebody has put something else there
            file.parent.rmdir()
        return "removed"
    with suppress(duckdb.InvalidInputException):  # it is damaged
        if file.exists() and _digest(model, f"FROM {read_parquet([file])}") == (count, digest):
            return "unchanged"
    check_outside(file, model, _INSTEAD)
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as draft:
        options = "FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false"
        model.engine.db.execute(f"COPY ({rows}) TO {quoted(str(draft))} ({options})")
        with draft.open("rb") as written:
            os.fsync(written.fileno())  # it may soon be the only copy of its day
    return "written"


def _digest(model: Model, rows: str) -> tuple[int, int | None]:
    """Returns the number of rows, and a digest of them that does not depend on their order."""
    (found,) = model.rows(f"SELECT count(*) AS number, sum(hash(to_json(r))) AS digest FROM ({rows}) AS r")
    return found["number"], found["digest"]
