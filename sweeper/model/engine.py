"""The DuckDB connection, and the few ways in which sweeper talks to it."""

import copy
import glob
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec

from sweeper.core.errors import SweeperError
from sweeper.core.resources import read_sql
from sweeper.core.times import as_utc, naive

Row = dict[str, Any]
T = TypeVar("T")
MEMORY_MB, _MEMORY_FOR_MUCH_MB, _MOST_MEMORY_MB = 100, 115, 16_000
CORES = min(2, os.cpu_count() or 1)  # each needs memory of its own, and the fleet needs the other cores
SQL_FOLDER = Path(__file__).with_name("sql")


class SqlError(SweeperError):
    """A parser's or a rule's SQL failed."""


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_time(moment: datetime | None) -> str:
    return f"{quoted(naive(moment).isoformat()) if moment else 'NULL'}::TIMESTAMP"


def read_parquet(paths: Iterable[Path]) -> str:
    files = ", ".join(quoted(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"


def builtin_sql(name: str) -> str:
    return read_sql(SQL_FOLDER / name)


@dataclass
class _Limit:
    """A limit on memory. It is the database's, so an engine shares it with its branches."""

    mb: int


@dataclass(frozen=True)
class Window:
    """The part of a large fleet's history that a sweep evaluates. See window.py."""

    start: datetime
    cut: datetime
    archived_at: datetime  # all that was read by then is in the archive, as far as it lies before the cut
    whole_files: tuple[str, ...] = ()


class Engine:
    def __init__(self, now: datetime, *, live: bool, scratch: Path | None = None) -> None:
        """Opens an in-memory database. With `scratch` it keeps to a memory limit, and spills the rest there."""
        self.now, self.live, self._scratch, self.schema = now, live, scratch, "main"
        self._connect()

    def _connect(self) -> None:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "threads": 1,  # on little data, more only cost time
            "async_threads": 0,  # these two help with files on a network, and cost memory
            "enable_external_file_cache": False,
            "temp_directory": str(self._scratch / "sweeper-spill") if self._scratch else "",
        }
        if self._scratch:
            config["memory_limit"] = f"{MEMORY_MB}MB"
        self._limit, self.large = _Limit(MEMORY_MB if self._scratch else _MOST_MEMORY_MB), False
        self.db = duckdb.connect(config=config)
        self.db.execute(f"""
            SET GLOBAL TimeZone = 'UTC';
            SET enable_progress_bar = false;
            SET GLOBAL parquet_metadata_cache = true;
            CREATE MACRO sweep_now() AS {sql_time(self.now)};
            CREATE MACRO is_live() AS {self.live};
        """)
        self.open_window(None)
        for name in ("macros.sql", "facts.sql", "window/carried.sql"):
            self.db.execute(builtin_sql(name))

    def open_window(self, window: Window | None) -> None:
        self.window = window
        for macro, field in (("window_start", "start"), ("window_cut", "cut"), ("archived_at", "archived_at")):
            self.db.execute(f"CREATE OR REPLACE MACRO {macro}() AS {sql_time(getattr(window, field, None))}")

    @property
    def keeps_archive(self) -> bool:
        """Tells whether the fleet is large enough for its model to be stored."""
        return bool(self.window or self.large)

    def start_afresh(self) -> None:
        """Drops every table."""
        self.close()
        self._connect()

    def close(self) -> None:
        self.db.close()

    def expect_much(self) -> None:
        """Prepares for much evidence. The cores then also share each large statement."""
        self.db.execute(f"SET threads = {CORES}")
        self.large = True
        self._allow(_MEMORY_FOR_MUCH_MB)

    def lift_limit(self) -> None:
        """Lifts the limit on memory, for SQL that is not run through `retrying`, as a person's own is not."""
        self._limit.mb = _MOST_MEMORY_MB
        self.db.execute("RESET memory_limit")

    def _allow(self, mb: int) -> None:
        if mb > self._limit.mb:
            self._limit.mb = mb
            self.db.execute(f"SET memory_limit = '{mb}MB'")

    def retrying(self, step: Callable[[], T]) -> T:
        """Runs a step, and gives it more memory if it does not fit.

        Not every step can spill, and a result matters more than the limit.
        """
        while True:
            try:
                return step()
            except duckdb.OutOfMemoryException:
                if self._limit.mb >= _MOST_MEMORY_MB:
                    raise
                self._allow(self._limit.mb + self._limit.mb // 4)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        result = self.retrying(lambda: self.db.execute(sql, parameters))
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Inserts rows.

        Rows travel as one JSON value, which is far quicker than a statement each. Times must be UTC.
        """
        if rows:
            columns = {row["column_name"]: row["column_type"] for row in self.rows(f"DESCRIBE {table}")}
            if unknown := {name for row in rows for name in row} - set(columns):
                raise SqlError(f"{table} has no column {min(unknown)!r}")
            shape = quoted(msgspec.json.encode([columns]).decode())
            sql = f"INSERT INTO {table} SELECT r.* FROM (SELECT unnest(from_json_strict(?, {shape})) AS r)"
            self.db.execute(sql, [msgspec.json.encode([dict.fromkeys(columns) | dict(row) for row in rows]).decode()])

    def own_tables(self) -> set[str]:
        """Lists the tables and views in this schema."""
        return {name for (name,) in self.db.execute(f"SHOW TABLES FROM {self.schema}").fetchall()}

    @contextmanager
    def branch(self, schema: str) -> Iterator["Engine"]:
        """Opens another connection to the same tables, for another thread. What it creates goes into `schema`."""
        other = copy.copy(self)
        with self.db.cursor() as other.db:
            other.db.execute(f"SET enable_progress_bar = false; SET search_path = '{schema},main'")
            other.schema = schema
            yield other


def read_facts(engine: Engine, shape: type[T], sql: str, *parameters: object) -> list[T]:
    return [msgspec.convert(_aware(row), shape) for row in engine.rows(sql, *parameters)]


def _aware(value: object) -> object:
    if isinstance(value, dict):
        return {key: _aware(member) for key, member in value.items() if member is not None}
    if isinstance(value, list):
        return [_aware(member) for member in value]
    return as_utc(value) if isinstance(value, datetime) else value
