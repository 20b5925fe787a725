"""Defines `sweeper demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from sweeper.core.errors import UsageError, first_line
from sweeper.core.result import ExitStatus


def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="An empty folder to build it in. Default: a temporary one."),
    ] = None,
) -> None:
    """Break small simulated fleets in five ways, and watch sweeper recover the work.

    It needs no config and no network, and touches no real fleet.
    """
    from sweeper.demo import run_demo

    folder = folder.expanduser().absolute() if folder else Path(tempfile.mkdtemp(prefix="sweeper-demo-"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError(f"{folder}: is not empty; give --dir a new folder")
    except OSError as error:
        raise UsageError(f"{folder}: cannot be used ({first_line(error)}); give --dir a new folder") from None
    if not run_demo(folder, Console()):
        raise typer.Exit(ExitStatus.INCOMPLETE)
