"""The CLIs whose transcripts and processes sweeper knows."""

from enum import StrEnum


class Cli(StrEnum):
    """A CLI that runs agents. The values are the kinds of their transcripts' sources."""

    CLAUDE_CODE = "claude-code"
    CODEX = "codex"

    @property
    def label(self) -> str:
        return "Codex" if self is Cli.CODEX else "Claude Code"


def cli_named(kind: str | None) -> Cli | None:
    return next((cli for cli in Cli if cli == kind), None)
