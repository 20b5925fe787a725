"""Defines `sweeper register`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import ConfigOption, StateOption, configure, expand, naming, require_config
from sweeper.config.keys import read_key
from sweeper.core.errors import UsageError


def register(
    folder: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="Which PinkyBot, if the config lists several.")
    ] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    signer: Annotated[
        str | None, typer.Option("--as", metavar="AGENT", help="An agent, not isolated, in whose name to register it.")
    ] = None,
) -> None:
    """Register sweeper as a disabled agent of PinkyBot, so that the daemon takes its re-sends.

    The daemon takes its secret only in the name of an agent that it knows. That agent is sent nothing.

    \b
    sweeper register --as marlow
    """
    from sweeper.setup.pinkybot import Daemon, register_sender
    from sweeper.sources.finding import find_sources
    from sweeper.sources.parsing.catalog import load_parsers

    path = require_config(config_file)
    config = configure(path, state)
    with naming(path):
        sources = find_sources(config.source, load_parsers(config.parsers_path), {})
    fleets = [s for s in sources if s.kind == "pinkybot" and (not folder or s.path == expand(folder).resolve())]
    if len(fleets) > 1:
        raise UsageError(f"{path}: lists {len(fleets)} PinkyBots; give the folder of one, such as {fleets[0].path}")
    if not fleets or not (url := fleets[0].config.url):
        raise UsageError(f"{path}: lists no PinkyBot{f' at {folder}' if folder else ''} with a url; add its [[source]]")
    daemon = Daemon(url, read_key(fleets[0].config, os.environ), config.recovery.timeout.total_seconds())
    try:
        print(register_sender(daemon, config.recovery.sender, signer))
    except UsageError as error:
        raise UsageError(f"{fleets[0].path}: {error}") from None
