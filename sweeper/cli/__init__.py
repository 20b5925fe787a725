"""The command line: a thin layer, with one module for each command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.demo import demo
from sweeper.cli.query import query
from sweeper.cli.sweep import sweep
from sweeper.errors import SweeperError, UsageError
from sweeper.reporting.terminal import print_problem
from sweeper.result import ExitStatus

# Tracebacks stay plain: pretty ones can show local variables, and so a key.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (sweep, query, demo):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sweeper {version('fleet-sweeper')}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Finds the work that a fleet of AI coding agents lost, proves it, and re-sends it.

    To see it work, run: sweeper demo
    """


def main() -> None:
    try:
        app(prog_name="sweeper")
    except SweeperError as error:
        print_problem(str(error), Console(stderr=True))
        sys.exit(ExitStatus.USAGE if isinstance(error, UsageError) else ExitStatus.INCOMPLETE)
    except Exception:
        # Python's own status for a crash is 1, which would read as "swept, and found incidents".
        sys.excepthook(*sys.exc_info())
        sys.exit(ExitStatus.INCOMPLETE)
