"""Runs a person's SQL over the model, as the last sweep left it."""

from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from sweeper.config import Config, SourceConfig, default_state_path
from sweeper.errors import StateError, UsageError, first_line
from sweeper.model.build import link, load_facts
from sweeper.model.engine import Engine, builtin_sql
from sweeper.parsing.catalog import load_parsers
from sweeper.sources import Source
from sweeper.store import records
from sweeper.store.actions import load_attempts
from sweeper.store.state import State, read_state
from sweeper.store.sweeps import last_sweep, load_sources


def run_query(config: Config, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    with closing(open_model(config)) as engine:
        try:
            result = engine.db.execute(sql)
            return ([column[0] for column in result.description], result.fetchall()) if result else ([], [])
        except duckdb.Error as error:
            raise UsageError(f"the query failed: {first_line(error)}") from None


def open_model(config: Config) -> Engine:
    """The model in memory, cut off from every file."""
    parsers = load_parsers(Path(config.parsers_dir) if config.parsers_dir else None)
    with read_state(Path(config.state) if config.state else default_state_path()) as state:
        last = last_sweep(state)
        if last is None:
            raise StateError(f"{state.folder}: no sweep has finished here yet; wait for the first one")
        engine = Engine(last[0], live=last[1])
        sources = [
            Source(name, Path(path), parsers.get(kind), SourceConfig(path=path))
            for name, kind, path in load_sources(state)
        ]
        load_facts(engine, state, sources, {})
        link(engine, parsers.values(), config.recovery.sender)
        _load_ledger(engine, state)
    engine.db.execute("SET enable_external_access = false; SET lock_configuration = true")
    return engine


def _load_ledger(engine: Engine, state: State) -> None:
    engine.db.execute(builtin_sql("ledger.sql"))
    columns = [row["column_name"] for row in engine.rows("DESCRIBE incidents")]
    incidents = [msgspec.to_builtins(tracked.incident) for tracked in records.load_incidents(state)]
    engine.insert("incidents", [{name: incident[name] for name in columns} for incident in incidents])
    engine.insert("actions", msgspec.to_builtins(load_attempts(state)))
    sweeps = state.ledger.execute("SELECT * FROM sweeps")
    engine.insert("sweeps", [dict(zip((c[0] for c in sweeps.description), row, strict=True)) for row in sweeps])
