"""Defines `sweeper sweep`."""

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
from sweeper.core.errors import UsageError
from sweeper.core.result import SweepResult
from sweeper.core.times import parse_duration, parse_time
from sweeper.reporting.as_json import sweep_json
from sweeper.reporting.changes import tell_changes
from sweeper.reporting.progress import reading_progress
from sweeper.reporting.terminal import print_problem, print_sweep, problems_of
from sweeper.sweep.standing import repeat_verdict
from sweeper.sweep.timing import Timing


def sweep(
    context: typer.Context,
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
        typer.Option(metavar="DURATION", help="With --act: stay this long at most, while sends are pending."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only what changed since the last quiet sweep. For cron.")
    ] = False,
    mail: Annotated[
        bool, typer.Option("--mail", help="With --quiet: mail what needs a person at once, to whom cron would mail it.")
    ] = False,
) -> None:
    """Find lost work, write a report for each incident, and with --act re-send it.

    Exit status: 0 nothing at warning or above; 1 incidents; 2 bad usage or config; 3 the sweep was incomplete.

    \b
    sweeper sweep ~/PinkyBot ~/.claude ~/.codex
    sweeper sweep copy/PinkyBot copy/claude --now 2026-07-10T13:13:00Z
    sweeper sweep --config sweeper.toml --act --wait 5m
    """
    _check_output(quiet=quiet, as_json=as_json, mail=mail)
    as_of = None if now is None else parse_flag("--now", now, parse_time)
    patience = None if wait is None else parse_flag("--wait", wait, parse_duration)
    load = partial(configure_sources, config_file, state, paths or [], act=act, copy=bool(as_of))
    config, errors = load(), Console(stderr=True)
    # A scheduler's entry is quiet. It must go on working when acting is switched on or off in the config.
    if patience is not None and (as_of or not (act or config.recovery.enabled or quiet)):
        raise UsageError("--wait waits for re-sends, so it needs --act and no --now; mend that, or drop --wait")
    result: SweepResult | None = None
    timing = context.ensure_object(Timing)
    with naming(config_file), reading_progress(errors) as progress:
        standing = None if as_of else repeat_verdict(config, act=act, clock=timing.clock)
        if standing:
            rounds = iter([standing])
        elif patience is None:
            from sweeper.alerts.self_alert import within_time
            from sweeper.sweep.run import sweep as run  # DuckDB and polars take most of the start-up time

            work = partial(run, config, act=act, as_of=as_of, progress=progress)
            rounds = iter([within_time(work, config, alerting=not as_of)])
        else:
            from sweeper.sweep.waiting import WaitingSweep

            rounds = WaitingSweep(load, act=act, timing=timing, progress=progress).rounds(patience)
        for latest in rounds:
            result = latest.after(result) if result else latest
            if quiet:
                tell_changes(latest, Console(), mail=mail and latest.acting)  # one that does not act ends at once
    assert result
    if as_json:
        print(sweep_json(result))
        for problem in problems_of(result):
            print_problem(problem, errors)
    elif not quiet:
        print_sweep(result, Console())
    raise typer.Exit(result.exit_status)


def _check_output(*, quiet: bool, as_json: bool, mail: bool) -> None:
    if quiet and as_json:
        raise UsageError("--quiet cannot be used with --json, which always prints the whole sweep; drop one of them")
    if mail and not quiet:
        raise UsageError("--mail sends what --quiet would print; add --quiet, or drop --mail")
