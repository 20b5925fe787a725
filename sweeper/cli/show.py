"""Defines `sweeper show`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StatesOption
from sweeper.cli.scope import JsonOption, NowOption, PathsArgument, ZoneOption, looking_at, read_zone, same_scope


def show(
    incident: Annotated[str, typer.Argument(metavar="ID", help="An incident's id, or the start of it.")],
    paths: PathsArgument = None,
    context: Annotated[
        int,
        typer.Option("--context", "-C", metavar="N", min=0, max=1000, help="Raw lines on each side of the evidence."),
    ] = 2,
    in_full: Annotated[
        bool, typer.Option("--all", help="Show every item and piece of evidence, and cut no line.")
    ] = False,
    config_file: ConfigOption = None,
    states: StatesOption = None,
    now: NowOption = None,
    tz: ZoneOption = "UTC",
    as_json: JsonOption = False,
) -> None:
    """Explain an incident: why it fired, the raw lines that prove it, and why sweeper did or did not act.

    \b
    sweeper show 788d19
    sweeper show 788d19 --context 10 --all
    sweeper show 788d19 copy/PinkyBot copy/claude --now "2026-07-10 13:13"
    """
    from sweeper.cli.screens.heading import Setting
    from sweeper.cli.screens.show import print_explanation
    from sweeper.forensics.show import explain  # DuckDB and polars take most of the start-up time

    zone = read_zone(tz)
    with looking_at(paths, config_file, states, now, zone, fresh=False) as model:
        shown = explain(model, incident, context)
        setting = Setting(model, zone, same_scope(paths, config_file, states, model.now if now else None))
        if as_json:
            print(setting.as_json(shown))
        else:
            print_explanation(shown, setting, Console(), in_full=in_full)
