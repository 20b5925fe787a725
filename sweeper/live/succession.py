"""Decides which sessions of one directory are one agent. It looks at nothing itself.

A seat is one agent's place in a directory. A session takes over a seat only if it began after everyone in that seat had
gone, or if it is a fork or a `/clear` of one of them. Otherwise it gets a seat of its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sweeper.live.watched import CLOCK_ERROR

FIRST = ""  # the seat of a directory's own agent; any other is named by the session that opened it
_RESERVED = timedelta(days=1)  # for so long, a seat with unfinished work waits for a CLI in the same place


@dataclass(frozen=True)
class Run:
    """The process in which a session was seen."""

    process: str  # the same for no other process
    began: datetime
    until: datetime  # the last time that it is known to have had the session
    cleared_at: datetime | None = None  # when it took up this session, if it had another before
    pane: str | None = None  # its id; empty outside tmux, and None if that is not known
    tmux_session: str | None = None


@dataclass(frozen=True)
class Stay:
    """A session's time in a directory."""

    session_id: str
    first_at: datetime  # its first row, as `last_at` is its last; with no transcript, both are its process's start
    last_at: datetime
    prompted: bool = True
    outcome: str | None = None  # of its last turn
    continues: str | None = None
    given: bool = False  # the fleet names it, or has prompted it
    run: Run | None = None
    running: bool = False
    open_panes: Mapping[str, datetime] = field(default_factory=dict)  # of its tmux server, and since when

    @property
    def began(self) -> datetime:
        return min(self.first_at, self.run.began) if self.run else self.first_at

    @property
    def until(self) -> datetime:
        return max(self.last_at, self.run.until) if self.run else self.last_at

    @property
    def unfinished(self) -> bool:
        return self.outcome in ("open", "died", "failed")


def take_seats(stays: Sequence[Stay], taken: Mapping[str, str]) -> dict[str, str]:
    """Assigns the seat of each session. Those in `taken` keep theirs, and one with no prompt yet displaces nobody."""
    seats: dict[str, list[Stay]] = {FIRST: []}
    waiting: list[Stay] = []
    for stay in stays:
        seat = FIRST if stay.given else taken.get(stay.session_id)
        (waiting if seat is None else seats.setdefault(seat, [])).append(stay)
    for stay in sorted(waiting, key=lambda stay: (not stay.prompted, stay.first_at, stay.session_id)):
        seats.setdefault(_choose(stay, seats), []).append(stay)
    return {stay.session_id: seat for seat, sitters in seats.items() for stay in sitters}


def can_replace(stay: Stay, sitters: Sequence[Stay]) -> bool:
    if any(side_by_side(stay, other) for other in sitters):
        return False
    last = _last_before(stay, sitters)
    return not (last and _is_owed(last, stay) and _is_elsewhere(stay, last))


def is_unrivalled(stranger: Stay, own: Sequence[Stay], neighbours: Sequence[Stay]) -> bool:
    """Tells whether a CLI that does not say which session it has can only be this agent's."""
    last = max(own, key=lambda stay: stay.until, default=stranger)
    if last is not stranger and _same_pane(stranger, last):
        return True
    return all(other.running or other.until < min(stranger.began, last.began) for other in neighbours)


def intrudes(stay: Stay, sitters: Iterable[Stay]) -> bool:
    """Tells whether it has turned out to run beside the session whose work is at stake. It keeps its seat even so."""
    others = (other for other in sitters if other.session_id != stay.session_id and (other.given or other.unfinished))
    return not stay.given and any(side_by_side(stay, other) and other.until > _latest_start(stay) for other in others)


def side_by_side(one: Stay, other: Stay) -> bool:
    if _same_process(one, other):
        return False
    for fork, parent in ((one, other), (other, one)):
        if fork.continues == parent.session_id:  # its rows are partly the parent's, so only processes tell
            return bool(fork.run and parent.run and _outlasts(parent, fork.run.began))
    first, second = _began_for(one, other), _began_for(other, one)
    return _outlasts(one, second) if first <= second else _outlasts(other, first)


def _choose(stay: Stay, seats: Mapping[str, Sequence[Stay]]) -> str:
    for seat, sitters in seats.items():
        for other in sitters:
            if _same_process(stay, other) or (stay.continues == other.session_id and not side_by_side(stay, other)):
                return seat

    def preference(seat: str) -> tuple[bool, bool, bool, datetime]:
        last = lasts[seat]
        if not last:
            return False, False, seat == FIRST, stay.began
        left_last = all(last.until >= other.until for other in lasts.values() if other)
        owed = any(other and _is_owed(other, stay) for other in lasts.values())
        return _same_pane(stay, last), left_last and owed, seat == FIRST, last.until

    lasts = {seat: _last_before(stay, sitters) for seat, sitters in seats.items() if can_replace(stay, sitters)}
    return max(lasts, key=preference, default=stay.session_id)


def _same_process(one: Stay, other: Stay) -> bool:
    return bool(one.run and other.run and one.run.process == other.run.process)


def _same_pane(one: Stay, other: Stay) -> bool:
    return bool(one.run and other.run and one.run.pane and one.run.pane == other.run.pane)


def _outlasts(stay: Stay, moment: datetime) -> bool:
    return stay.running or stay.until > moment + CLOCK_ERROR


def _began_for(stay: Stay, other: Stay) -> datetime:
    """Returns when a session began, as against another.

    A session that ended in no known process may be the one that this process had before a `/clear`.
    """
    cleared_at = stay.run and stay.run.cleared_at
    return cleared_at if cleared_at and not other.run and other.outcome != "open" else stay.began


def _latest_start(stay: Stay) -> datetime:
    return stay.run.began if stay.run else stay.first_at


def _last_before(stay: Stay, sitters: Iterable[Stay]) -> Stay | None:
    earlier = (other for other in sitters if other.prompted and other.first_at <= stay.until)
    return max(earlier, key=lambda other: other.until, default=None)


def _is_owed(last: Stay, stay: Stay) -> bool:
    return last.unfinished and stay.began - last.until < _RESERVED


def _is_elsewhere(stay: Stay, last: Stay) -> bool:
    """Tells whether a session runs in another place than the last.

    Nothing records when a process died, so a start after its last sign of life counts only in its own place.
    """
    new, old = stay.run, last.run
    if not (new and old and old.pane) or new.pane is None:
        return False
    if not new.pane or (new.tmux_session and old.tmux_session and new.tmux_session != old.tmux_session):
        return True
    opened_at = stay.open_panes.get(old.pane)
    return new.pane != old.pane and bool(opened_at and opened_at <= old.began + CLOCK_ERROR)
