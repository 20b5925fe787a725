"""Defines `sweeper expect`."""

import os
from typing import Annotated

import typer
from rich.console import Console

from sweeper.alerts.triage import who_says
from sweeper.cli.ack import ByOption
from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure
from sweeper.config.keys import known_keys
from sweeper.core.errors import UsageError
from sweeper.core.masking import Masker
from sweeper.core.times import parse_zone, show_time, system_clock
from sweeper.forensics.scope import Scope
from sweeper.reporting.as_json import to_json
from sweeper.reporting.screen import Screen
from sweeper.store.one_offs import OneOff
from sweeper.store.state import edit_state
from sweeper.sweep.expect import add_one_off, drop_one_off, list_one_offs, parse_deadline


def expect(
    agent: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="Who owes it.")] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    due: Annotated[str | None, typer.Option(metavar="TIME", help="The deadline: 2h, or 17:00 in local time.")] = None,
    message_to: Annotated[str | None, typer.Option(metavar="AGENT", help="A message to this agent.")] = None,
    file: Annotated[str | None, typer.Option(metavar="GLOB", help="A file, written from now on.")] = None,
    commit: Annotated[str | None, typer.Option(metavar="DIR", help="A new commit in this repository.")] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What it is about.")] = "",
    listing: Annotated[bool, typer.Option("--list", help="Show the one-offs.")] = False,
    drop: Annotated[str | None, typer.Option(metavar="ID", help="Withdraw this one.")] = None,
    by: ByOption = None,
    as_json: JsonOption = False,
) -> None:
    """Expect one message, file or commit of an agent by a deadline. A sweep reports it if it does not come.

    \b
    sweeper expect quill --message-to marlow --due 17:00
    sweeper expect --list
    sweeper expect --drop 3f9a1c0b
    """
    if not (listing or drop or (agent and due)) or sum(map(bool, (listing, drop, due))) > 1:
        raise UsageError("give an agent and --due, or --list, or --drop ID")
    config, now = configure(config_file, state), system_clock()
    with edit_state(config.state_path) as opened:
        if drop:
            chosen = [drop_one_off(opened, drop, now)]
        elif agent and due:
            from sweeper.forensics.model import open_model  # DuckDB takes most of the start-up time
            from sweeper.model.expectations import check_agents

            due_at = parse_deadline(due, now, parse_zone("local"))
            with open_model(Scope((config,), fresh=True)) as model:
                check_agents(model.engine, agent, message_to)
            added = add_one_off(
                opened,
                agent=agent,
                due_at=due_at,
                set_by=who_says(by),
                now=now,
                message_to=message_to,
                file=file,
                commit=commit,
                note=note,
                masker=Masker(known_keys(config, os.environ)),
            )
            chosen = [added]
        else:
            chosen = list_one_offs(opened, agent=agent)
    if as_json:
        print(to_json({"expectations": chosen}))
        return
    screen = Screen(Console())
    for one_off in chosen:
        screen.whole(f"{one_off.id}  ", _line(one_off))
    screen.whole("", "`sweeper trace ID` says how one stands." if chosen else "There is no one-off expectation.")
    screen.show()


def _line(one_off: OneOff) -> str:
    named = {"a message to": one_off.message_to, "a file": one_off.file, "a commit in": one_off.commit}
    what = next(f"{words} {value}" for words, value in named.items() if value)
    owes = "no longer owes" if one_off.dropped_at else "owes"
    line = f"{one_off.agent} {owes} {what} by {show_time(one_off.due_at)}, set by {one_off.set_by}"
    return f"{line}: {one_off.note}" if one_off.note else line
