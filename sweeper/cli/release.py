"""Defines `sweeper release`."""

from typing import Annotated

import typer

from sweeper.cli.contain import ActOption, AgentArgument, finish
from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure_as_swept


def release(
    agent: AgentArgument,
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's number.")],
    config_file: ConfigOption = None,
    state: StateOption = None,
    act: ActOption = False,
    as_json: JsonOption = False,
) -> None:
    """Put a PinkyBot task that an agent still holds back on the board, so that another can take it.

    The call is signed with the source's key. Exit status: 0 done, or it could be; 1 not done.

    \b
    sweeper release quill 12 --act
    """
    from sweeper.sweep import control
    from sweeper.sweep.pipeline import open_pipeline  # DuckDB and polars take most of the start-up time

    with open_pipeline(configure_as_swept(config_file, state)) as pipeline:
        finish(pipeline, control.release(pipeline, agent, task, act=act), act=act, as_json=as_json)
