"""Defines `sweeper resend`."""

from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure_as_swept
from sweeper.core.incidents import SendStatus
from sweeper.core.titles import load_titles, with_titles
from sweeper.reporting.as_json import to_json


def resend(
    wanted: Annotated[str, typer.Argument(metavar="ID", help="An incident, or one item from `sweeper owed`.")],
    config_file: ConfigOption = None,
    state: StateOption = None,
    act: Annotated[bool, typer.Option("--act", help="Send it. Without this it is only a preview.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Re-send work on your own word, where a sweep will not: too old, only suspected, or out of tries.

    It shows the message, the routes and each objection. Exit status: 0 sent, or it could be; 1 refused or not taken.

    \b
    sweeper resend 3f9a1c0b77
    sweeper resend 3f9a1c0b77 --act
    """
    from sweeper.cli.screens.recovery import print_resend
    from sweeper.sweep import by_hand
    from sweeper.sweep.pipeline import open_pipeline  # DuckDB and polars take most of the start-up time

    with open_pipeline(configure_as_swept(config_file, state)) as pipeline:
        resends = by_hand.resend(pipeline, wanted, act=act)
    if as_json:
        print(to_json({"acting": act, "resends": resends}))
    else:
        for each in with_titles(resends, load_titles(pipeline.state.folder)):
            print_resend(each, Console(), act=act)
    failed = any(each.refused or (each.sent and each.sent[-1].status is not SendStatus.SENT) for each in resends)
    raise typer.Exit(int(failed))
