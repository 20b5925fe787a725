"""Defines `sweeper contain`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from sweeper.cli.ack import show_on_pages
from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure_as_swept
from sweeper.cli.screens.recovery import print_outcome
from sweeper.reporting.as_json import to_json

if TYPE_CHECKING:
    from sweeper.sweep.control import Outcome
    from sweeper.sweep.pipeline import Pipeline

AgentArgument = Annotated[str, typer.Argument(metavar="AGENT", help="Its name, or its id where two share that.")]
ActOption = Annotated[bool, typer.Option("--act", help="Make the call. Without this it is only a preview.")]


def contain(
    agent: AgentArgument,
    config_file: ConfigOption = None,
    state: StateOption = None,
    undo: Annotated[bool, typer.Option("--undo", help="Enable the agent again.")] = False,
    act: ActOption = False,
    as_json: JsonOption = False,
) -> None:
    """Stop a PinkyBot agent that is in a loop: disable it, and end its session and the turn that it is in.

    The calls are signed with the source's key. Exit status: 0 done, or it could be; 1 not done.

    \b
    sweeper contain bastian --act
    sweeper contain bastian --undo --act
    """
    from sweeper.sweep import control
    from sweeper.sweep.pipeline import open_pipeline  # DuckDB and polars take most of the start-up time

    with open_pipeline(configure_as_swept(config_file, state)) as pipeline:
        finish(pipeline, control.contain(pipeline, agent, undo=undo, act=act), act=act, as_json=as_json)


def finish(pipeline: "Pipeline", outcome: "Outcome", *, act: bool, as_json: bool) -> None:
    """Shows the outcome, on the pages too, and exits."""
    if act:
        show_on_pages(pipeline.state, [outcome.incident_id], pipeline.clock())
    if as_json:
        print(to_json(outcome))
    else:
        print_outcome(outcome, Console(), act=act)
    raise typer.Exit(int(outcome.problem is not None))
