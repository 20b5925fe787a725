"""Lets a large fleet's model be built from its recent evidence. docs/reference/window.md explains how.

    ... archive ...|
         |- margin -|------------- window -------------|
       start       cut                                now

Rows that began before the cut come from the archive. Evidence is read from the start, so that each later row has
all that led up to it.
"""

import shutil
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import duckdb

from sweeper.config import Config
from sweeper.core.errors import SweeperError
from sweeper.core.times import as_utc
from sweeper.model.archive import Archive, Part, read_index, rows_of, save_archive, write_part
from sweeper.model.engine import SQL_FOLDER, Engine, Window, builtin_sql, sql_time
from sweeper.model.lanes import run_script
from sweeper.model.scripts import Script

# The tables that grow with history, each with the column by which a row is before the cut or after it.
DATED = {
    "work": "given_at",
    "messages": "sent_at",
    "deliveries": "delivered_at",
    "wakes": "fired_at",
    "occurrences": "opened_at",
    "turns": "started_at",
    "intakes": "taken_at",
    "markers": "delivered_at",
    "cut_markers": "delivered_at",
    "restarts": "latest",
    "log_events": "latest",
}
STEP = timedelta(hours=6)  # the least by which the cut moves, so that the archive has few files
_REBUILDS = 4  # in each `retention`. Evidence that has expired leaves the archive then.


def build_model(
    engine: Engine,
    archive: Archive | None,
    folder: Path,
    config: Config,
    load: Callable[[], None],
    link: Callable[[], None],
) -> None:
    """Runs `load` and `link` on the window, if the archive in `folder` can stand for the rest, or else on all."""
    young = archive and archive.now <= engine.now < archive.built_at + config.retention / _REBUILDS
    if archive and archive.window and young and engine.live:
        if _build_window(engine, archive, folder, load, link):
            return
        engine.start_afresh()
    load()
    link()


def _build_window(
    engine: Engine, archive: Archive, folder: Path, load: Callable[[], None], link: Callable[[], None]
) -> bool:
    """Builds the model from the window. Returns False if new evidence has changed what is archived."""
    assert archive.window and archive.carried
    engine.open_window(archive.window)
    for table in archive.carried.checksums:
        engine.db.execute(f"INSERT INTO carried.{table} FROM {rows_of(folder, [archive.carried], table)}")
    load()
    _run(engine, "carry_in.sql")
    if _is_overrun(engine):
        return False
    link()
    if _is_overrun(engine):
        return False
    views = {
        name for (name,) in engine.db.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
    }
    script = Script()
    for table in DATED:
        script.add_sql(f"CREATE TABLE recent.{table} AS FROM main.{table} WHERE {_since(table, archive.window.cut)}")
        script.add_sql(f"DROP {'VIEW' if table in views else 'TABLE'} main.{table}")
    run_script(engine, script)
    for table in DATED:
        _show(engine, table, f"FROM {rows_of(folder, archive.parts, table)} UNION ALL FROM recent.{table}")
    return True


def attach_stored(engine: Engine, archive: Archive, folder: Path) -> None:
    """Gives the engine the model as the last sweep left it."""
    for table in archive.recent.checksums:
        if table in DATED:
            _show(engine, table, f"FROM {rows_of(folder, [*archive.parts, archive.recent], table)}")
        else:
            engine.db.execute(f"CREATE TABLE {table} AS FROM {rows_of(folder, [archive.recent], table)}")


def _show(engine: Engine, table: str, rows: str) -> None:
    """Makes the table a view, so that a query reads only the columns and the files that it needs."""
    engine.db.execute(f"CREATE VIEW history.{table} AS {rows}; CREATE VIEW main.{table} AS FROM history.{table}")


def store_model(engine: Engine, folder: Path, fingerprint: str, config: Config, read_at: datetime) -> None:
    """Stores a sweep's model, and moves the window on. Nothing that the model lacks was read by `read_at`.

    If that fails, as on a full disk, there is no archive, and the next sweep judges the whole history.
    """
    try:
        old, earlier = engine.window, read_index(folder) if engine.window else None
        window = _next_window(engine, old, config.lookback, read_at) if engine.live else None
        parts, carried = (earlier.parts, earlier.carried) if earlier else ((), None)
        if window and window is not old:
            left = {t: f"{_rows(engine, t)} WHERE {DATED[t]} < {sql_time(window.cut)}" for t in DATED}
            parts = (*parts, write_part(engine, folder, left))
            window, carried = _carry_out(engine, folder, window)
        queries = {table: f"FROM main.{table}" for table in engine.own_tables()}
        queries |= {t: f"{_rows(engine, t)} WHERE {_since(t, window.cut) if window else 'true'}" for t in DATED}
        recent = write_part(engine, folder, queries)
        built_at = earlier.built_at if earlier else engine.now
        save_archive(folder, Archive(fingerprint, built_at, engine.now, engine.live, recent, window, parts, carried))
    except (OSError, duckdb.Error, SweeperError):
        shutil.rmtree(folder, ignore_errors=True)


def _next_window(engine: Engine, old: Window | None, lookback: timedelta, read_at: datetime) -> Window | None:
    """Picks the next sweep's window.

    It stays while a source or an expectation has a problem: what cannot be seen has not been judged.
    """
    if engine.rows("FROM facts.problems LIMIT 1") or engine.rows("FROM facts.expectations WHERE problem IS NOT NULL"):
        return old
    (edges,) = engine.rows(builtin_sql("window/edges.sql"), lookback)
    start, cut = as_utc(edges["start"]), as_utc(edges["cut"])
    if old and cut < old.cut + STEP:
        return old
    return Window(max(start, old.start) if old else start, cut, read_at)


def _carry_out(engine: Engine, folder: Path, window: Window) -> tuple[Window, Part]:
    engine.db.execute(f"""
        CREATE MACRO next.start() AS {sql_time(window.start)};
        CREATE MACRO next.cut() AS {sql_time(window.cut)};
    """)
    _run(engine, "carry_out.sql")
    tables = [name for (name,) in engine.db.execute("SHOW TABLES FROM carried").fetchall()]
    files = tuple(row["file"] for row in engine.rows("SELECT DISTINCT file FROM facts.whole_files ORDER BY file"))
    return replace(window, whole_files=files), write_part(engine, folder, {t: f"FROM next.{t}" for t in tables})


def _rows(engine: Engine, table: str) -> str:
    """Gives SQL for the rows of a dated table that are not archived yet."""
    return f"FROM {'recent' if engine.window else 'main'}.{table}"


def _since(table: str, moment: datetime) -> str:
    return f"{DATED[table]} >= {sql_time(moment)} OR {DATED[table]} IS NULL"


def _is_overrun(engine: Engine) -> bool:
    return bool(engine.rows("FROM facts.late_evidence LIMIT 1"))


def _run(engine: Engine, name: str) -> None:
    script = Script()
    script.add_file(SQL_FOLDER / "window" / name)
    run_script(engine, script)
