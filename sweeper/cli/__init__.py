"""The command line: a thin layer, with one module for each command."""

import atexit
import gc
import sys
from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer
from rich.console import Console
from typer.core import TyperCommand, TyperOption

from sweeper.core.errors import SweeperError, UsageError
from sweeper.core.resources import own_version
from sweeper.core.result import ExitStatus
from sweeper.reporting.terminal import print_problem

# Each is a module here, which holds a function or a group of commands of the same name.
COMMANDS = """
    demo init register doctor sweep watch schedule
    status incidents show trace timeline query schema report export
    ack resolve silence alert
    owed done expect resend contain release actions pause resume
    rules parsers mcp
""".split()  # noqa: SIM905
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000  # at Python's 700, importing and reading spend a tenth of their time there


class StrictCommand(TyperCommand):
    """Refuses an option that is given twice and takes one value. Others repeat, so keeping the last would mislead."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise UsageError(f"{option.opts[0]} is given {times} times, and `{ctx.command_path}` takes one")
        return super().parse_args(ctx, args)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sweeper {own_version()}")
        raise typer.Exit


def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Finds the work that a fleet of AI coding agents lost, proves it, and re-sends it.

    To see it work, run: sweeper demo
    """


def make_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    # Tracebacks stay plain: pretty ones can show local variables, and so a key.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in names:
        command = getattr(import_module(f"sweeper.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            for member in command.registered_commands:
                member.cls = StrictCommand
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=StrictCommand)(command)
    return app


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search all that it holds for garbage, just before it ends
    named = [name for name in sys.argv[1:2] if name in COMMANDS]  # the others would only slow its start
    try:
        make_app(named or COMMANDS)(prog_name="sweeper")
    except SweeperError as error:
        print_problem(str(error), Console(stderr=True))
        sys.exit(ExitStatus.USAGE if isinstance(error, UsageError) else ExitStatus.INCOMPLETE)
    except Exception:
        # Python's own status for a crash is 1, which would read as "swept, and found incidents".
        sys.excepthook(*sys.exc_info())
        sys.exit(ExitStatus.INCOMPLETE)
