"""Reads Claude Code's status files, `sessions/PID.json`.

One outlives a kill with its last status, so its pid is checked.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from sweeper.core.clis import Cli
from sweeper.live.clis import cli_of
from sweeper.live.presence import Activity, Presence
from sweeper.live.processes import ANY_MAC, Missing, Process, ProcessTable

_LARGEST_FILE = 1 << 20
_START_UP = timedelta(minutes=2)  # between the start of the process and the time that it notes
_CLOCK_ERROR = timedelta(seconds=2)
# `shell` is idle, with a Monitor or a command running in the background.
_STATES = {"busy": Activity.WORKING, "idle": Activity.IDLE, "shell": Activity.IDLE, "waiting": Activity.WAITING}


class _Status(msgspec.Struct, rename="camel", frozen=True):
    pid: int
    session_id: str
    cwd: str | None = None
    started_at: float = 0  # Unix milliseconds, as are the other times
    proc_start: str | int | None = None
    pid_domain: str | None = None
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: float = 0
    updated_at: float = 0
    session_since: float = 0  # given after a /clear
    tmux: str | None = None


@dataclass(frozen=True)
class Registration:
    """What a process says of itself, whether it still runs or not."""

    session_id: str
    working_dir: str | None
    pid: int
    began: datetime
    updated_at: datetime
    cleared_at: datetime | None
    tmux: str  # as `session:@window.%pane`, or empty
    process: Process | None  # if it is seen to run
    key: str  # the same for no other process


@dataclass(frozen=True)
class StatusFiles:
    seen: list[Presence]
    unseen: set[str]  # sessions that may be running in a process that cannot be seen from here
    foreign: set[str]  # those of them that may have run on another host, or in another container


def read_status_files(home: Path, processes: ProcessTable, ran_here: Collection[str] = ()) -> StatusFiles:
    """Reads a home's status files. `ran_here` are the keys of the processes that earlier sweeps saw running."""
    found, domain, torn = StatusFiles([], set(), set()), processes.domain(), False
    for path in sorted((home / "sessions").glob("[0-9]*.json")):
        if not (status := _read(path)):
            torn |= path.stem.isdecimal() and processes.find(int(path.stem)) is not Missing.GONE
        elif domain and _may_be_foreign(status, domain, processes, ran_here):
            found.foreign.add(status.session_id)
            found.unseen.add(status.session_id)
        elif presence := _presence_of(path, status, processes, local=bool(domain and status.pid_domain)):
            found.seen.append(presence)
        else:
            found.unseen.add(status.session_id)
    # A session that was resumed has a file for each process, and one that cannot be read may be any session's.
    in_use = found.unseen | {presence.session_id for presence in found.seen if presence.state is not Activity.DEAD}
    found.seen[:] = [p for p in found.seen if p.state is not Activity.DEAD or not (torn or p.session_id in in_use)]
    return found


def registrations(home: Path, processes: ProcessTable) -> Iterator[Registration]:
    domain = processes.domain()
    for status in filter(None, map(_read, sorted((home / "sessions").glob("[0-9]*.json")))):
        if not (began := _time(status.started_at)):
            continue
        found = processes.find(status.pid) if not domain or status.pid_domain in (None, domain) else None
        yield Registration(
            session_id=status.session_id,
            working_dir=status.cwd,
            pid=status.pid,
            began=began,
            updated_at=_time(max(status.status_updated_at, status.updated_at)) or began,
            cleared_at=_time(status.session_since),
            tmux=status.tmux or "",
            process=found if isinstance(found, Process) and _wrote(found, status) else None,
            key=_key(status),
        )


def status_of(home: Path, process: Process) -> Activity | None:
    """Returns what a running Claude Code says that it is doing."""
    status = _read(home / "sessions" / f"{process.pid}.json")
    return _STATES.get(status.status or "") if status and _wrote(process, status) else None


def _read(path: Path) -> _Status | None:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            return None
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Status)
    except (OSError, ValueError, msgspec.MsgspecError):
        return None


def _key(status: _Status) -> str:
    began = _time(status.started_at)
    return f"{status.pid}@{began.timestamp() if began else ''}"


def _may_be_foreign(status: _Status, domain: str, processes: ProcessTable, ran_here: Collection[str]) -> bool:
    """Macs may share a synced home. There, only a process that has been seen is known to be this machine's."""
    if status.pid_domain == domain == ANY_MAC and _key(status) not in ran_here:
        process = processes.find(status.pid)
        return not (isinstance(process, Process) and _wrote(process, status))
    return status.pid_domain not in (None, domain)


def _presence_of(path: Path, status: _Status, processes: ProcessTable, *, local: bool) -> Presence | None:
    process, name = processes.find(status.pid), f"Claude Code (pid {status.pid})"
    since, started = _time(status.status_updated_at), None
    if isinstance(process, Process) and _wrote(process, status):
        (state, detail), started = _activity(process, status), _time(status.started_at)
    elif local and (process is Missing.GONE or (isinstance(process, Process) and _is_another(process, status))):
        state, detail = Activity.DEAD, f"is gone, and its last status was {status.status or 'not given'}"
        since = _time(max(status.status_updated_at, status.updated_at))
    else:
        return None
    return Presence(
        status.session_id,
        state,
        detail=f"{name} {detail}",
        path=str(path),
        locator="status",
        since=since,
        started_at=started,
    )


def _activity(process: Process, status: _Status) -> tuple[Activity, str]:
    state = _STATES.get(status.status or "", Activity.ALIVE)
    if process.stopped:
        return Activity.ALIVE, "is suspended"
    if state is Activity.WAITING:
        return state, f"shows a dialog ({status.waiting_for})" if status.waiting_for else "shows a dialog"
    return state, f"is {state}"


def _wrote(process: Process, status: _Status) -> bool:
    if process.start_ticks is not None and str(status.proc_start).isdecimal():
        # The ticks begin again at each boot, and a fleet that starts with the machine can get the same pid too.
        return str(process.start_ticks) == str(status.proc_start) and _began_by(process, status, _START_UP)
    return cli_of(process) is Cli.CLAUDE_CODE and _began_by(process, status, _CLOCK_ERROR)


def _began_by(process: Process, status: _Status, slack: timedelta) -> bool:
    noted = _time(status.started_at)
    return bool(noted and noted - _START_UP <= process.started <= noted + slack)


def _is_another(process: Process, status: _Status) -> bool:
    """Tells whether the pid now belongs to another process.

    Only the ticks prove that a pid was used again: start times move when the clock is set.
    """
    return str(status.proc_start).isdecimal() and str(process.start_ticks) not in ("None", str(status.proc_start))


def _time(milliseconds: float) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if 0 < milliseconds < 1e14 else None
