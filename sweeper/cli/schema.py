"""Defines `sweeper schema`."""

from dataclasses import replace
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption
from sweeper.core.documents import suggest
from sweeper.core.errors import UsageError
from sweeper.reporting.as_json import to_json


def schema(
    names: Annotated[list[str] | None, typer.Argument(metavar="[TABLE]...", help="Only these tables.")] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print it as a page of the manual.")] = False,
) -> None:
    """Explain every table and column that `sweeper query` can use. They are the same for any config and state.

    \b
    sweeper schema messages turns
    sweeper schema --json
    """
    from sweeper.cli.screens.schema import as_markdown, print_schema
    from sweeper.forensics.schema import describe_model  # DuckDB and polars take most of the start-up time

    if markdown and (as_json or names):
        raise UsageError("--markdown prints the whole page; give it no --json and no table")
    described = describe_model()
    known = {table.name: table for table in described.tables}
    if unknown := [name for name in names or () if name.lower() not in known]:
        raise UsageError(f"there is no table {unknown[0]!r}; {suggest(unknown[0], known)}")
    tables = tuple(known[name.lower()] for name in names or known)
    if markdown:
        print(as_markdown(described), end="")
    elif as_json:
        print(to_json(replace(described, tables=tables)))
    else:
        print_schema(described, tables, Console())
