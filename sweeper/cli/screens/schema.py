"""Explains the model's tables, on a terminal or as a page of the manual."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from sweeper.core.resources import template_environment
from sweeper.forensics.schema import Schema, Table, own_columns
from sweeper.reporting.screen import Screen


def print_schema(schema: Schema, tables: Sequence[Table], console: Console) -> None:
    screen = Screen(console)
    screen.wrapped("", "Times are UTC. Ids are unique within a host: join with USING (host, agent_id).")
    for table in tables:
        screen.blank()
        screen.wrapped(f"{table.name}  ", table.about, "bold")
        columns = own_columns(table, schema) if len(tables) == len(schema.tables) else table.columns
        width = max(len(column.name) for column in columns)
        for column in columns:
            screen.wrapped(f"  {column.name:<{width}} {column.type:<9} ", column.about, "cyan")
    screen.blank()
    for name, about in schema.types.items():
        if any(column.type == name for table in tables for column in table.columns):
            screen.wrapped(f"{name:<9}", about, "bold")
    if len(tables) == len(schema.tables):
        screen.blank()
        screen.wrapped(
            "Tables: ", f"{', '.join(table.name for table in tables)}. For one: sweeper schema TABLE", "bold"
        )
    screen.show()


def as_markdown(schema: Schema) -> str:
    template = template_environment(Path(__file__).parent).get_template("model.md.j2")
    return template.render(schema=schema, own_columns=own_columns)
