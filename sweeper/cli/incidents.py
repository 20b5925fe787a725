"""Defines `sweeper incidents`."""

from typing import Annotated

import msgspec
import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure_each
from sweeper.cli.screens.alerts import print_incidents
from sweeper.core.incidents import Severity, Status
from sweeper.core.lookup import matches
from sweeper.core.times import system_clock
from sweeper.core.titles import load_titles
from sweeper.reporting.as_json import to_json
from sweeper.reporting.context import ReportContext
from sweeper.store.listing import list_incidents
from sweeper.store.state import read_state
from sweeper.store.sweeps import last_sweep


def incidents(
    config_file: ConfigOption = None,
    state: StateOption = None,
    closed_too: Annotated[bool, typer.Option("--all", help="List the closed ones too.")] = False,
    severity: Annotated[Severity, typer.Option(help="Only this severity and above.")] = Severity.INFO,
    rule: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Only this rule. Repeatable.")] = None,
    agent: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Only this agent. Repeatable.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the open incidents as the last sweep left them, with who has acknowledged or silenced each.

    \b
    sweeper incidents
    sweeper incidents --all --agent 'review-*' --json
    """
    [config] = configure_each(config_file, [state] if state else None)
    with read_state(config.state_path) as opened:
        swept_at, live = last_sweep(opened) or (None, True)
        now = system_clock() if live or not swept_at else swept_at
        listed = [
            entry
            for entry in list_incidents(opened, None if closed_too else Status.OPEN, now)
            if entry.incident.severity.rank >= severity.rank
            and (not rule or matches(entry.incident.rule, rule))
            and (not agent or any(matches(name, agent) for name in entry.incident.agents))
        ]
    if as_json:
        rows = [
            {**msgspec.to_builtins(entry.incident), "acknowledged": entry.acknowledged, "silenced": entry.silenced}
            for entry in listed
        ]
        print(to_json({"host": config.host, "now": now, "swept_at": swept_at, "incidents": rows}))
    else:
        titles = load_titles(config.state_path)
        print_incidents([ReportContext.of(entry, now, titles) for entry in listed], swept_at, now, Console())
