"""Reads an address or a key from wherever the config keeps it. No message here ever holds one."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from sweeper.config.alerts import is_address
from sweeper.core.documents import read_text
from sweeper.core.errors import UsageError

_FILE_NAME = re.compile(r"[^:]*\.[a-z]{2,7}")  # no address or key has this shape


def read_secret_file(setting: str, file: Path) -> str:
    """Reads a secret from its file.

    People paste the secret itself in place of its file, so a name that leads nowhere and may be one is left out.
    """
    if not os.path.lexists(file) and not _FILE_NAME.fullmatch(str(file)):
        raise UsageError(f"the file that {setting} names cannot be found; put the secret in a file, and give its path")
    return read_text(file)


def read_secret(key: str, variable: str | None, file: Path | None, environment: Mapping[str, str]) -> str:
    """Reads a secret from `<key>_env` or `<key>_file`. It is empty if neither is set."""
    if file and not (value := read_secret_file(f"{key}_file", file).strip()):
        raise UsageError(f"{file}: is empty; put the {key} in it")
    if file:
        return value
    if variable and not environment.get(variable, "").strip():
        # The name is left out: people paste the secret itself there by mistake.
        raise UsageError(f"the variable that {key}_env names is not set; set it, or use {key}_file, which cron needs")
    return environment[variable].strip() if variable else ""


def read_address(key: str, variable: str | None, file: Path | None, environment: Mapping[str, str]) -> str:
    url = read_secret(key, variable, file, environment)
    if url and not is_address(url):
        where = file or f"the variable that {key}_env names"
        raise UsageError(f"{where} does not hold an address; it should begin with https://")
    return url
