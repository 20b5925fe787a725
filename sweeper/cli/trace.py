"""Defines `sweeper trace`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StatesOption
from sweeper.cli.scope import (
    FreshOption,
    JsonOption,
    NowOption,
    PathsArgument,
    SinceOption,
    StoredOption,
    UntilOption,
    ZoneOption,
    check_freshness,
    check_period,
    looking_at,
    read_period,
    read_zone,
    same_scope,
)

if TYPE_CHECKING:
    pass


def trace(
    text: Annotated[
        str,
        typer.Argument(
            metavar="TEXT", help="A phrase, or the id of a message, request, wake, turn, incident or re-send."
        ),
    ],
    paths: PathsArgument = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only work for this agent.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    phrase: Annotated[bool, typer.Option("--phrase", help="Take TEXT as a phrase, even if it is an id too.")] = False,
    in_full: Annotated[bool, typer.Option("--all", help="Tell every match in full, not only three.")] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="At most N matches, unfinished first.")
    ] = 100,
    config_file: ConfigOption = None,
    states: StatesOption = None,
    now: NowOption = None,
    stored: StoredOption = False,
    fresh: FreshOption = False,
    tz: ZoneOption = "UTC",
    as_json: JsonOption = False,
) -> None:
    """Tell what happened to a message, step by step: was it delivered, is it waiting, or was it lost, and where.

    Exit status: 0 something matched; 1 nothing did.

    \b
    sweeper trace "review pull request 304"
    sweeper trace qmsg_xfqjytqtax --json
    sweeper trace "PR 861" copy/PinkyBot copy/claude --now "2026-07-10 13:13"
    """
    from sweeper.cli.screens.heading import Setting
    from sweeper.cli.screens.trace import print_trace
    from sweeper.forensics import trace as tracing  # DuckDB and polars take most of the start-up time
    from sweeper.forensics.agents import find_agents

    zone = read_zone(tz)
    check_period(since, until, zone)
    check_freshness(stored=stored, fresh=fresh)

    with looking_at(paths, config_file, states, now, zone, fresh=not stored, whole=fresh) as model:
        agents = find_agents(model, agent) if agent else None
        search = tracing.Search(text, phrase, agents, read_period(since, until, zone, model.now), limit)
        found = tracing.trace(model, search, zone)
        setting = Setting(model, zone, same_scope(paths, config_file, states, model.now if now else None))
        if as_json:
            print(setting.as_json(found))
        else:
            print_trace(found, setting, Console(), in_full=in_full)
    raise typer.Exit(0 if found.stories else 1)
