"""The process table, behind a protocol so that whoever reads it can be given another."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Protocol

import psutil

ANY_MAC = "darwin"  # the domain of every Mac: it has no pid namespaces, and Claude Code names no machine there
_GROUP, _TERMINAL_GROUP, _START_TICKS = 2, 5, 19  # in /proc/PID/stat, counted from the field after the name


@dataclass(frozen=True)
class Process:
    pid: int
    started: datetime  # moved by a change of the system clock
    command: tuple[str, ...] = ()  # empty if the system does not show it
    parent: int | None = None
    name: str = ""
    start_ticks: int | None = None  # Linux: clock ticks from boot to its start, which no change of the clock moves
    stopped: bool = False  # suspended, as by Ctrl-Z
    working_dir: str | None = None


class Missing(Enum):
    GONE = "gone"  # no such process here; one in another container or on another host looks the same
    UNKNOWN = "unknown"  # there may be one, but it cannot be seen


class ProcessTable(Protocol):
    def find(self, pid: int) -> Process | Missing:
        """Finds the process that has this pid now. Pids are reused: compare its start with what you know."""

    def descendants(self, pid: int) -> Sequence[Process]:
        """Lists its children, theirs, and so on, as far as they can be seen."""

    def everything(self) -> Sequence[Process]:
        """Lists every process that can be seen."""

    def open_files(self, pid: int) -> Sequence[str] | None:
        """Lists the real paths of the files that it has open, or None if the system will not say."""

    def variable(self, pid: int, name: str) -> str | None:
        """Reads one variable of the environment that it was started with, if that can be seen."""

    def in_foreground(self, pid: int) -> bool:
        """Tells whether it is surely in the job that gets what is typed at its terminal."""

    def domain(self) -> str | None:
        """Names this machine and its pid namespace, as Claude Code does. A pid means something only within one."""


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
            return self._each(child.pid for child in psutil.Process(pid).children(recursive=True))
        except (psutil.Error, OSError, OverflowError, ValueError):
            return []

    def everything(self) -> Sequence[Process]:
        return self._each(psutil.pids())

    def open_files(self, pid: int) -> Sequence[str] | None:
        try:
            return [file.path for file in psutil.Process(pid).open_files()]
        except psutil.NoSuchProcess:
            return []
        except (psutil.Error, OSError):
            return None

    def variable(self, pid: int, name: str) -> str | None:
        try:
            return psutil.Process(pid).environ().get(name)
        except (psutil.Error, OSError):
            return None

    def in_foreground(self, pid: int) -> bool:
        if fields := _stat(pid):
            return fields[_GROUP] == fields[_TERMINAL_GROUP]
        try:  # psutil does not give a terminal's foreground group
            asked = ["/bin/ps", "-o", "pgid=", "-o", "tpgid=", "-p", str(pid)]
            groups = subprocess.run(asked, capture_output=True, timeout=5, check=True).stdout.split()
        except (OSError, subprocess.SubprocessError):
            return False
        return len(groups) == 2 and groups[0] == groups[1]

    def domain(self, platform: str = sys.platform) -> str | None:
        if platform == "darwin":
            return ANY_MAC
        try:
            machine = Path("/etc/machine-id").read_text(encoding="ascii").strip()
            return f"linux:{machine}:{Path('/proc/self/ns/pid').readlink()}" if machine else None
        except (OSError, ValueError):
            return None

    def _each(self, pids: Iterable[int]) -> list[Process]:
        return [process for process in map(self.find, pids) if isinstance(process, Process)]


def _describe(process: psutil.Process) -> Process | Missing:
    with process.oneshot():
        status = process.status()
        if status in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return Missing.GONE
        command: tuple[str, ...] = ()
        working_dir, fields = None, _stat(process.pid)
        with suppress(psutil.AccessDenied):
            command = tuple(process.cmdline())
            working_dir = process.cwd() or None
        ticks = int(fields[_START_TICKS]) if fields else None
        return Process(
            pid=process.pid,
            started=datetime.fromtimestamp(process.create_time() if ticks is None else _time_of(ticks), UTC),
            command=command,
            parent=process.ppid() or None,
            name=process.name(),
            start_ticks=ticks,
            stopped=status == psutil.STATUS_STOPPED,
            working_dir=working_dir,
        )


def _time_of(ticks: int) -> float:
    """Converts a start in ticks to a time.

    psutil counts from a boot time in whole seconds, which is too rough to say which turn started a process.
    """
    return round(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME), 2) + ticks / os.sysconf("SC_CLK_TCK")


def _stat(pid: int) -> list[bytes]:
    try:  # the name may hold spaces and brackets
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []


def _absent_or_hidden(pid: int) -> Missing:
    """Tells a process that is gone from one that is hidden. /proc may be mounted to hide other users' processes.

    Signal 0 sends nothing, and still tells the two apart.
    """
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return Missing.GONE
    except (OSError, OverflowError):
        pass
    return Missing.UNKNOWN
