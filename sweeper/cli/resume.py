"""Defines `sweeper resume`."""

from sweeper.cli.options import ConfigOption, StateOption, configure
from sweeper.core.times import system_clock
from sweeper.store.pause import set_paused


def resume(config_file: ConfigOption = None, state: StateOption = None) -> None:
    """Undo `sweeper pause`. The next sweep that acts sends what is still owed.

    \b
    sweeper resume
    """
    changed = set_paused(configure(config_file, state).state_path, system_clock(), paused=False)
    print("Resumed." if changed else "It was not paused.")
