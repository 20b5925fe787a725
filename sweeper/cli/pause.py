"""Defines `sweeper pause`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StateOption, configure
from sweeper.core.times import system_clock
from sweeper.reporting.screen import Screen
from sweeper.store.pause import set_paused


def pause(
    config_file: ConfigOption = None,
    state: StateOption = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown by `sweeper actions`.")] = "",
) -> None:
    """Stop all acting at once, even in a sweep that is running. Sweeps and alerts go on.

    \b
    sweeper pause --reason "upgrading the fleet"
    """
    folder = configure(config_file, state).state_path
    changed = set_paused(folder, system_clock(), paused=True, reason=reason)
    screen = Screen(Console())
    screen.whole(
        "Paused. " if changed else "Already paused. ", f"Sweeps of {folder} send nothing until: sweeper resume"
    )
    screen.show()
