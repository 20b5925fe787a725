"""Judging takes seconds on a large fleet, in which a turn can begin. This check takes none, so it comes last."""

from datetime import timedelta
from pathlib import Path

from sweeper.core.clis import Cli, cli_named
from sweeper.core.facts import AgentFacts

_ROUNDING = timedelta(milliseconds=1)


def has_stirred(agent: AgentFacts) -> bool:
    """Whether its transcript has been written to since it was read."""
    cli = cli_named(agent.cli)
    if not (cli and agent.transcript and agent.read_up_to):
        return False
    file, read_up_to = Path(agent.transcript), (agent.read_up_to + _ROUNDING).timestamp()
    # A fresh Claude Code session begins a file beside the old one. Codex's folders hold every agent's threads.
    files = file.parent.glob("*.jsonl") if cli is Cli.CLAUDE_CODE else [file]
    return any(_modified(path) > read_up_to for path in files)


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:  # it has expired
        return 0.0
