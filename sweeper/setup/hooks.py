"""The start-up hook of Claude Code and Codex. sweeper shows it and looks for it, and never writes in a CLI's home."""

import json
import re
import shlex
import sys
from pathlib import Path

from sweeper.core.clis import Cli

_FILES = {Cli.CLAUDE_CODE: "settings.json", Cli.CODEX: "hooks.json"}
_COMMAND = re.compile(r"\bowed\b.*--hook\b")
_TIMEOUT = 60  # seconds


def hook_file(cli: Cli, home: Path) -> Path:
    return home / _FILES[cli]


def hook_json(config_file: Path) -> str:
    """Writes the hook's JSON. It names Python by its full path, since a CLI's PATH may lack sweeper."""
    command = shlex.join([sys.executable, "-P", "-m", "sweeper", "owed", "--hook", "--config", str(config_file)])
    hook = {"type": "command", "command": command, "timeout": _TIMEOUT}
    return json.dumps({"hooks": {"SessionStart": [{"matcher": "startup|resume|clear", "hooks": [hook]}]}})


def has_hook(cli: Cli, home: Path) -> bool:
    try:
        entries = json.loads(hook_file(cli, home).read_text(encoding="utf-8-sig"))["hooks"]["SessionStart"]
        return any(_COMMAND.search(hook.get("command", "")) for entry in entries for hook in entry["hooks"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
