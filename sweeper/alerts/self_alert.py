"""Tells the channels that sweeps are failing, and that they work again.

The state may be why they fail, so this incident and its outbox are kept in a small state of their own.
"""

import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.delivery_worker import deliver_now
from sweeper.alerts.queueing import queue_sweep
from sweeper.config import Config
from sweeper.config.alerts import named_alerts
from sweeper.core.errors import StateError, UsageError
from sweeper.core.incidents import Action, Certainty, Incident, Remedy, Severity, Status, Tracked
from sweeper.core.time_limit import time_limit
from sweeper.core.times import show_duration
from sweeper.store import lock
from sweeper.store.faults import DamagedError, LockedError
from sweeper.store.outbox import Outbox
from sweeper.store.records import load_incidents, save_incidents
from sweeper.store.state import open_state

Result = TypeVar("Result")

_IN_MEMORY = Path("/dev/shm")  # it has room when the disk is full, and can be written when that has gone read-only
_STEADY_FOR = timedelta(minutes=10)  # on a disk that is nearly full, sweeps fail and work by turns
_PASSES_WITHIN = timedelta(minutes=5)  # a lock, crash or hang that the next sweep does not meet is no news


def with_self_alert(
    work: Callable[[], Result], config: Config, *, attended: bool, around: Surroundings | None = None
) -> Result:
    """Runs a live sweep, which returns None if it found no need to run. Whoever attends one sees its error."""
    try:
        result = work()
    except Exception as error:
        if not attended and (cause := _cause(error)):
            may_pass = isinstance(error, LockedError) or not isinstance(error, StateError)
            _tell(config, cause, around or Surroundings(), may_pass=may_pass)
        raise
    if result is not None:
        _tell(config, None, around or Surroundings())
    return result


def within_time(work: Callable[[], Result], config: Config, *, alerting: bool = True) -> Result:
    """Runs a sweep under its time limit. With `alerting`, the channels hear if it fails or hangs unattended."""
    attended = at_a_terminal()
    with time_limit(config.time_limit, partial(alert_of_hang, config) if alerting and not attended else None):
        return with_self_alert(work, config, attended=attended) if alerting else work()


def alert_of_hang(config: Config, around: Surroundings | None = None) -> None:
    """Counts a live sweep that its time limit is about to end as one that failed."""
    cause = f"A sweep ran into its time_limit of {show_duration(config.time_limit)}. Look for a stuck disk or mount"
    _tell(config, cause, around or Surroundings(), may_pass=True)


def at_a_terminal() -> bool:
    """Tells whether a person is watching. A person may pipe or redirect the output, but seldom all three streams."""
    return any(map(os.isatty, range(3)))


def spare_state_path(state: Path) -> Path:
    folder = _IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else "/tmp"  # not TMPDIR, which differs under cron
    return Path(folder, f"sweeper-{os.getuid()}-{hashlib.sha256(os.fsencode(state.absolute())).hexdigest()[:16]}")


def _cause(error: Exception) -> str | None:
    if isinstance(error, StateError):
        text = error.without_cause if isinstance(error, DamagedError) else str(error)
        return None if isinstance(error, lock.BusyError) else text.encode(errors="replace").decode()
    if isinstance(error, UsageError):
        return None
    # Its text may quote the fleet, unmasked.
    return f"It met a fault of its own ({type(error).__name__}). Run sweeper sweep to see it, and report it"


def _tell(config: Config, cause: str | None, around: Surroundings, *, may_pass: bool = False) -> None:
    with suppress(Exception):  # the sweep's own result or error must come out, whatever happens here
        folder = spare_state_path(config.state_path)
        if not config.alert or not (cause or folder.exists()):
            return
        _make_private(folder)
        alerts = tuple(msgspec.structs.replace(a, include_text=True) for a in config.alert)  # none of it is the fleet's
        spare, now = msgspec.structs.replace(config, state=str(folder), alert=alerts), around.clock()
        with open_state(folder, patience=0) as state:
            known = next((tracked.incident for tracked in load_incidents(state, Status.OPEN)), None)
            incident = _failing(known, cause, now, may_pass) if cause else known and _working(known, now)
            current = [incident] if incident else []
            save_incidents(state, [Tracked("sweeps", one) for one in current])
            queue_sweep(spare, state, current, now, acting=False, in_ledger=False)
            deliver_now(spare, around)
            waiting = any(Outbox(state, name).backlog().depth for name in named_alerts(config.alert))
            if not waiting and not (incident and incident.status is Status.OPEN):
                shutil.rmtree(folder)


def _make_private(folder: Path) -> None:
    """Raises OSError if the folder is not this user's alone: anyone can make one there."""
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise PermissionError(f"{folder} is not private")


def _failing(known: Incident | None, cause: str, now: datetime, may_pass: bool) -> Incident:
    """Makes the incident for failing sweeps.

    While the failure may yet pass, its remedy is to wait, of which no channel hears.
    """
    incident = known or _new_incident(now)
    waits = may_pass and incident.remedy.action is Action.WAIT and abs(now - incident.since) < _PASSES_WITHIN
    return replace(incident, last_at=now, remedy=Remedy(Action.WAIT if waits else Action.NOTIFY, f"{cause}."))


def _working(known: Incident, now: datetime) -> Incident:
    if known.remedy.action is Action.NOTIFY and abs(now - known.last_at) < _STEADY_FOR:
        return known
    said = "Sweeps work again."
    return replace(known, status=Status.RESOLVED, closed_at=now, resolution=said, remedy=Remedy(Action.NONE, said))


def _new_incident(now: datetime) -> Incident:
    return Incident(
        id=uuid.uuid4().hex[:10],
        rule="blind_source",
        severity=Severity.CRITICAL,
        certainty=Certainty.PROVEN,
        system=None,
        agent=None,
        title="sweeper's own sweeps are failing, so lost work goes unnoticed",
        items=(),
        evidence=(),
        remedy=Remedy(Action.WAIT, ""),
        since=now,
        last_at=now,
        opened_at=now,
    )
