"""Keeps two sweeps from using one state at once.

The system frees the lock when its holder ends, however it ends. A holder that hangs ends itself at its time limit.
One that was suspended cannot, so the next sweep does it.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import filelock
import msgspec

from sweeper.core.errors import StateError
from sweeper.core.machine import machine_name
from sweeper.core.times import show_duration

LONGEST_SUSPENSION = 600.0  # seconds
_GRACE = 5.0  # seconds for a killed process to go


class BusyError(StateError):
    """Another sweep holds the lock."""


@dataclass(frozen=True)
class _Holder:
    machine: str
    pid: int
    since: float  # by the monotonic clock, which all processes share

    @property
    def held_for(self) -> float:
        return time.monotonic() - self.since


@contextmanager
def sweep_lock(folder: Path, patience: float, longest_suspension: float = LONGEST_SUSPENSION) -> Iterator[None]:
    lock, note = filelock.FileLock(folder / "sweep.lock"), folder / "sweep.holder"
    if not _acquire(lock, patience):
        holder = _holder(note)
        overdue = holder and holder.held_for >= longest_suspension and _end_if_suspended(holder, Path(lock.lock_file))
        if not (overdue and _acquire(lock, _GRACE)):
            who = f" (pid {holder.pid}, for {show_duration(timedelta(seconds=holder.held_for))})" if holder else ""
            raise BusyError(f"{folder}: another sweep is still using it{who}; wait for that one, or end it")
    try:
        note.write_bytes(msgspec.json.encode(_Holder(machine_name(), os.getpid(), time.monotonic())))
        yield
    finally:
        with suppress(OSError):
            note.unlink()
        lock.release()


def _acquire(lock: filelock.BaseFileLock, patience: float) -> bool:
    try:
        lock.acquire(timeout=patience)
    except filelock.Timeout:
        return False
    return True


def _holder(note: Path) -> _Holder | None:
    try:
        holder = msgspec.json.decode(note.read_bytes(), type=_Holder)
    except (OSError, msgspec.DecodeError):
        return None
    return holder if holder.machine == machine_name() else None


def _end_if_suspended(holder: _Holder, lock_file: Path) -> bool:
    """Kills a suspended holder of the lock. It is not continued: what it had decided to send is out of date by now."""
    import psutil

    try:
        process = psutil.Process(holder.pid)
        # The pid alone could be another program's, as when the holder is in a container.
        holds_it = any(Path(file.path) == lock_file.resolve() for file in process.open_files())
        if not holds_it or process.status() != psutil.STATUS_STOPPED:
            return False
        process.kill()
    except psutil.Error:
        return False
    return True
