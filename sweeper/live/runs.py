"""Sees which process has each session, and in which tmux pane."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.live.claude_code import registrations
from sweeper.live.clis import cli_of, is_server, launcher, working_dir
from sweeper.live.codex import find_writers
from sweeper.live.processes import Process, ProcessTable
from sweeper.live.succession import Run, Stay

_START_UP = timedelta(minutes=1)  # within which a Codex makes its first thread
_TOGETHER = timedelta(seconds=10)  # two that start as close as this may make their threads in either order


@dataclass(frozen=True)
class Sighting:
    session_id: str
    working_dir: str | None
    run: Run | None
    pid: int | None = None  # of its terminal program, while that runs
    in_use: bool = False  # a live process has it open
    open_panes: Mapping[str, datetime] = field(default_factory=dict)


@dataclass(frozen=True)
class Thread:
    """What is already known of a Codex thread."""

    working_dir: str | None
    version: str | None
    first_at: datetime
    last_at: datetime
    run: Run | None


class CliFinder:
    """Finds the running CLIs and their sessions, for one evaluation."""

    def __init__(self, processes: ProcessTable, now: datetime) -> None:
        self._processes, self._now, self._everything = processes, now, processes.everything()
        programs = (process for process in self._everything if cli_of(process) and not is_server(process))
        self.clis = [process for process in programs if launcher(process, processes).pid == process.pid]
        self.released: set[str] = set()  # the threads looked at so far that no Codex has open

    def claude_code(self, home: Path) -> Iterator[Sighting]:
        for seen in registrations(home, self._processes):
            tmux_session, _, place = seen.tmux.rpartition(":")
            outer = seen.process and launcher(seen.process, self._processes)
            pane = place.rpartition(".")[2] or (self._pane(outer) if outer else None)  # older versions do not say
            until = self._now if outer else seen.updated_at
            run = Run(
                process=seen.key,
                began=seen.began,
                until=until,
                cleared_at=seen.cleared_at,
                pane=pane,
                tmux_session=tmux_session or None,
            )
            yield self._sighting(seen.session_id, seen.working_dir, run, outer)

    def codex(self, home: Path, threads: Mapping[str, Thread]) -> Iterator[Sighting]:
        writers = find_writers(home, self._processes, self._everything)
        self.released.update(name for name, thread in threads.items() if writers.is_released(name, thread.version))
        terminals = {_key(process) for process in self.clis}  # one outlives a kill of the shared server
        shown = {name for name, thread in threads.items() if thread.run and thread.run.process in terminals}
        names = shown | (writers.holders.keys() & threads.keys())
        latest: dict[int, Thread] = {}  # by terminal
        for created, name in sorted((_created(name, threads[name]), name) for name in names):
            thread, holder = threads[name], writers.holders.get(name)
            terminal = self._terminal(thread, created, latest)
            if holder and not is_server(holder):
                terminal = launcher(holder, self._processes)
            if not terminal:
                yield Sighting(name, thread.working_dir, None, in_use=True)
                continue
            cleared_at = created if created > terminal.started + _START_UP else None
            run = Run(_key(terminal), terminal.started, self._now, cleared_at, self._pane(terminal))
            latest[terminal.pid] = thread
            yield self._sighting(name, thread.working_dir, run, terminal)

    def stranger(self, process: Process) -> Stay:
        """Stands for the session of a CLI that does not say which it has."""
        run = Run(_key(process), process.started, self._now, pane=self._pane(process))
        return Stay(
            run.process, run.began, run.began, False, run=run, running=True, open_panes=self._open_panes(process)
        )

    def _terminal(self, thread: Thread, created: datetime, latest: Mapping[int, Thread]) -> Process | None:
        """Finds the terminal CLI of a thread.

        The shared server does not say whose thread it runs, so that is told from when each of them began.
        """
        folder = thread.working_dir and Path(os.path.realpath(thread.working_dir))
        there = [p for p in self.clis if cli_of(p) is Cli.CODEX and working_dir(p) == folder]
        if thread.run:
            return next((process for process in there if _key(process) == thread.run.process), None)
        older = sorted((p for p in there if p.started <= created), key=lambda process: process.started)
        if fresh := [p for p in older if p.pid not in latest and created - p.started < _START_UP]:
            return fresh[-1] if len(fresh) == 1 or fresh[-1].started - fresh[-2].started > _TOGETHER else None
        if len(older) != 1:
            return None
        before = latest.get(older[0].pid)  # the thread that it left by /clear
        return older[0] if not before or before.last_at <= created else None

    def _sighting(self, session_id: str, folder: str | None, run: Run, process: Process | None) -> Sighting:
        if not process:
            return Sighting(session_id, folder, run)
        return Sighting(
            session_id,
            working_dir=folder,
            run=run,
            pid=process.pid,
            in_use=True,
            open_panes=self._open_panes(process) if run.pane else {},
        )

    def _pane(self, process: Process) -> str | None:
        if pane := self._processes.variable(process.pid, "TMUX_PANE"):
            return pane
        return "" if self._processes.variable(process.pid, "PATH") else None  # None if no variable can be seen

    def _open_panes(self, process: Process) -> dict[str, datetime]:
        server = (self._processes.variable(process.pid, "TMUX") or "").split(",")[-2:-1]  # SOCKET,PID,SESSION
        roots: Sequence[Process] = [other for other in self._everything if [str(other.parent)] == server]
        return {pane: root.started for root in roots if (pane := self._pane(root))}


def _key(process: Process) -> str:
    return f"{process.pid}@{process.start_ticks or process.started.timestamp()}"


def _created(name: str, thread: Thread) -> datetime:
    """Returns when a thread was made.

    A thread has no row until its first prompt, but its id holds the time at which it was made.
    """
    try:
        identity = uuid.UUID(name)
        made = datetime.fromtimestamp((identity.int >> 80) / 1000, UTC)
    except (ValueError, OverflowError):
        return thread.first_at
    return min(made, thread.first_at) if identity.version == 7 else thread.first_at
