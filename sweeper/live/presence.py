"""What is seen of one CLI at this moment. What cannot be seen has no row."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Activity(StrEnum):
    DEAD = "dead"
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"  # on a person, at a dialog
    ALIVE = "alive"  # and no more is known


@dataclass(frozen=True)
class Presence:
    session_id: str | None  # None for a pane, which does not say which session it shows
    state: Activity
    detail: str  # a phrase for a person, such as "Claude Code (pid 41) is gone"
    path: str  # where that was seen
    locator: str
    since: datetime | None = None  # when the state began; of a dead CLI, the last time that it is known to have run
    started_at: datetime | None = None  # of the live process
