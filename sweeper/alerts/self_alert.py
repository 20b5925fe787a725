"""Tells the channels that sweeps are failing, and that they work again. It needs no state, and so has no outbox."""

import os
import shutil
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import TypeVar

from sweeper.alerts.channels import CHANNELS, open_channel
from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.distress_note import Line, Note, note_path, open_note
from sweeper.alerts.http import BusyError, DeliveryError, RejectedError
from sweeper.alerts.life_cycle import AlertFacts, advance
from sweeper.alerts.messages import Event, Message, Notice
from sweeper.alerts.routing import wants
from sweeper.config import Config
from sweeper.config.alerts import AlertConfig, named_alerts
from sweeper.errors import StateError, UsageError
from sweeper.incidents import Action, Certainty, Incident, Remedy, Severity, Status
from sweeper.store import lock
from sweeper.store.faults import DamagedError, LockedError

Result = TypeVar("Result")

_STEADY_FOR = timedelta(minutes=10)  # on a disk that is nearly full, sweeps fail and work by turns
_PASSES_WITHIN = timedelta(minutes=5)  # a lock or a crash that the next sweep does not meet is no news
_RETRY_AFTER = timedelta(minutes=5)
_GIVE_UP_AFTER = timedelta(days=1)


def with_self_alert(
    work: Callable[[], Result], config: Config, *, attended: bool, around: Surroundings | None = None
) -> Result:
    """`work` is a live sweep, which returns None if it found no need to run. Whoever attends one sees its error."""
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


def at_a_terminal() -> bool:
    """A person may pipe or redirect the output, but seldom all three streams."""
    return any(map(os.isatty, range(3)))


def _cause(error: Exception) -> str | None:
    if isinstance(error, StateError):
        text = error.without_cause if isinstance(error, DamagedError) else str(error)
        return None if isinstance(error, lock.BusyError) else text.encode(errors="replace").decode()
    if isinstance(error, UsageError):
        return None
    # Its text may quote the fleet, unmasked.
    return f"It met a fault of its own ({type(error).__name__}). Run sweeper sweep to see it, and report it"


def _tell(config: Config, cause: str | None, around: Surroundings, *, may_pass: bool = False) -> None:
    """Nothing is sent that could not be noted first: it would be sent again by every sweep."""
    with suppress(Exception):  # the sweep's own result or error must come out, whatever happens here
        folder, alerts = note_path(config.state_path), named_alerts(config.alert)
        if not alerts or not (cause or folder.exists()):
            return
        with open_note(folder) as file:
            note, now = file.load(), around.clock()
            note.failing_since = (note.failing_since or now) if cause else None
            is_open = note.incident and note.incident.status is Status.OPEN
            if may_pass and not is_open and abs(now - (note.failing_since or now)) < _PASSES_WITHIN:
                file.save(note)
                return
            if incident := _as_it_stands(note.incident, cause, now):
                _queue(note, incident, alerts, config.host, now)
                file.save(note)
                _deliver(note, alerts, around, partial(file.save, note))
                file.save(note)
            if not incident or _is_over(note, incident, now):
                shutil.rmtree(folder)


def _as_it_stands(known: Incident | None, cause: str | None, now: datetime) -> Incident | None:
    if cause:
        incident = known if known and known.status is Status.OPEN else _new_incident(now)
        return replace(incident, last_at=now, remedy=Remedy(Action.NOTIFY, f"{cause}."))
    if known and known.status is Status.OPEN and abs(now - known.last_at) >= _STEADY_FOR:
        said = "Sweeps work again."
        return replace(known, status=Status.RESOLVED, closed_at=now, resolution=said, remedy=Remedy(Action.NONE, said))
    return known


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
        remedy=Remedy(Action.NOTIFY, ""),
        since=now,
        last_at=now,
        opened_at=now,
    )


def _queue(note: Note, incident: Incident, alerts: dict[str, AlertConfig], host: str, now: datetime) -> None:
    is_new = not note.incident or note.incident.id != incident.id
    note.incident, note.lines = incident, {name: note.lines.get(name, Line()) for name in alerts}
    for name, line in note.lines.items():
        alert, told = alerts[name], None if is_new else line.told
        if is_new:  # those behind the first are over, and the channel has heard nothing of them
            line.waiting = [message for message in line.waiting if message.thread == line.waiting[0].thread]
        case = AlertFacts(now, incident, told, CHANNELS[alert.kind].shape, alert.remind_every, wants(alert, incident))
        event, line.told = advance(replace(case, backed_up=bool(line.waiting)))
        if event:
            notices, closes = (Notice(event, incident, now, 0, in_ledger=False),), event is Event.RESOLVED
            line.waiting.append(Message(f"msg_{uuid.uuid4().hex}", host, notices, thread=incident.id, closes=closes))


def _deliver(note: Note, alerts: dict[str, AlertConfig], around: Surroundings, save: Callable[[], None]) -> None:
    if due := [name for name, line in note.lines.items() if _is_due(line, around.clock())]:
        for library in ("httpx", "jinja2"):  # before the threads need them
            import_module(library)
        with ThreadPoolExecutor(len(due)) as pool:
            list(pool.map(lambda name: _drain(note.lines[name], alerts[name], around, save), due))


def _is_due(line: Line, now: datetime) -> bool:
    pause = line.retry_at - now if line.retry_at else timedelta()
    return bool(line.waiting) and not timedelta() < pause <= _GIVE_UP_AFTER  # or else the clock was set back


def _drain(line: Line, alert: AlertConfig, around: Surroundings, save: Callable[[], None]) -> None:
    """Each step is noted, since the process may be ended while this channel or another hangs."""
    try:
        with closing(open_channel(alert, around.environment, around.clock, line.memory)) as channel:
            while line.waiting:
                message = line.waiting[0]
                line.waiting[0] = replace(message, repeat=True)
                save()
                with suppress(RejectedError):
                    channel.deliver(message)
                del line.waiting[0]
                save()
                if line.waiting:
                    around.sleep(channel.pace.total_seconds())
    except (UsageError, DeliveryError) as error:
        asked = error.wait if isinstance(error, BusyError) and error.wait else _RETRY_AFTER
        line.retry_at = around.clock() + min(max(asked, _RETRY_AFTER), _GIVE_UP_AFTER)


def _is_over(note: Note, incident: Incident, now: datetime) -> bool:
    if not incident.closed_at:
        return False
    return now - incident.closed_at > _GIVE_UP_AFTER or not any(line.waiting for line in note.lines.values())
