"""Finds what still runs a turn that has no end: the CLI that began it, or a tool that it started.

A CLI outlives a kill of the daemon that started it, and a tool outlives a kill of its CLI. Meanwhile the fleet logs a
restart, and may resume the same session in a second process, which writes that the turn is over.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import PurePath

from sweeper.core.times import show_time
from sweeper.live.presence import Activity, Presence
from sweeper.live.processes import Process, ProcessTable

_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_ROUNDING = timedelta(milliseconds=100)  # of a process's start
_LAUNCH = timedelta(seconds=2)  # from the row of a call to the start of its tool


@dataclass(frozen=True)
class Unended:
    """A turn that its transcript leaves open, or says to have died."""

    session_id: str
    turn_id: str
    outcome: str
    started_at: datetime
    last_at: datetime
    ran_tools: bool
    next_at: datetime | None = None  # when the session's next turn began
    earlier_death_at: datetime | None = None  # when the last turn before it that died began


@dataclass(frozen=True)
class Survivor:
    detail: str
    path: str
    locator: str
    at_work: bool  # else it is only known to be alive


def surviving_cli(turn: Unended, clis: Sequence[Presence]) -> Survivor | None:
    """Finds the CLI that still runs a turn. `clis` are the processes that have the turn's session open."""
    starts = [cli.started_at for cli in clis if cli.started_at]
    taken_over = turn.next_at is not None and (
        turn.outcome == "died"
        or turn.last_at > turn.next_at
        or any(turn.started_at < start <= turn.next_at for start in starts)
    )
    if turn.next_at and not taken_over:  # the same process went on to the next turn
        return None
    for cli in clis:
        if not cli.started_at or cli.started_at > turn.started_at or cli.state is Activity.IDLE:
            continue
        if not turn.earlier_death_at or turn.earlier_death_at < cli.started_at:  # else it is still in that one
            return Survivor(f"{cli.detail}, and it began this turn", cli.path, cli.locator, at_work=False)
    return None


class Tools:
    """The processes that sessions have started, read once for one evaluation."""

    def __init__(self, processes: ProcessTable, everything: Callable[[], Sequence[Process]]) -> None:
        self._processes, self._everything = processes, everything
        self._sessions_of = cache(self._read_sessions)

    def surviving(self, turn: Unended) -> Survivor | None:
        if not turn.ran_tools:
            return None
        until = turn.next_at and max(turn.next_at, turn.last_at + _LAUNCH)
        for process in self._everything():
            in_turn = turn.started_at - _ROUNDING <= process.started and not (until and process.started >= until)
            if not in_turn or not self._is_tool(process.pid, turn.session_id):
                continue
            # A server that an earlier turn left running may start workers at any time.
            if not process.parent or not self._is_tool(process.parent, turn.session_id):
                detail = f"{process.name}, which this turn started at {show_time(process.started)}, is still running"
                return Survivor(detail, "processes", f"pid {process.pid}", at_work=True)
        return None

    def _is_tool(self, pid: int, session_id: str) -> bool:
        return session_id in self._sessions_of(pid)

    def _read_sessions(self, pid: int) -> set[str]:
        if named := {value for name in _SESSION_VARIABLES if (value := self._processes.variable(pid, name))}:
            return named
        # Older versions of Claude Code name no session, but send a tool's output to SESSION/tasks/ID.output.
        if not self._processes.variable(pid, "CLAUDECODE"):
            return set()
        paths = map(PurePath, self._processes.open_files(pid) or ())
        return {path.parent.parent.name for path in paths if path.match("tasks/*.output")}
