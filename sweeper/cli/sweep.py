"""sweeper sweep"""

from datetime import timedelta
from functools import partial
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import (
    ActOption,
    ConfigOption,
    PathsArgument,
    StateOption,
    configure_sources,
    naming,
    parse_flag,
)
from sweeper.errors import UsageError
from sweeper.reporting.as_json import sweep_json
from sweeper.reporting.changes import tell_changes
from sweeper.reporting.progress import reading_progress
from sweeper.reporting.terminal import print_problem, print_sweep, problems_of
from sweeper.time_limit import time_limit
from sweeper.times import parse_duration, parse_time


def sweep(
    paths: PathsArgument = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The files are a copy: judge them as of this time (UTC by default)."),
    ] = None,
    act: ActOption = False,
    wait: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="With --act: go on until busy agents are idle and sends are confirmed."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only what changed since the last quiet sweep. For cron.")
    ] = False,
) -> None:
    """Find lost work, write a report for each incident, and with --act re-send it.

    Exit status: 0 nothing at warning or above; 1 incidents; 2 bad usage or config; 3 the sweep was incomplete.

    \b
    sweeper sweep ~/PinkyBot ~/.claude ~/.codex
    sweeper sweep copy/PinkyBot copy/claude --now 2026-07-10T13:13:00Z
    sweeper sweep --config sweeper.toml --act --wait 5m
    """
    from sweeper.alerts.self_alert import alert_of_hang, at_a_terminal, with_self_alert
    from sweeper.sweep import sweep as run  # DuckDB and polars take most of the start-up time

    if quiet and as_json:
        raise UsageError("--quiet cannot be used with --json, which always prints the whole sweep; drop one of them")
    as_of = None if now is None else parse_flag("--now", now, parse_time)
    patience = None if wait is None else parse_flag("--wait", wait, parse_duration)
    config = configure_sources(config_file, state, paths or [], act=act, copy=bool(as_of))
    errors = Console(stderr=True)
    limit = config.time_limit + (patience or timedelta())
    on_expiry = None if as_of or at_a_terminal() else partial(alert_of_hang, config)
    with naming(config_file), time_limit(limit, on_expiry), reading_progress(errors) as progress:
        work = partial(run, config, act=act, as_of=as_of, wait=patience, progress=progress)
        result = work() if as_of else with_self_alert(work, config, attended=at_a_terminal())
    if as_json:
        print(sweep_json(result))
        for problem in problems_of(result):
            print_problem(problem, errors)
    elif quiet:
        tell_changes(result, Console())
    else:
        print_sweep(result, Console())
    raise typer.Exit(result.exit_status)
