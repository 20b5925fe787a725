"""Defines `sweeper watch`."""

from rich.console import Console

from sweeper.cli.options import ActOption, ConfigOption, PathsArgument, StateOption, configure_sources, naming
from sweeper.config import Config
from sweeper.sweep.watch.signals import listening


def watch(
    paths: PathsArgument = None, config_file: ConfigOption = None, state: StateOption = None, act: ActOption = False
) -> None:
    """Keep sweeping: as soon as a source changes, and with a pass every 30 s.

    It prints what changes. SIGHUP reloads the config, and SIGTERM or Ctrl-C stops it.

    \b
    sweeper watch
    sweeper watch ~/PinkyBot ~/.claude
    sweeper watch --config sweeper.toml --act
    """

    def load() -> Config:
        return configure_sources(config_file, state, paths or [], act=act)

    with listening() as requests, naming(config_file):
        from sweeper.sweep.watch.loop import Watch  # DuckDB and polars take most of the start-up time

        Watch(load, act, requests, Console(), Console(stderr=True)).run()
