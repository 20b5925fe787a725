"""Defines `sweeper done`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StateOption, configure_as_swept
from sweeper.core.titles import load_titles, with_titles
from sweeper.reporting.screen import Screen
from sweeper.store.shared_record import RecordError
from sweeper.store.sharing import share
from sweeper.store.state import State


def done(
    wanted: Annotated[
        str, typer.Argument(metavar="ID", help="An item from `sweeper owed`, its marker, or a whole incident.")
    ],
    config_file: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Close a piece of work that is finished or no longer wanted, so that it is never re-sent.

    \b
    sweeper done 3f9a1c0b77de
    """
    from sweeper.sweep.by_hand import close
    from sweeper.sweep.pipeline import open_pipeline  # DuckDB and polars take most of the start-up time

    with open_pipeline(configure_as_swept(config_file, state)) as pipeline:
        decisions = close(pipeline, wanted)
        share_closing(pipeline.state)
    screen = Screen(Console())
    for decision in with_titles(decisions, load_titles(pipeline.state.folder)):
        screen.whole("", f"For {decision.agent}: {decision.detail}.")
    screen.show()


def share_closing(state: State) -> None:
    """Tells the other states that work was closed.

    The work is closed in this state whether or not the others can be told.
    """
    try:
        share(state)
    except RecordError as error:
        screen = Screen(Console(stderr=True))
        screen.whole("", f"warning: it is closed, but so far only this state knows. {error}")
        screen.show()
