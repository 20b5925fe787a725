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
    from sweeper.recovery.routes import REGISTRARS
    from sweeper.sources.finding import find_sources
    from sweeper.sources.parsing.catalog import load_parsers

    path = require_config(config_file)
    config = configure(path, state)
    with naming(path):
        sources = find_sources(config.source, load_parsers(config.parsers_path), {})
    fleets = [s for s in sources if s.route in REGISTRARS and (not folder or s.path == expand(folder).resolve())]
    what = " or ".join(registrar.fleet for registrar in REGISTRARS.values())
    if len(fleets) > 1:
        raise UsageError(f"{path}: lists {len(fleets)} {what}s; give the folder of one, such as {fleets[0].path}")
    if not fleets or not (url := fleets[0].config.url):
        raise UsageError(f"{path}: lists no {what}{f' at {folder}' if folder else ''} with a url; add its [[source]]")
    key = read_key(fleets[0].config, os.environ)
    try:
        print(REGISTRARS[fleets[0].route].register(url, key, config.recovery, signer))
    except UsageError as error:
        raise UsageError(f"{fleets[0].path}: {error}") from None
