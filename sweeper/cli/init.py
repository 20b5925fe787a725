"""Defines `sweeper init`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StateOption, expand, require_config
from sweeper.config import default_state_path
from sweeper.config.alerts import is_address
from sweeper.core.errors import UsageError


def init(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="The folders to sweep. Default: those found in the usual places."),
    ] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    act: Annotated[bool | None, typer.Option("--act/--no-act", help="Whether sweeps re-send proven loss.")] = None,
    tmux: Annotated[
        bool | None, typer.Option("--tmux/--no-tmux", help="Whether re-sends may be pasted into a CLI's tmux pane.")
    ] = None,
    alerts: Annotated[
        list[str] | None,
        typer.Option("--alert", metavar="[KIND=]URL", help="Where to alert. It may be repeated."),
    ] = None,
    ping_url: Annotated[str | None, typer.Option(metavar="URL", help="What to ping after each sweep.")] = None,
    url: Annotated[str | None, typer.Option(metavar="URL", help="PinkyBot's address, if not its log's.")] = None,
    key_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A file with PinkyBot's signing key.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, as when there is no terminal.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a config that is already there.")] = False,
) -> None:
    """Find the fleets on this machine, and write a config for them.

    It asks whether to re-send and where to alert, unless flags answer. It ends with what is still unguarded.

    \b
    sweeper init
    sweeper init ~/PinkyBot ~/.claude --yes --act --alert ntfy=https://ntfy.example.org/fleet
    """
    from sweeper.recovery.routes import REGISTRARS
    from sweeper.setup import interview
    from sweeper.setup.draft import Draft, parse_channel, write_draft
    from sweeper.sources.discover import discover, recognise, unswept
    from sweeper.sources.parsing.catalog import load_parsers

    path = require_config(config_file, exists=False).absolute()
    if path.exists() and not force:
        raise UsageError(f"{path}: is already there; edit it, or give --force to replace it")
    for flag, address in (("--url", url), ("--ping-url", ping_url)):
        if address is not None and not is_address(address):
            raise UsageError(f"{flag}: that is not an address; begin it with http:// or https://")
    channels = [parse_channel(alert) for alert in alerts or ()]
    console, parsers, asks = Console(), load_parsers(), sys.stdin.isatty() and not yes

    sources = [recognise(expand(p), parsers) for p in paths] if paths else discover(Path.home(), os.environ, parsers)
    sources = [replace(source, url=url) if url and source.route in REGISTRARS else source for source in sources]
    interview.show_found(sources, console)
    sources += interview.ask_sources(parsers, console) if asks and not paths else []
    if not sources:
        raise UsageError("there is nothing to sweep; name the folders, as in `sweeper init /srv/PinkyBot ~/.claude`")
    alone = all(source.cli for source in sources)  # a fleet has a route of its own
    draft = Draft(
        path,
        list(dict.fromkeys(sources)),
        act=asks and interview.ask_to_act() if act is None else act,
        tmux=asks and alone and interview.ask_to_paste() if tmux is None else tmux,
        channels=channels or (interview.ask_channels(console) if asks else []),
        ping_url=ping_url,
        # Written out, since the default follows a variable that cron does not set.
        state=expand(state or default_state_path()).absolute(),
        key_file=key_file and expand(key_file).absolute(),
    )
    write_draft(draft)
    interview.show_next_steps(draft, unswept((source.path for source in sources), os.environ, parsers), console)
