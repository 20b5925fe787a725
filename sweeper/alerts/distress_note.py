"""What the channels have been told of sweeps that fail. It is kept outside the state, which may be why they fail."""

import fcntl
import hashlib
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec

from sweeper.alerts.life_cycle import Told
from sweeper.alerts.messages import Message
from sweeper.incidents import Incident

_IN_MEMORY = Path("/dev/shm")  # it has room when the disk is full, and can be written when that has gone read-only


@dataclass
class Line:
    """One channel's part."""

    told: Told | None = None
    waiting: list[Message] = field(default_factory=list)
    retry_at: datetime | None = None
    memory: dict[str, str] = field(default_factory=dict)


@dataclass
class Note:
    incident: Incident | None = None
    lines: dict[str, Line] = field(default_factory=dict)
    failing_since: datetime | None = None  # with no sweep that worked in between


def note_path(state: Path) -> Path:
    folder = _IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else "/tmp"  # not TMPDIR, which differs under cron
    return Path(folder, f"sweeper-{os.getuid()}-{hashlib.sha256(os.fsencode(state.absolute())).hexdigest()[:16]}")


class NoteFile:
    def __init__(self, folder: Path) -> None:
        self._path, self._saving = folder / "distress.json", threading.Lock()

    def load(self) -> Note:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Note)
        except (FileNotFoundError, msgspec.DecodeError):
            return Note()

    def save(self, note: Note) -> None:
        draft = self._path.with_suffix(".part")
        with self._saving:
            draft.write_bytes(msgspec.json.encode(note))
            draft.replace(self._path)


@contextmanager
def open_note(folder: Path) -> Iterator[NoteFile]:
    """Raises OSError if another sweep has it, or if the folder is not this user's alone: anyone can make one there."""
    folder.mkdir(mode=0o700, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        found = os.fstat(handle)
        if found.st_uid != os.getuid() or found.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise PermissionError(f"{folder} is not private")
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield NoteFile(folder)
    finally:
        os.close(handle)
