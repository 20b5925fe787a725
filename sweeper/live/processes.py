"""The process table, behind a protocol so that whoever reads it can be given another."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Protocol

import psutil


@dataclass(frozen=True)
class Process:
    pid: int
    started: datetime  # good to about a second, and moved by a change of the system clock
    command: tuple[str, ...] = ()  # empty if the system does not show it
    parent: int | None = None
    name: str = ""
    start_ticks: int | None = None  # Linux: clock ticks from boot to its start, which no change of the clock moves
    stopped: bool = False  # suspended, as by Ctrl-Z


class Missing(Enum):
    GONE = "gone"  # no such process here; one in another container or on another host looks the same
    UNKNOWN = "unknown"  # there may be one, but it cannot be seen


class ProcessTable(Protocol):
    def find(self, pid: int) -> Process | Missing:
        """The process that has this pid now. Pids are reused: compare its start with what you know."""

    def descendants(self, pid: int) -> Sequence[Process]:
        """Its children, theirs, and so on, as far as they can be seen."""


class SystemProcesses:
    """This machine's processes, read afresh at each call."""

    def find(self, pid: int) -> Process | Missing:
        if pid <= 0:
            return Missing.UNKNOWN
        try:
            return _describe(psutil.Process(pid))
        except psutil.ZombieProcess:
            return Missing.GONE
        except psutil.NoSuchProcess:
            return _absent_or_hidden(pid)
        except (psutil.Error, OSError, OverflowError):
            return Missing.UNKNOWN

    def descendants(self, pid: int) -> Sequence[Process]:
        try:
            found = [self.find(child.pid) for child in psutil.Process(pid).children(recursive=True)]
        except (psutil.Error, OSError, OverflowError, ValueError):
            return []
        return [process for process in found if isinstance(process, Process)]


def _describe(process: psutil.Process) -> Process | Missing:
    with process.oneshot():
        status = process.status()
        if status in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return Missing.GONE
        try:
            command = tuple(process.cmdline())
        except psutil.AccessDenied:
            command = ()
        return Process(
            pid=process.pid,
            started=datetime.fromtimestamp(process.create_time(), UTC),
            command=command,
            parent=process.ppid() or None,
            name=process.name(),
            start_ticks=_start_ticks(process.pid),
            stopped=status == psutil.STATUS_STOPPED,
        )


def _start_ticks(pid: int) -> int | None:
    try:  # the 22nd field; the second is the name, which may hold spaces and brackets
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    except (OSError, IndexError, ValueError):
        return None


def _absent_or_hidden(pid: int) -> Missing:
    """/proc may be mounted to hide other users' processes. Signal 0 sends nothing, and still tells the two apart."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return Missing.GONE
    except (OSError, OverflowError):
        pass
    return Missing.UNKNOWN
