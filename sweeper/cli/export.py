"""Defines `sweeper export`."""

from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StatesOption, expand
from sweeper.cli.scope import looking_at
from sweeper.cli.screens.notes import print_gaps
from sweeper.reporting.as_json import to_json
from sweeper.reporting.rows import print_table


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The export's folder. Several hosts can share one.")],
    config_file: ConfigOption = None,
    states: StatesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the last sweep's model as Parquet, by host and day, for Spark or another engine.

    Only the days that changed are written again. Days that have expired from the state stay in the export.

    \b
    sweeper export ~/export
    sweeper export ~/export --state ~/states/cedar --state ~/states/birch
    """
    from sweeper.forensics.export import export_model  # DuckDB and polars take most of the start-up time

    with looking_at(None, config_file, states, None, UTC, fresh=False) as model:
        hosts = export_model(model, expand(folder))
        print_gaps(model.gaps(), Console(stderr=True))
    if as_json:
        print(to_json({"hosts": hosts}))
    else:
        rows = [(host.host, host.written, host.unchanged, host.removed) for host in hosts]
        print_table(["host", "files written", "unchanged", "removed"], iter(rows), Console(), UTC)
