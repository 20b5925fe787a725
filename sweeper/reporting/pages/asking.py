"""Runs the pages' own SQL beside the model, and leaves nothing in it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweeper.model.engine import Engine, Row

_SQL = Path(__file__).with_name("sql")


def ask(engine: "Engine", name: str, given: str, columns: str, rows: Sequence[Mapping[str, object]]) -> list["Row"]:
    """Runs `<name>.sql` with `rows` as the table `given`, and returns its table `answer`."""
    with engine.workspace():
        engine.db.execute(f"CREATE TABLE {given} ({columns})")
        engine.insert(given, rows)
        engine.run_file(_SQL / "fires.sql")
        engine.run_file(_SQL / f"{name}.sql")
        return engine.rows("FROM answer")
