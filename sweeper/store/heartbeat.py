"""A small file that says whose state this is, and when it was last swept. Another host needs nothing else of it."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from sweeper.core.documents import write_text
from sweeper.core.errors import StateError, first_line
from sweeper.core.machine import machine_name

HEARTBEAT = "last-sweep.json"


@dataclass(frozen=True)
class Heartbeat:
    host: str
    ended_at: Annotated[datetime, msgspec.Meta(tz=True)]
    exit_status: int
    written_in: str  # the machine and the folder, by which a mounted or copied state is told from a local one


def write_heartbeat(folder: Path, host: str, ended_at: datetime, exit_status: int) -> None:
    beat = Heartbeat(host, ended_at, exit_status, _place(folder))
    write_text(folder / HEARTBEAT, msgspec.json.encode(beat).decode() + "\n")


def read_heartbeat(folder: Path) -> Heartbeat | None:
    """Reads a state's heartbeat, or returns None if no sweep has finished there."""
    path = folder / HEARTBEAT
    try:
        return msgspec.json.decode(path.read_bytes(), type=Heartbeat)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StateError(f"{path}: cannot be read ({first_line(error)}); check its permissions") from None
    except msgspec.DecodeError as error:
        raise StateError(f"{path}: is damaged ({first_line(error)}); the next sweep there writes it anew") from None


def written_here(folder: Path) -> bool:
    """Tells whether sweeps of this state run on this machine and at this path.

    So it is taken until one has finished.
    """
    try:
        beat = read_heartbeat(folder)
    except StateError:
        return False
    return beat is None or beat.written_in == _place(folder)


def _place(folder: Path) -> str:
    return f"{machine_name()}:{os.fsencode(folder.resolve()).decode(errors='replace')}"
