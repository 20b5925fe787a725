"""Names and writes the reports' files, and reads the stamp by which a page is known to be current."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from sweeper.core.documents import replace_file

INDEX = "index.html"
_STAMP = re.compile(rb'<meta name="sweeper-stamp" content="([0-9a-f]*) (-?\d{1,11})">')


@dataclass(frozen=True)
class Stamp:
    digest: str  # of what the page shows, leaving out the time
    now: datetime

    def __str__(self) -> str:
        return f"{self.digest} {int(self.now.timestamp())}"


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(msgspec.to_builtins(parts)).encode()).hexdigest()[:20]


def read_stamp(path: Path) -> Stamp | None:
    """Reads a page's stamp. None for a file that is missing, or that sweeper did not write."""
    try:
        with path.open("rb") as file:
            found = _STAMP.search(file.read(256))
    except OSError:
        return None
    return Stamp(found[1].decode(), datetime.fromtimestamp(int(found[2]), UTC)) if found else None


def page_name(incident_id: str, prefix: str = "", suffix: str = ".html") -> str:
    """Names an incident's page. It is safe as a file's name and as a link, whatever it is given."""
    name = f"{prefix}-{incident_id}" if prefix else incident_id
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:100]
    return f"{plain}{suffix}" if plain == name else f"{plain}-{digest_of(name)[:6]}{suffix}"


def write_file(path: Path, text: str) -> Path:
    """Writes a file for its owner's eyes only. A reader sees the old file or the new, never half."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(path, text.encode())
    return path
