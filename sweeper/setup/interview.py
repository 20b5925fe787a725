"""Asks the questions of `sweeper init`, and says what comes next."""

import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import typer
from rich.console import Console

from sweeper.config import default_config_path
from sweeper.core.clis import Cli
from sweeper.core.documents import anchor
from sweeper.core.errors import UsageError
from sweeper.recovery.routes import REGISTRARS, ROUTES
from sweeper.reporting.screen import Screen
from sweeper.reporting.terminal import print_problem
from sweeper.setup.draft import URL_KINDS, Channel, Draft, parse_channel
from sweeper.setup.hooks import has_hook, hook_file, hook_json
from sweeper.setup.mcp_clients import mcp_lines
from sweeper.sources.discover import Found, recognise
from sweeper.sources.parsing.catalog import Parser

T = TypeVar("T")


def show_found(sources: Sequence[Found], console: Console) -> None:
    screen = Screen(console)
    screen.whole("Found" if sources else "No fleet and no transcripts were found in the usual places.", style="bold")
    for source in sources:
        screen.whole("  ", f"{source.kind:<12} {source.path}{f' ({source.url})' if source.url else ''}")
    screen.blank()
    screen.show()


def ask_sources(parsers: Mapping[str, Parser], console: Console) -> list[Found]:
    def read(answer: str) -> Found:
        return recognise(anchor(answer.strip(), Path.cwd()), parsers)

    return _ask_each("Another folder to sweep (Enter for none)", read, console)


def ask_to_act() -> bool:
    return typer.confirm("Re-send work that is proven lost? If not, sweeper only reports it", default=False)


def ask_to_paste() -> bool:
    return typer.confirm("May a re-send be pasted into the tmux pane of an idle Claude Code or Codex?", default=False)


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


def show_next_steps(draft: Draft, unswept: Sequence[Path], console: Console) -> None:
    """Prints what is left to do. `unswept` are the fleets and CLI homes on this machine that the draft leaves out."""
    screen = Screen(console)
    screen.whole("Wrote ", str(draft.path), "bold green")
    screen.wrapped("  ", "Proven loss is re-sent." if draft.act else "Nothing is re-sent without --act.")
    kinds = ", ".join(channel.kind for channel in draft.channels)
    if kinds:
        screen.wrapped("  ", f"Alerts go to: {kinds}.")
    for fleet in draft.key_files:
        _registration(screen, draft, fleet)
    _routes(screen, draft)
    _mcp(screen, draft)
    screen.blank()
    screen.whole("Unguarded", style="bold yellow")
    for text in _unguarded(draft, unswept):
        screen.wrapped("  - ", text)
    config = _config_flag(draft)
    service = "launchd" if sys.platform == "darwin" else "systemd"
    schedules = (f"schedule {service} --watch --install", "schedule cron --install")
    screen.blank()
    screen.whole("Next", style="bold")
    for command in ("sweep", *(["alert test"] if kinds else []), *schedules, "doctor"):
        screen.whole("  ", f"sweeper {command}{config}")
    screen.wrapped("  ", "The watch finds lost work within minutes. Cron is its hourly backstop, and also works alone.")
    screen.show()


def _routes(screen: Screen, draft: Draft) -> None:
    """Describes the routes that reach a CLI with no fleet on top."""
    homes = {source.path: source.cli for source in draft.sources if source.cli}
    if not homes:
        return
    screen.blank()
    screen.whole("Routes that need no fleet", style="bold")
    tmux = "On." if draft.tmux else "Off; to turn it on, uncomment `routes` in the config."
    screen.wrapped("  tmux         ", f"{tmux} It pastes the work into the pane of an idle CLI.")
    if Cli.CODEX in homes.values():
        queue = "On." if shutil.which("codex") else "On, but `codex` is not on PATH; set codex_program in the config."
        screen.wrapped("  codex queue  ", f"{queue} It reaches a Codex thread that is open.")
    lacking = [hook_file(cli, home) for home, cli in homes.items() if not has_hook(cli, home)]
    state = "Off." if len(lacking) == len(homes) else "On in part." if lacking else "On."
    screen.wrapped("  hook         ", f"{state} It hands a new or resumed session its lost work as it starts.")
    if lacking:
        screen.wrapped(" " * 15, f"To turn it on, merge this into {' and '.join(map(str, lacking))}:")
        screen.whole(" " * 15, hook_json(draft.path))
    if any(cli is Cli.CODEX and not has_hook(cli, home) for home, cli in homes.items()):
        screen.wrapped(" " * 15, "Then start Codex once by hand, to trust the hook.")


def _mcp(screen: Screen, draft: Draft) -> None:
    if lines := mcp_lines(draft.path, {s.kind for s in draft.sources}, {s.route for s in draft.sources}):
        screen.blank()
        screen.whole("To let agents ask what they owe (MCP; needs the extra [mcp])", style="bold")
        for where, line in lines.items():
            screen.wrapped("  ", where)
            screen.whole("    ", line)


def _unguarded(draft: Draft, unswept: Sequence[Path]) -> Iterator[str]:
    """Yields what is unguarded, as far as that can be told without reading the sources."""
    for path in unswept:
        yield f"{path} is on this machine, but is not a source."
    if not any(source.cli for source in draft.sources):
        yield "No transcripts: without ~/.claude or ~/.codex, most loss cannot be proven or re-sent."
    for source in draft.sources:
        route = ROUTES.get(source.route or "")
        if route and route.without_url and not source.url:
            yield route.without_url.format(path=source.path)
        elif source.cli is Cli.CLAUDE_CODE and not draft.tmux and not has_hook(source.cli, source.path):
            yield f"No route reaches a Claude Code of {source.path} that runs outside a fleet."
    if not draft.channels:
        yield "Nobody is told of an incident until the config has an [[alert]]."
    yield "`sweeper doctor` reads the sources, and names any agent that has no transcript or no route."


def _registration(screen: Screen, draft: Draft, fleet: Found) -> None:
    which = f" {shlex.quote(str(fleet.path))}" if len(draft.key_files) > 1 else ""
    registrar = REGISTRARS[fleet.route]
    screen.blank()
    screen.whole(f"Before it can re-send through {registrar.fleet}", style="bold")
    screen.wrapped("  1. ", registrar.key_step)
    screen.whole("       ", str(draft.key_files[fleet]))
    screen.wrapped("  2. ", registrar.register_step)
    screen.whole("       ", f"{registrar.command(fleet.path)}{which}{_config_flag(draft)}")


def _config_flag(draft: Draft) -> str:
    return "" if draft.path == default_config_path() else f" --config {shlex.quote(str(draft.path))}"
