"""Describes every table and column: the types from a real, empty model, and the meanings from schema.toml."""

import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sweeper.config import Config
from sweeper.forensics.model import open_model
from sweeper.forensics.raw_lines import LINE_TABLES, create_line_table
from sweeper.forensics.scope import Scope

_COLUMNS = """
    SELECT table_name, list({name: column_name, type: data_type} ORDER BY column_index) AS columns
    FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal AND database_name = current_database()
    GROUP BY ALL
"""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    about: str


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    columns: tuple[Column, ...]
    extends: str | None = None  # a table whose columns it has too


@dataclass(frozen=True)
class Schema:
    tables: tuple[Table, ...]
    types: dict[str, str]


def meanings() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("schema.toml").read_text(encoding="utf-8"))


def describe_model() -> Schema:
    """Describes the model. A table or a column that nothing explains is listed all the same, with an empty `about`."""
    written = meanings()
    with open_model(Scope((Config(),), direct=True, as_of=datetime.now(UTC))) as model:
        for name in LINE_TABLES:
            create_line_table(model, name, model.scratch)
        found = {row["table_name"]: row["columns"] for row in model.rows(_COLUMNS)}
        named = {model.rows(f"DESCRIBE SELECT NULL::{name}")[0]["column_type"]: name for name in written["types"]}

    def table(name: str) -> Table:
        own = written["tables"].get(name, {})
        about = written["common"] | written["tables"].get(own.get("_extends"), {}) | own
        columns = (Column(c["name"], _short(c["type"], named), about.get(c["name"], "")) for c in found[name])
        return Table(name, own.get("_", ""), tuple(columns), own.get("_extends"))

    order = [*(name for name in written["tables"] if name in found), *sorted(set(found) - set(written["tables"]))]
    return Schema(tuple(map(table, order)), written["types"])


def own_columns(table: Table, schema: Schema) -> list[Column]:
    """Lists a table's columns, without those that it shares with the table that it extends."""
    shared = {column.name for other in schema.tables if other.name == table.extends for column in other.columns}
    return [column for column in table.columns if column.name not in shared]


def _short(kind: str, named: dict[str, str]) -> str:
    kind = named.get(kind, kind)
    return f"STRUCT{'[]' * kind.endswith('[]')}" if kind.startswith("STRUCT") else kind
