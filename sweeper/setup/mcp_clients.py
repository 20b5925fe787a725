"""The lines that add the MCP server to each client. sweeper shows them, and never writes in a client's settings."""

import json
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from sweeper.core.clis import Cli


def mcp_lines(config_file: Path, kinds: Collection[str | None]) -> dict[str, str]:
    """Returns a line for each of these kinds of source, under what to do with it. A CLI's PATH may lack sweeper."""
    arguments = ["-P", "-m", "sweeper", "mcp", "--config", str(config_file)]
    command, lines = shlex.join([sys.executable, *arguments]), {}
    if Cli.CLAUDE_CODE in kinds:
        lines["For Claude Code, run:"] = f"claude mcp add --scope user sweeper -- {command}"
    if Cli.CODEX in kinds:
        lines["For Codex, run:"] = f"codex mcp add sweeper -- {command}"
    if "pinkybot" in kinds:  # its daemon writes that file anew, and keeps the servers that it finds there
        entry = {"mcpServers": {"sweeper": {"command": sys.executable, "args": arguments}}}
        lines["For PinkyBot, merge this into .mcp.json in each agent's working directory:"] = json.dumps(entry)
    return lines
