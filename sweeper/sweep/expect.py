"""Adds, lists and drops one-off expectations. `sweeper expect` and the MCP server both call these."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from sweeper.core.documents import anchor
from sweeper.core.errors import UsageError
from sweeper.core.masking import Masker
from sweeper.core.times import as_utc, parse_duration, parse_time, show_time
from sweeper.store.one_offs import OneOff, load_one_offs, save_one_off
from sweeper.store.state import State

_LONGEST_NOTE = 500
_FURTHEST = timedelta(days=366)


def parse_deadline(text: str, now: datetime, zone: tzinfo = UTC) -> datetime:
    """Reads `2h` (from now), `17:00` or `friday 9am` (the next one), `tomorrow 9am`, or a whole date and time."""
    typed = text.strip().lower()
    try:
        return now + parse_duration(typed.removeprefix("in "))
    except ValueError:
        pass
    try:
        if typed.startswith("tomorrow"):
            return parse_time(typed.replace("tomorrow", "today", 1), now + timedelta(days=1), zone)
        # A time of day or a weekday is read as the latest one, so look back from each day to come.
        days = range(1 if typed.startswith(("today", "yesterday", "now", "-")) or typed.endswith("ago") else 9)
        readings = [parse_time(text, now + timedelta(days=day), zone) for day in days]
    except ValueError:
        raise UsageError(f"{text!r} is not a deadline; write it like 2h, 17:00 or 2026-07-10 17:00 CEST") from None
    return next((reading for reading in readings if reading > now), readings[0])


def add_one_off(
    state: State,
    *,
    agent: str,
    due_at: datetime,
    set_by: str,
    now: datetime,
    message_to: str | None = None,
    file: str | None = None,
    commit: str | None = None,
    note: str = "",
    masker: Masker | None = None,
) -> OneOff:
    """Expects of `agent`, between now and `due_at`, a message to someone, a file or a commit. `edit_state` will do."""
    if sum(bool(artifact and artifact.strip()) for artifact in (message_to, file, commit)) != 1:
        raise UsageError("say what is expected: a message to someone, a file or a commit, and only one of them")
    if not agent.strip():
        raise UsageError("name the agent that it is expected of")
    if not now < as_utc(due_at) <= now + _FURTHEST:
        raise UsageError(f"the deadline is {show_time(due_at)}; give one that is still to come, within a year")
    if len(note) > _LONGEST_NOTE:
        raise UsageError(f"the note is over {_LONGEST_NOTE} characters long; shorten it")
    one_off = OneOff(
        id=secrets.token_hex(4),
        agent=agent.strip(),
        set_by=set_by,
        set_at=now,
        due_at=as_utc(due_at),
        message_to=(message_to or "").strip() or None,
        file=str(anchor(file, Path.cwd())) if file else None,
        commit=str(anchor(commit, Path.cwd())) if commit else None,
        note=(masker or Masker()).text(note),
    )
    save_one_off(state, one_off)
    return one_off


def list_one_offs(state: State, *, agent: str | None = None, set_by: str | None = None) -> list[OneOff]:
    """Lists those that have not been dropped, by deadline. How each stands is in `work`, where `ref` is its id."""
    kept = (one_off for one_off in load_one_offs(state) if not one_off.dropped_at)
    return [o for o in kept if agent in (None, o.agent) and set_by in (None, o.set_by)]


def drop_one_off(state: State, wanted: str, now: datetime, *, set_by: str | None = None) -> OneOff:
    """Withdraws the one with this id. With `set_by`, only if that is who set it."""
    found = next((one_off for one_off in list_one_offs(state) if one_off.id == wanted), None)
    if not found:
        raise UsageError(f"no one-off expectation has the id {wanted!r}; `sweeper expect --list` shows them")
    if set_by not in (None, found.set_by):
        raise UsageError(f"expectation {wanted} was set by {found.set_by}; ask them to drop it")
    dropped = replace(found, dropped_at=now)
    save_one_off(state, dropped)
    return dropped
