"""Opens the model for reading. Every command that only looks gets it from here."""

import functools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from sweeper.core.resources import read_sql
from sweeper.core.result import Progress
from sweeper.core.times import Clock, naive, system_clock
from sweeper.core.titles import TITLES_SQL, Titles, titles_of
from sweeper.forensics.hosts import ARCHIVE, Host, from_sources, from_state
from sweeper.forensics.scope import Scope
from sweeper.model.engine import Engine, Row, quoted, sql_time

T = TypeVar("T")


@dataclass(frozen=True)
class Model:
    """The model of one or more hosts.

    Every table has a `host`. An id is unique only within one, so join with `USING (host, ...)`.
    """

    engine: Engine
    hosts: tuple[Host, ...]
    scratch: Path  # a private folder, which goes when the model is closed

    @property
    def now(self) -> datetime:
        return max(host.now for host in self.hosts)

    @functools.cached_property
    def titles(self) -> Titles:
        return titles_of(self.rows(TITLES_SQL))

    @property
    def archive_copy(self) -> Path:
        """The folder that its views read, if it has any."""
        return _own(self.scratch, 0) / ARCHIVE

    def rows(self, sql: str, **parameters: object) -> list[Row]:
        """Runs a query. Parameters are written `$name`. Times come back naive, in UTC."""
        given = {name: naive(value) if isinstance(value, datetime) else value for name, value in parameters.items()}
        result = self.engine.retrying(lambda: self.engine.db.execute(sql, given))
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def load(self, shape: type[T], sql: str, **parameters: object) -> list[T]:
        """Returns each row as a dataclass, by column name."""
        return [msgspec.convert(row, shape) for row in self.rows(sql, **parameters)]

    def tables(self) -> list[str]:
        """Lists the public tables."""
        mine = "table_catalog = current_database() AND table_schema = 'main'"
        return sorted(row["table_name"] for row in self.rows(f"FROM information_schema.tables WHERE {mine}"))

    def gaps(self) -> list[str]:
        """Lists what could not be read or understood."""
        rows = self.rows("SELECT DISTINCT unnest(problems).problem AS problem FROM sources ORDER BY problem")
        return [row["problem"] for row in rows]


@contextmanager
def open_model(scope: Scope, clock: Clock = system_clock, progress: Progress | None = None) -> Iterator[Model]:
    """Opens the model of one state, of several, or of folders that have none. It takes no lock and leaves no file."""
    with tempfile.TemporaryDirectory(prefix="sweeper-") as folder:
        scratch = Path(folder).resolve()

        def build(number: int) -> AbstractContextManager[tuple[Host, Engine]]:
            config, own = scope.configs[number], _own(scratch, number)
            own.mkdir()
            if scope.direct:
                return from_sources(config, scope, own, clock, progress)
            return from_state(config, scope, own, clock)

        with build(0) as (first, engine):
            hosts, tables = [first], _publish(engine, first, lazily=len(scope.configs) == 1)
            for number in range(1, len(scope.configs)):
                with build(number) as (host, other):
                    _publish(other, host)
                    _move(other, engine, tables, scratch / "rows.parquet")
                    hosts.append(host)
            model = Model(engine, tuple(hosts), scratch)
            engine.db.execute(f"CREATE OR REPLACE MACRO sweep_now() AS {sql_time(model.now)}")
            yield model


def own_sql(name: str) -> str:
    return read_sql(Path(__file__).with_name("sql") / name)


def _own(scratch: Path, number: int) -> Path:
    return scratch / f"state-{number}"


def _publish(engine: Engine, host: Host, *, lazily: bool = False) -> list[str]:
    """Returns the names of the public tables. `lazily`, those that read the archive stay views."""
    mine = "schema_name = 'main' AND NOT internal AND NOT temporary"
    archived = {name for (name,) in engine.db.execute("SHOW TABLES FROM history").fetchall()} if lazily else set()
    views = {name for (name,) in engine.db.execute(f"SELECT view_name FROM duckdb_views() WHERE {mine}").fetchall()}
    for view in views - archived:
        engine.rows(f"CREATE TABLE made AS FROM {view}")
        engine.db.execute(f"DROP VIEW {view}; ALTER TABLE made RENAME TO {view}")
    if archived:
        engine.expect_much()
    for view in archived:
        engine.db.execute(f"CREATE OR REPLACE VIEW {view} AS SELECT *, {quoted(host.name)} AS host FROM history.{view}")
    engine.db.execute(own_sql("publish.sql"))
    state = host.state and str(host.state).encode(errors="replace").decode()
    facts = {"state": state, "now": host.now, "live": host.live, "swept_at": host.swept_at, "paused": host.paused}
    engine.insert("hosts", [facts])
    tables = [name for (name,) in engine.db.execute(f"SELECT table_name FROM duckdb_tables() WHERE {mine}").fetchall()]
    column = f"COLUMN IF NOT EXISTS host VARCHAR DEFAULT {quoted(host.name)}"
    engine.db.execute("".join(f"ALTER TABLE {name} ADD {column};" for name in tables))
    return tables


def _move(source: Engine, target: Engine, tables: Sequence[str], file: Path) -> None:
    for table in tables:
        source.rows(f"COPY {table} TO {quoted(str(file))} (FORMAT parquet)")
        target.rows(f"INSERT INTO {table} BY NAME FROM read_parquet(?)", str(file))
        file.unlink()
