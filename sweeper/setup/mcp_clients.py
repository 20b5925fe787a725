"""The lines that add the MCP server to each client. sweeper shows them, and never writes in a client's settings."""

import json
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.recovery.routes import ROUTES


def mcp_lines(config_file: Path, kinds: Collection[str], routes: Collection[str | None] = ()) -> dict[str, str]:
    """Returns a line for each of these CLIs and fleets' routes, under what to do with it. PATH may lack sweeper."""
    arguments = ["-P", "-m", "sweeper", "mcp", "--config", str(config_file)]
    command, lines = shlex.join([sys.executable, *arguments]), {}
    if Cli.CLAUDE_CODE in kinds:
        lines["For Claude Code, run:"] = f"claude mcp add --scope user sweeper -- {command}"
    if Cli.CODEX in kinds:
        lines["For Codex, run:"] = f"codex mcp add sweeper -- {command}"
    entry = json.dumps({"mcpServers": {"sweeper": {"command": sys.executable, "args": arguments}}})
    return lines | {route.mcp_step: entry for name, route in ROUTES.items() if name in routes and route.mcp_step}
