"""Copies a model into a read-only database that outlives it."""

from typing import Any

import duckdb

from sweeper.forensics.model import Model
from sweeper.model.engine import quoted

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",  # a folder to spill into would outlive a kernel that is killed
}


def snapshot_of(model: Model) -> duckdb.DuckDBPyConnection:
    """Connects to a copy of the model's public tables, types and macros. The model is of no use afterwards.

    The copy's file is deleted with the model's scratch. The system keeps an open file's bytes until it is closed, so
    nothing is left to clean up, however the connection ends.
    """
    db, file, tables = model.engine.db, model.scratch / "model.duckdb", model.tables()
    views = {
        name for (name,) in db.execute("SELECT view_name FROM duckdb_views() WHERE schema_name = 'main'").fetchall()
    }
    db.execute(f"ATTACH {quoted(str(file))} AS snapshot")
    for table in tables:
        db.execute(f"CREATE TABLE snapshot.main.{table} AS FROM main.{table}")
    for table in tables:
        db.execute(f"DROP {'VIEW' if table in views else 'TABLE'} main.{table}")
    others = (
        "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database() AND schema_name <> 'main'"
    )
    for (schema,) in db.execute(others).fetchall():
        db.execute(f'DROP SCHEMA "{schema}" CASCADE')
    db.execute("COPY FROM DATABASE memory TO snapshot (SCHEMA); DETACH snapshot")  # only types and macros are left
    connection = duckdb.connect(file, read_only=True, config=_SETTINGS)
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true")
    return connection
