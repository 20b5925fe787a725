"""Defines `sweeper owed`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure_as_swept
from sweeper.config import Config
from sweeper.core.errors import UsageError, first_line
from sweeper.core.result import ExitStatus
from sweeper.core.titles import load_titles, with_titles
from sweeper.reporting.as_json import to_json
from sweeper.reporting.terminal import print_problem
from sweeper.sweep import hook as start_up


def owed(
    agent: Annotated[
        str | None, typer.Argument(metavar="[AGENT]", help="Default: the agent that works in this directory.")
    ] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    hook: Annotated[
        bool, typer.Option("--hook", help="Run as a SessionStart hook. What it hands over counts as delivered.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the work that an agent has not finished, and who is waiting. It reads what is new first.

    Exit status: 0, or 3 if a source could not be read. With --hook it is always 0. docs/recovery.md has the hooks.

    \b
    sweeper owed reviewer
    sweeper owed --json
    """
    if hook:
        try:
            _hand_over(configure_as_swept(config_file, state), agent)
        except Exception as error:  # a session must start whatever is wrong here
            print_problem(first_line(error), Console(stderr=True))
        return
    from sweeper.cli.screens.recovery import print_owed
    from sweeper.sweep.owed import find_owed
    from sweeper.sweep.pipeline import open_pipeline  # DuckDB and polars take most of the start-up time

    with open_pipeline(configure_as_swept(config_file, state)) as pipeline:
        owed_work, now = find_owed(pipeline, agent, Path.cwd()), pipeline.clock()
    if not owed_work:
        raise UsageError(f"no agent works in {Path.cwd()}; name one, as in `sweeper owed reviewer`")
    if as_json:
        names = {"agent": owed_work.agent.agent, "agent_id": owed_work.agent.agent_id}
        print(to_json({"now": now, **names, "items": owed_work.open_items, "problems": owed_work.problems}))
    else:
        print_owed(with_titles(owed_work, load_titles(pipeline.state.folder)), now, Console())
    for problem in owed_work.problems:
        print_problem(problem, Console(stderr=True))
    raise typer.Exit(ExitStatus.INCOMPLETE if owed_work.problems else ExitStatus.CLEAR)


def _hand_over(config: Config, agent: str | None) -> None:
    start = start_up.read_start(
        "" if not sys.stdin or sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
    )
    if start.mid_turn:
        return
    from sweeper.sweep.owed import find_owed, hand_over
    from sweeper.sweep.pipeline import open_pipeline  # DuckDB and polars take most of the start-up time

    with open_pipeline(config, patience=start_up.PATIENCE) as pipeline:
        if owed_work := find_owed(pipeline, agent, start.folder or Path.cwd(), starting=start.session_id):
            hand_over(
                pipeline, owed_work, start.session_id, lambda text: print(start_up.context_json(text), flush=True)
            )
