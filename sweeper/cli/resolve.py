"""Defines `sweeper resolve`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.alerts import triage
from sweeper.alerts.delivery import Surroundings
from sweeper.cli.ack import ByOption, show_on_pages
from sweeper.cli.done import share_closing
from sweeper.cli.options import ConfigOption, StateOption, configure
from sweeper.cli.screens import alerts as display
from sweeper.core.incidents import Status
from sweeper.core.titles import load_titles
from sweeper.store.state import edit_state


def resolve(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Incident ids. The start of one is enough.")],
    config_file: ConfigOption = None,
    state: StateOption = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is over.")] = "",
    by: ByOption = None,
) -> None:
    """Close an open or expired incident that you have dealt with. None of its work is ever re-sent.

    It stays closed while its evidence is unchanged. More loss, or proof of what was a suspicion, opens a new one.

    \b
    sweeper resolve 3f9a1c --reason "asked quill by hand"
    """
    config, around = configure(config_file, state), Surroundings()
    with edit_state(config.state_path) as opened:
        found = triage.find_incidents(opened, ids)
        over = [tracked.incident for tracked in found if tracked.incident.status in (Status.RESOLVED, Status.MERGED)]
        closed = triage.resolve(opened, [t for t in found if t.incident not in over], by, reason, around.clock())
        share_closing(opened)
        show_on_pages(opened, [incident.id for incident in closed], around.clock())
        titles = load_titles(opened.folder)
        lines = [f"Resolved: {display.subject(incident, titles)}" for incident in closed]
        lines += [f"Already {i.status}: {display.subject(i, titles)}. {i.resolution}" for i in over]
        display.print_lines(lines, Console())
        display.print_lines(triage.pass_on(config, opened, closed, around), Console(stderr=True), "warning: ")
