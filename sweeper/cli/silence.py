"""Defines `sweeper silence`."""

from datetime import timedelta
from typing import Annotated

import typer
from rich.console import Console

from sweeper.alerts import triage
from sweeper.alerts.routing import check_rule_patterns
from sweeper.cli.ack import ByOption, IdsArgument, show_on_pages
from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure
from sweeper.cli.screens import alerts as display
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Status
from sweeper.core.times import parse_duration, show_time, system_clock
from sweeper.reporting.as_json import to_json
from sweeper.reporting.quantities import count
from sweeper.store.listing import list_incidents
from sweeper.store.silences import Silence, active_silences
from sweeper.store.state import LEDGER, edit_state, open_state


def silence(
    ids: IdsArgument = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    duration: Annotated[str | None, typer.Option("--for", metavar="DURATION", help="How long, as in 2h.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for whoever wonders later.")] = "",
    rule: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="This rule. Repeatable.")] = None,
    agent: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="This agent. Repeatable.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every incident, and any that opens meanwhile.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show the silences in force.")] = False,
    end: Annotated[str | None, typer.Option(metavar="SILENCE", help="End this silence now.")] = None,
    by: ByOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hold alerts back for a while. What is still open when the silence ends is alerted then. Recovery goes on.

    \b
    sweeper silence --agent quill --for 2h --reason "moving its checkout"
    sweeper silence --all --for 30m --reason "upgrading the daemon"
    sweeper silence --list
    """
    narrowed = bool(ids or rule or agent)
    if sum((listing, end is not None, narrowed, everything)) != 1:
        raise UsageError("say what to silence, by ids, --rule and --agent or else by --all; or give --list or --end")
    span = None if listing or end is not None else _span(duration, reason)
    config, now = configure(config_file, state), system_clock()
    rules = tuple(rule or ())
    check_rule_patterns(config, rules, "--rule")
    folder = config.state_path
    with open_state(folder) if span and not (folder / LEDGER).exists() else edit_state(folder) as opened:
        if span:
            chosen = tuple(tracked.incident.id for tracked in triage.find_incidents(opened, ids or ()))
            given = triage.silence(
                opened, Silence("", by or "", now, now + span, reason, chosen, rules, (*(agent or ()),))
            )
            covered = sum(given.covers(entry.incident) for entry in list_incidents(opened, Status.OPEN, now))
            lines = [
                f"Silenced {display.scope(given)} until {show_time(given.until)}.",
                f"That covers {count(covered, 'open incident')}. To end it sooner: sweeper silence --end {given.id}",
            ]
        elif end is not None:
            given = triage.end_silence(opened, end, now)
            lines = [f"Ended the silence of {display.scope(given)}."]
        if not listing:
            touched = (entry.incident for entry in list_incidents(opened, Status.OPEN, now))
            show_on_pages(opened, [incident.id for incident in touched if given.covers(incident)], now)
        silences = active_silences(opened, now) if listing else [given]
    if as_json:
        print(to_json({"silences": silences}))
    elif listing:
        display.print_silences(silences, now, Console())
    else:
        display.print_lines(lines, Console())


def _span(duration: str | None, reason: str) -> timedelta:
    if duration is None or not reason.strip():
        raise UsageError('a silence needs a duration and a reason, as in: --for 2h --reason "upgrading the daemon"')
    try:
        span = parse_duration(duration)
    except ValueError as error:
        raise UsageError(f"--for: {error}") from None
    if not span:
        raise UsageError("--for: a silence of no length silences nothing; write it like 2h")
    return span
