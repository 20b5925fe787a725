"""Defines `sweeper actions`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure
from sweeper.cli.screens.recovery import print_history
from sweeper.core.lookup import id_begins
from sweeper.core.titles import load_titles, with_titles
from sweeper.recovery.history import history
from sweeper.reporting.as_json import to_json
from sweeper.store.pause import is_paused
from sweeper.store.state import read_state


def actions(
    config_file: ConfigOption = None,
    state: StateOption = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's.")] = None,
    incident: Annotated[str | None, typer.Option(metavar="ID", help="Only this incident's.")] = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Only the newest N. Default: all.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """List every re-send, notice and containment, and every refusal with its reason, oldest first.

    \b
    sweeper actions
    sweeper actions --agent reviewer --limit 20
    """
    folder = configure(config_file, state).state_path
    with read_state(folder) as opened:
        entries = history(opened)
    entries = [e for e in entries if agent in (None, e.agent) and id_begins(e.incident_id or "", incident or "")]
    shown = entries[-limit:]
    if as_json:
        print(to_json({"paused": is_paused(folder), "actions": shown}))
    else:
        shown = with_titles(shown, load_titles(folder))
        print_history(shown, Console(), left_out=len(entries) - len(shown), paused=is_paused(folder))
