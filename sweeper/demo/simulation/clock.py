"""Simulated time, and ids that are the same on every run."""

import os
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

# Each write takes this long, so that no two share a timestamp.
_TICK = timedelta(milliseconds=2)


class Clock:
    def __init__(self, start: datetime) -> None:
        self.now = start.astimezone(UTC)

    def __call__(self) -> datetime:
        return self.now

    def move_to(self, moment: datetime) -> None:
        """Moves the clock on. It never goes back: the files are written in order."""
        self.now = max(self.now, moment.astimezone(UTC))

    def tick(self) -> datetime:
        self.now += _TICK
        return self.now

    def epoch(self) -> float:
        return self.tick().timestamp()

    def touch(self, path: Path) -> None:
        """Sets a file's mtime. A live sweep may go by a file's mtime, so that too is simulated time."""
        os.utime(path, (self.now.timestamp(),) * 2)


class Ids:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def hex(self, digits: int) -> str:
        return f"{self._random.getrandbits(4 * digits):0{digits}x}"

    def letters(self, count: int) -> str:
        return "".join(self._random.choices("abcdefghijkmnpqrstuvwxyz23456789", k=count))

    def port(self) -> int:
        return self._random.randrange(40000, 60000)


def iso(moment: datetime) -> str:
    """Formats a time in the form that both CLIs write."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
