"""Finds, acknowledges, resolves and silences incidents for a person. None of it waits for a sweep."""

import getpass
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sweeper.alerts.checks import channel_errors, channel_statuses
from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.delivery_worker import deliver_now
from sweeper.alerts.queueing import queue_decision
from sweeper.config import Config
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Incident, Tracked
from sweeper.core.lookup import pick_incident
from sweeper.core.masking import Masker
from sweeper.core.safe_text import one_line
from sweeper.store import acknowledgements, resolutions
from sweeper.store.listing import with_records
from sweeper.store.records import save_incidents
from sweeper.store.resolutions import current_incidents
from sweeper.store.silences import Silence, active_silences, save_silence
from sweeper.store.state import State

_PATIENCE = 5.0  # seconds; a person is waiting, and the outbox keeps whatever takes longer


def find_incidents(state: State, ids: Sequence[str]) -> list[Tracked]:
    """Finds incidents by id, or by the start of one. One bad id fails them all, before anything is changed."""
    known, found = {tracked.incident.id: tracked for tracked in current_incidents(state)}, {}
    for given in ids:
        missing = f"{state.folder}: holds no incident {given!r}; sweeper incidents lists their ids"
        tracked = pick_incident(given, known, missing=missing)
        found[tracked.incident.id] = tracked
    return list(found.values())


def acknowledge(state: State, chosen: Sequence[Incident], by: str | None, note: str, now: datetime) -> None:
    who, note = who_says(by), _remark(note)
    with state.transaction():
        for incident in chosen:
            acknowledgements.acknowledge(state, incident, who, note, now)


def resolve(state: State, chosen: Sequence[Tracked], by: str | None, reason: str, now: datetime) -> list[Incident]:
    who, reason = who_says(by), _remark(reason)
    with state.transaction():
        closed = [replace(t, incident=resolutions.resolve(state, t, who, reason, now)) for t in chosen]
    save_incidents(state, closed)
    return with_records(state, [tracked.incident for tracked in closed])


def silence(state: State, draft: Silence) -> Silence:
    given = replace(draft, id=secrets.token_hex(3), by=who_says(draft.by), reason=_remark(draft.reason))
    save_silence(state, given)
    return given


def end_silence(state: State, silence_id: str, now: datetime) -> Silence:
    for given in active_silences(state, now):
        if given.id == silence_id.strip().lower():
            save_silence(state, ended := replace(given, until=now - timedelta(microseconds=1)))
            return ended
    raise UsageError(f"no silence {silence_id!r} is in force; sweeper silence --list shows those that are")


def pass_on(config: Config, state: State, incidents: Sequence[Incident], around: Surroundings) -> list[str]:
    """Tells the channels at once, so that a pager stops now and not at the next sweep. Returns what went wrong."""
    queue_decision(config, state, incidents, around.clock())
    faults = deliver_now(config, around, _PATIENCE)
    statuses = channel_statuses(config, state, around.environment, around.clock)
    slow = "it has not taken this yet; it is kept, and will be sent"
    return [*faults, *channel_errors([replace(s, problem=s.problem or slow) for s in statuses if s.waiting])]


def who_says(by: str | None) -> str:
    try:
        return one_line(by or "") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "a person"


def _remark(text: str) -> str:
    """Masks a person's remark, which will be stored and sent to the channels."""
    return Masker().text(one_line(text)) if text else ""
