"""Defines `sweeper schedule`."""

import os
import sys
from enum import StrEnum
from typing import Annotated

import typer

from sweeper.cli.options import ActOption, ConfigOption, StateOption, expand, parse_flag, require_config
from sweeper.config import load_config
from sweeper.config.keys import secrets_from_environment
from sweeper.core.errors import UsageError
from sweeper.core.times import parse_duration


class Kind(StrEnum):
    CRON = "cron"
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


def schedule(
    kind: Annotated[Kind, typer.Argument(metavar="cron|systemd|launchd", help="The scheduler to use.")],
    config_file: ConfigOption = None,
    state: StateOption = None,
    every: Annotated[str, typer.Option(metavar="DURATION", help="How often to sweep.")] = "1h",
    minute: Annotated[int, typer.Option(min=0, max=59, metavar="N", help="At how many minutes past the hour.")] = 15,
    watch: Annotated[bool, typer.Option("--watch", help="Keep `sweeper watch` running, in place of sweeps.")] = False,
    act: ActOption = False,
    install: Annotated[bool, typer.Option("--install", help="Install it, replacing this config's last.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove what --install installed.")] = False,
) -> None:
    """Print an entry that sweeps hourly at a quarter past, or install it.

    \b
    sweeper schedule cron
    sweeper schedule cron --every 5m --install
    sweeper schedule systemd --watch --install
    """
    from sweeper.setup.scheduling import SCHEDULERS
    from sweeper.setup.scheduling.job import make_job, times_for, withheld_proxies

    if install and remove:
        raise UsageError("--install cannot be used with --remove; drop one of them")
    times = None if watch else times_for(parse_flag("--every", every, parse_duration), minute)
    path = require_config(config_file, exists=not remove)
    scheduler = SCHEDULERS[kind](make_job(path, state and expand(state), times, act=act))
    if remove:
        print("Removed." if scheduler.remove() else f"There is no {kind} entry for {path}.")
        return
    unseen = secrets_from_environment(load_config(path))
    print(scheduler.entry(), end="")
    if install:
        print(f"\n{scheduler.install()}")
    for key in unseen:
        fix = f"use {key.removesuffix('_env')}_file"
        print(f"warning: {path}: {kind} will not have the variable that {key} names; {fix}", file=sys.stderr)
    for warning in withheld_proxies(os.environ):
        print(f"warning: {warning}", file=sys.stderr)
