"""The options that every command takes."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from sweeper.config import Config, default_config_path, load_config

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="The config file. Default: sweeper/config.toml in your config folder."
    ),
]
StateOption = Annotated[
    Path | None,
    typer.Option("--state", metavar="DIR", help="Where evidence, the ledger and reports are kept."),
]


def configure(config_file: Path | None, state: Path | None, *, use_default: bool = True) -> Config:
    if config_file is None and use_default and default_config_path().exists():
        config_file = default_config_path()
    config = load_config(config_file.expanduser()) if config_file else Config()
    return replace(config, state=str(state.expanduser())) if state else config
