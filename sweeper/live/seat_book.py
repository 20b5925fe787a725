"""Remembers each session's seat and process. A CLI's status file is gone once it exits, and an agent's id must last."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from sweeper.core.documents import write_text
from sweeper.core.errors import StateError
from sweeper.live.succession import Run
from sweeper.store.state import State
from sweeper.store.sweeps import last_sweep

_FILE = "seats.json"


@dataclass(frozen=True)
class Entry:
    seat: str | None = None
    given: bool = False
    run: Run | None = None
    claimant: str | None = None  # among whose sessions it took that seat
    ran_here: str | None = None  # the last of its processes that was seen running on this machine


@dataclass(frozen=True)
class SeatBook:
    entries: Mapping[str, Entry]  # by session
    path: Path | None = None  # None if it is not to be written
    one_seat_until: datetime | None = None  # sweeps that kept no book took each directory for one agent

    @property
    def ran_here(self) -> set[str]:
        return {entry.ran_here for entry in self.entries.values() if entry.ran_here}

    def save(self, entries: Mapping[str, Entry]) -> None:
        if self.path and (entries != self.entries or not self.path.exists()):
            write_text(self.path, msgspec.json.encode(entries).decode())


def open_seat_book(state: State, *, writes: bool) -> SeatBook:
    path = state.folder / _FILE
    try:
        entries, swept = msgspec.json.decode(path.read_bytes(), type=dict[str, Entry]), None
    except FileNotFoundError:
        entries, swept = {}, last_sweep(state)
    except msgspec.DecodeError as error:
        raise StateError(f"{path}: is damaged ({error}); restore it from a backup, or delete it") from None
    return SeatBook(entries, path if writes else None, swept[0] if swept else None)
