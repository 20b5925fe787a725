"""What `sweeper init` says and asks."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import typer
from rich.console import Console

from sweeper.config import default_config_path
from sweeper.documents import anchor
from sweeper.errors import UsageError
from sweeper.parsing.catalog import Parser
from sweeper.reporting.screen import Screen
from sweeper.reporting.terminal import print_problem
from sweeper.setup.discover import Found, recognise
from sweeper.setup.draft import URL_KINDS, Channel, Draft, parse_channel

T = TypeVar("T")


def show_found(sources: Sequence[Found], parsers: Mapping[str, Parser], console: Console) -> None:
    screen = Screen(console)
    screen.whole("Found" if sources else "No fleet and no transcripts were found in the usual places.", style="bold")
    for source in sources:
        screen.whole("  ", f"{source.kind:<12} {source.path}{f' ({source.url})' if source.url else ''}")
    fleets = [bool(parsers[source.kind].spec.tables) for source in sources]
    if fleets and all(fleets):
        screen.wrapped("  ", "No transcripts: without ~/.claude or ~/.codex, most loss cannot be proven or re-sent.")
    screen.blank()
    screen.show()


def ask_sources(parsers: Mapping[str, Parser], console: Console) -> list[Found]:
    def read(answer: str) -> Found:
        return recognise(anchor(answer.strip(), Path.cwd()), parsers)

    return _ask_each("Another folder to sweep (Enter for none)", read, console)


def ask_to_act() -> bool:
    return typer.confirm("Re-send work that is proven lost? If not, sweeper only reports it", default=False)


def ask_channels(console: Console) -> list[Channel]:
    console.print(f"Alerts go to an address, given as URL or KIND=URL ({', '.join(URL_KINDS)}).", highlight=False)
    return _ask_each("An address to alert (Enter for no more)", parse_channel, console)


def _ask_each(question: str, read: Callable[[str], T], console: Console) -> list[T]:
    answers = []
    while (answer := typer.prompt(question, default="", show_default=False)).strip():
        try:
            answers.append(read(answer))
        except UsageError as error:
            print_problem(str(error), console)
    return answers


def show_next_steps(draft: Draft, console: Console) -> None:
    screen = Screen(console)
    screen.whole("Wrote ", str(draft.path), "bold green")
    screen.wrapped("  ", "Proven loss is re-sent." if draft.act else "Nothing is re-sent without --act.")
    kinds = ", ".join(channel.kind for channel in draft.channels)
    screen.wrapped("  ", f"Alerts go to: {kinds}." if kinds else "No alerts are set up; the config shows how.")
    for fleet, key_file in draft.keys().items():
        _registration(screen, fleet.url, key_file)
    config = "" if draft.path == default_config_path() else f" --config {shlex.quote(str(draft.path))}"
    scheduler = "launchd" if sys.platform == "darwin" else "cron"
    screen.blank()
    screen.whole("Next", style="bold")
    for command in ("sweep", "doctor", *["alert test"] * bool(kinds), f"schedule {scheduler} --install"):
        screen.whole("  ", f"sweeper {command}{config}")
    screen.show()


def _registration(screen: Screen, url: str | None, key_file: Path) -> None:
    json = "-H 'content-type: application/json' -d"
    screen.blank()
    screen.whole("Before it can re-send through PinkyBot", style="bold")
    screen.wrapped(
        "  1. ",
        "Register an agent named sweeper, not isolated, and disable it, so that a reply to it starts no session. "
        "Use the dashboard, or, if your daemon takes unsigned requests:",
    )
    screen.whole("       ", f"""curl -X POST {url}/agents {json} '{{"name":"sweeper"}}'""")
    screen.whole("       ", f"""curl -X PUT {url}/agents/sweeper {json} '{{"enabled":false}}'""")
    screen.wrapped("  2. ", "Put the value of the daemon's PINKY_SESSION_SECRET, from its environment or .env, in:")
    screen.whole("       ", str(key_file))
