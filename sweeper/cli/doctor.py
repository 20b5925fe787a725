"""Defines `sweeper doctor`."""

import os
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure, naming, require_config
from sweeper.core.time_limit import time_limit
from sweeper.reporting.as_json import to_json
from sweeper.reporting.progress import reading_progress


def doctor(
    config_file: ConfigOption = None,
    state: StateOption = None,
    keep_env: Annotated[
        bool, typer.Option("--keep-env", help="Check with this shell's variables, for a service that is given them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the config, sources, routes, alerts and schedule, as cron would see them, and say what is unguarded.

    It sends no message and no alert.

    Exit status: 0 no check failed; 1 one did; 2 bad usage or config.

    \b
    sweeper doctor
    sweeper doctor --config sweeper.toml --json
    """
    from sweeper.cli.screens.doctor import print_checks
    from sweeper.core.checks import Check, Outcome
    from sweeper.setup.doctor.examine import examine  # DuckDB and polars take most of the start-up time
    from sweeper.setup.scheduling.job import scheduled_environment, withheld_proxies

    path = require_config(config_file)
    config = configure(path, state)
    environment = os.environ if keep_env else scheduled_environment(os.environ)
    with naming(path), time_limit(config.time_limit), reading_progress(Console(stderr=True)) as progress:
        checks = examine(config, path, environment, progress=progress)
    checks += [Check("environment", Outcome.WARN, text) for text in withheld_proxies({} if keep_env else os.environ)]
    ready = all(check.outcome is not Outcome.FAIL for check in checks)
    if as_json:
        print(to_json({"ready": ready, "checks": checks}))
    else:
        print_checks(checks, Console())
    raise typer.Exit(0 if ready else 1)
