"""Defines `sweeper timeline`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StatesOption
from sweeper.cli.scope import (
    JsonOption,
    NowOption,
    PathsArgument,
    SinceOption,
    StoredOption,
    UntilOption,
    ZoneOption,
    check_period,
    looking_at,
    read_period,
    read_zone,
)


def timeline(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Its name, id or title; or a pattern, such as '*'.")],
    paths: PathsArgument = None,
    since: SinceOption = None,
    until: UntilOption = None,
    cited: Annotated[bool, typer.Option("--evidence", help="Give each event's file and line, and more text.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=10**9, help="Only the last N events. Default: 200, or all with --since."),
    ] = None,
    config_file: ConfigOption = None,
    states: StatesOption = None,
    now: NowOption = None,
    stored: StoredOption = False,
    tz: ZoneOption = "UTC",
    as_json: JsonOption = False,
) -> None:
    """List all that happened to an agent, from store, log and transcript, in order.

    \b
    sweeper timeline quill --since 2h
    sweeper timeline 'review-*' --since "yesterday 22:00" --until 06:00 --tz local
    sweeper timeline quill copy/PinkyBot copy/claude --now "2026-07-10 13:13"
    """
    from sweeper.cli.screens.heading import Setting
    from sweeper.cli.screens.timeline import print_timeline
    from sweeper.forensics.agents import find_agents  # DuckDB and polars take most of the start-up time
    from sweeper.forensics.timeline import timeline as merge

    zone = read_zone(tz)
    check_period(since, until, zone)
    with looking_at(paths, config_file, states, now, zone, fresh=not stored) as model:
        period, setting = read_period(since, until, zone, model.now), Setting(model, zone)
        merged = merge(model, find_agents(model, agent), period, limit or (10**9 if since else 200))
        if as_json:
            print(setting.as_json(merged))
        else:
            print_timeline(merged, setting, Console(), cited=cited)
