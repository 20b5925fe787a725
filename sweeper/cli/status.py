"""Defines `sweeper status`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StatesOption
from sweeper.cli.scope import (
    JsonOption,
    NowOption,
    PathsArgument,
    StoredOption,
    ZoneOption,
    looking_at,
    read_zone,
    same_scope,
)


def status(
    paths: PathsArgument = None,
    everyone: Annotated[bool, typer.Option("--all", help="List the long-silent agents too, and every wait.")] = False,
    config_file: ConfigOption = None,
    states: StatesOption = None,
    now: NowOption = None,
    stored: StoredOption = False,
    tz: ZoneOption = "UTC",
    as_json: JsonOption = False,
) -> None:
    """Show each agent's state now, and who waits on whom.

    \b
    sweeper status
    sweeper status --now "yesterday 23:00" --tz local
    sweeper status ~/PinkyBot ~/.claude --json
    """
    from sweeper.cli.screens.heading import Setting
    from sweeper.cli.screens.status import print_status
    from sweeper.forensics.status import fleet_status  # DuckDB and polars take most of the start-up time

    zone = read_zone(tz)
    with looking_at(paths, config_file, states, now, zone, fresh=not stored) as model:
        found = fleet_status(model, zone)
        setting = Setting(model, zone, same_scope(paths, config_file, states, model.now if now else None))
        if as_json:
            print(setting.as_json(found))
        else:
            print_status(found, setting, Console(), everyone=everyone)
