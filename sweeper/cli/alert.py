"""Defines `sweeper alert test`, `status` and `flush`."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure
from sweeper.config import Config
from sweeper.core.result import ExitStatus
from sweeper.reporting.as_json import to_json
from sweeper.store.state import edit_state, is_unswept, read_state

alert = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Test the alert channels, and see how they are.")

NamesArgument = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Channels. Default: all.")]


@alert.command()
def test(
    names: NamesArgument = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send a test alert to each channel. Exit status 3 if one does not take it.

    PagerDuty gets an alert that is resolved at once, and GitHub an issue that is closed at once.

    \b
    sweeper alert test
    """
    from sweeper.alerts.delivery import Surroundings
    from sweeper.alerts.trial import try_channels
    from sweeper.cli.screens.alerts import print_checks

    checks = try_channels(configure(config_file, state), names or (), Surroundings())
    if as_json:
        print(to_json({"channels": [{"name": c.name, "sent": not c.problem, "problem": c.problem} for c in checks]}))
    else:
        print_checks(checks, Console())
    raise typer.Exit(ExitStatus.INCOMPLETE if any(check.problem for check in checks) else ExitStatus.CLEAR)


@alert.command()
def status(
    names: NamesArgument = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what waits for each channel, and why. It sends nothing. Exit status 3 if one has a problem.

    \b
    sweeper alert status --json
    """
    _show(configure(config_file, state), names or (), as_json)


@alert.command()
def flush(
    names: NamesArgument = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send what waits now, even to a channel that is dead or asked for a pause, and what was refused too.

    \b
    sweeper alert flush
    """
    from sweeper.alerts.delivery import Surroundings
    from sweeper.alerts.delivery_worker import deliver_now
    from sweeper.alerts.trial import choose_channels, revive
    from sweeper.cli.screens.alerts import print_lines

    config = configure(config_file, state)
    chosen = list(choose_channels(config, names or ()))
    with edit_state(config.state_path) as opened:
        revive(opened, chosen, rejected_too=True)
    print_lines(deliver_now(config, Surroundings()), Console(stderr=True), "error: ")
    _show(config, chosen, as_json)


def _show(config: Config, names: Sequence[str], as_json: bool) -> None:
    from sweeper.alerts.checks import channel_statuses
    from sweeper.alerts.delivery import Surroundings
    from sweeper.alerts.trial import choose_channels
    from sweeper.cli.screens.alerts import print_channels

    chosen, around = choose_channels(config, names), Surroundings()
    with ExitStack() as stack:
        state = None if is_unswept(config.state_path) else stack.enter_context(read_state(config.state_path))
        statuses = [s for s in channel_statuses(config, state, around.environment, around.clock) if s.name in chosen]
    if as_json:
        print(to_json({"channels": statuses}))
    else:
        print_channels(statuses, around.clock(), Console())
    raise typer.Exit(ExitStatus.INCOMPLETE if any(status.problem for status in statuses) else ExitStatus.CLEAR)
