"""Reads and answers the start-up hook of Claude Code and Codex. Both give it the same JSON, and take the same back."""

import json
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 10.0  # seconds to wait for a sweep, which may itself be waiting for this session to start


@dataclass(frozen=True)
class SessionStart:
    session_id: str
    folder: Path | None
    mid_turn: bool  # the hook also runs after a compaction, when nothing has been lost


def read_start(given: str) -> SessionStart:
    """Parses the hook's input. A caller that says nothing of the session is served too."""
    try:
        fields = {
            key: value
            for key, value in dict(json.loads(given.removeprefix("\ufeff"))).items()
            if isinstance(value, str)
        }
    except (ValueError, TypeError):
        fields = {}
    folder = Path(fields["cwd"]) if fields.get("cwd") else None
    return SessionStart(fields.get("session_id", ""), folder, fields.get("source") == "compact")


def context_json(text: str) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
