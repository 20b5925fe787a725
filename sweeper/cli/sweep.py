"""sweeper sweep"""

import hashlib
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace
from rich.console import Console

from sweeper.cli.options import ConfigOption, StateOption, configure, expand, naming
from sweeper.config import Config, SourceConfig, default_state_path
from sweeper.errors import UsageError
from sweeper.reporting.as_json import sweep_json
from sweeper.reporting.changes import tell_changes
from sweeper.reporting.progress import reading_progress
from sweeper.reporting.terminal import print_problem, print_sweep, problems_of
from sweeper.time_limit import time_limit
from sweeper.times import parse_time


def sweep(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Folders to sweep, recognised by content. Nothing else is read."),
    ] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The files are a copy: judge them as of this time (UTC by default)."),
    ] = None,
    act: Annotated[bool, typer.Option("--act", help="Re-send proven loss. Without it nothing is sent.")] = False,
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
    sweeper sweep --config sweeper.toml --act
    """
    from sweeper.sweep import sweep as run  # DuckDB and polars take most of the start-up time

    if quiet and as_json:
        raise UsageError("--quiet cannot be used with --json, which always prints the whole sweep; drop one of them")
    try:
        as_of = None if now is None else parse_time(now)
    except ValueError as error:
        raise UsageError(f"--now: {error}") from None
    config = _select(configure(config_file, state, use_default=not paths), paths or [], as_of)
    errors = Console(stderr=True)
    with naming(config_file), time_limit(config.time_limit), reading_progress(errors) as progress:
        result = run(config, act=act, as_of=as_of, progress=progress)
    if as_json:
        print(sweep_json(result))
        for problem in problems_of(result):
            print_problem(problem, errors)
    elif quiet:
        tell_changes(result, Console())
    else:
        print_sweep(result, Console())
    raise typer.Exit(result.exit_status)


def _select(config: Config, paths: list[Path], as_of: datetime | None) -> Config:
    """PATHs replace the config's sources and peers. One that the config names too keeps its name, url and key."""
    if paths:
        configured = {os.path.realpath(source.path): source for source in config.source}
        given = [os.path.realpath(expand(path)) for path in paths]
        sources = tuple(configured.get(path) or SourceConfig(path=path) for path in given)
        config = replace(config, source=sources, peer=())
    if not config.source and not config.peer:
        raise UsageError(
            "there is nothing to sweep; give folders, as in `sweeper sweep ~/PinkyBot ~/.claude`, "
            "or run `sweeper init` to list them in a config"
        )
    if as_of and not config.state:  # a copy is kept apart from the live fleet's state
        folders = "\0".join(sorted(source.path for source in config.source))
        config = replace(
            config, state=str(default_state_path() / "copies" / hashlib.sha256(os.fsencode(folders)).hexdigest()[:12])
        )
    return config
