"""sweeper query"""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StateOption, configure
from sweeper.reporting.rows import RowFormat, print_rows


def query(
    sql: Annotated[
        str, typer.Argument(metavar="SQL", help="DuckDB SQL over the model; docs/model.md lists its tables.")
    ],
    config_file: ConfigOption = None,
    state: StateOption = None,
    row_format: Annotated[RowFormat, typer.Option("--format", help="How to print the rows.")] = RowFormat.TABLE,
) -> None:
    """Ask about what the last sweep saw. It reads the state only, and changes nothing.

    \b
    sweeper query "SELECT agent, cause, count(*) FROM restarts GROUP BY ALL"
    sweeper query "FROM messages WHERE fate = 'died'" --format json
    """
    from sweeper.query import run_query  # DuckDB and polars take most of the start-up time

    columns, rows = run_query(configure(config_file, state), sql)
    print_rows(columns, rows, row_format, Console())
