"""Defines `sweeper ack`."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated

import typer
from rich.console import Console

from sweeper.alerts import triage
from sweeper.alerts.delivery import Surroundings
from sweeper.cli.options import ConfigOption, StateOption, configure
from sweeper.cli.screens import alerts as display
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Status
from sweeper.core.titles import load_titles
from sweeper.store import acknowledgements, resolutions
from sweeper.store.state import State, edit_state

ByOption = Annotated[str | None, typer.Option(metavar="NAME", help="Who says so. Default: your user name.")]
IdsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="Incident ids. The start of one is enough.")
]


def ack(
    ids: IdsArgument = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Every incident that is open now.")] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What you are doing about it.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take it back, so that reminders go on.")] = False,
    by: ByOption = None,
) -> None:
    """Say that you know of an incident. Its reminders stop, unless it gets worse; recovery goes on.

    \b
    sweeper ack --all --note "restarting the daemon"
    sweeper ack 3f9a1c
    """
    if bool(ids) == everything:
        raise UsageError("give either incident ids or --all; sweeper incidents lists the ids")
    config, around = configure(config_file, state), Surroundings()
    with edit_state(config.state_path) as opened:
        found = triage.find_incidents(opened, ids) if ids else resolutions.current_incidents(opened, Status.OPEN)
        chosen = [tracked.incident for tracked in found if tracked.incident.status is Status.OPEN]
        if undo:
            for incident in chosen:
                acknowledgements.withdraw(opened, incident)
        else:
            triage.acknowledge(opened, chosen, by, note, around.clock())
        show_on_pages(opened, [incident.id for incident in chosen], around.clock())
        done = "No longer acknowledged" if undo else "Acknowledged"
        titles = load_titles(opened.folder)
        lines = [
            f"{done if t.incident in chosen else f'Already {t.incident.status}'}: {display.subject(t.incident, titles)}"
            for t in found
        ]
        display.print_lines(lines or ["No incident is open."], Console())
        display.print_lines(triage.pass_on(config, opened, chosen, around), Console(stderr=True), "warning: ")


def show_on_pages(state: State, incident_ids: Collection[str], now: datetime) -> None:
    """Draws their pages and the fleet's again. What a person did holds whether or not those can be written."""
    from sweeper.reporting.pages.after_sweep import redraw

    display.print_lines(redraw(state, incident_ids, now), Console(stderr=True), "warning: ")
