"""Defines `sweeper mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from sweeper.cli.options import ConfigOption, StateOption, configure_as_swept
from sweeper.cli.scope import choose_scope
from sweeper.config import Config
from sweeper.core.errors import UsageError
from sweeper.forensics.scope import Scope


def mcp(
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose server it is. Default: by the session and its directory.")
    ] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Serve MCP on standard input and output, so that an agent can ask what it owes. It sends nothing.

    An agent's CLI starts it. `sweeper init` prints the lines that add it, and docs/expectations.md explains.

    \b
    sweeper mcp
    sweeper mcp --agent reviewer
    """
    if not find_spec("mcp"):
        raise UsageError(
            "the MCP SDK is not installed; install sweeper with its extra: pip install 'fleet-sweeper[mcp]'"
        )
    from sweeper.mcp.server import make_server

    def configure() -> tuple[Config, Scope]:
        scope = choose_scope(None, config_file, [state] if state else None, None, fresh=True)
        return configure_as_swept(config_file, state), scope

    make_server(configure, agent).run("stdio")
