"""Runs the pages' own SQL beside the model, and leaves nothing in it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweeper.model.engine import Engine, Row

_SQL = Path(__file__).with_name("sql")


def ask(engine: "Engine", name: str, given: str, columns: str, rows: Sequence[Mapping[str, object]]) -> list["Row"]:
    """Runs `<name>.sql` with `rows` as the table `given`, and returns its table `answer`."""
    from sweeper.model.lanes import query_after  # DuckDB is slow to import
    from sweeper.model.scripts import Script

    script = Script()
    script.add_sql(f"CREATE TABLE {given} ({columns})")
    script.add_call(lambda lane: lane.insert(given, rows), reads=(), writes=given)
    script.add_file(_SQL / "fires.sql")
    script.add_file(_SQL / f"{name}.sql")
    return query_after(engine, script, "FROM answer")
