"""Decides what the sight of a CLI means for its open turn, and for whether its agent can take work."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from sweeper.live.presence import Activity, Presence
from sweeper.live.watched import Session

HEAD_START = timedelta(minutes=2)  # in which a fleet that has restarted a CLI may hand it the work again by itself
_LAG = timedelta(seconds=5)  # between a status file and the transcript


class OpenTurn(StrEnum):
    DIED = "died"
    STOPPED = "stopped"
    WORKING = "working"
    WAITING = "waiting"


def open_turn_of(session: Session, presence: Presence, now: datetime) -> OpenTurn | None:
    """Returns the state of a session's open turn. None if it has none, or if nothing follows about it."""
    if session.outcome != "open":
        return None
    since, started = presence.since, presence.started_at
    if presence.state is Activity.DEAD:
        # A process that died before the turn began did not run it. The one that did has left no trace here.
        ended = OpenTurn.DIED if since and session.started_at <= since + _LAG else None
    elif started and session.ended_before(started):
        # Resumed by a new process. If that was before the transcript was read, what has been added since is its own.
        return OpenTurn.DIED if started < now - _LAG or not session.has_moved_on() else None
    elif presence.state is Activity.IDLE:
        # Esc before any output writes nothing, and leaves the same process idle.
        ended = OpenTurn.STOPPED if started and since and session.last_at < since < now - _LAG else None
    else:
        return {Activity.WORKING: OpenTurn.WORKING, Activity.WAITING: OpenTurn.WAITING}.get(presence.state)
    return ended if ended and not session.has_moved_on() else None


def is_ready(seen: Sequence[Presence], now: datetime) -> bool:
    """Tells whether the agent is alive and idle. Whether a limit is in force is for the model to say."""
    alive = [presence for presence in seen if presence.state is not Activity.DEAD]
    if not alive or any(presence.state is not Activity.IDLE for presence in alive):
        return False
    return not any(presence.started_at and now - presence.started_at < HEAD_START for presence in alive)
