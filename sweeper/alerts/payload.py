"""Renders a message as JSON, for a webhook and its template. The field names here are a contract."""

import json
import uuid
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec

from sweeper.alerts.wording import cut, word
from sweeper.core.incidents import Action, Certainty, Incident, Remedy, Severity
from sweeper.store.alert_messages import Event, Message, Notice

_LARGEST = 20_000  # bytes, as Standard Webhooks advises
_LONGEST_TEXT = 4000  # bytes
# Tried in turn until it fits: the most members of each of an incident's lists, and the longest string.
_ECONOMIES = ((30, 2000), (10, 500), (3, 300), (1, 200), (0, 200))
_BRIEF = ("event", "id", "rule", "severity", "certainty", "status", "agent", "title", "item_count")


def payload_of(message: Message, *, every_field: bool = False) -> dict[str, Any]:
    """Builds a message's JSON.

    With `every_field`, a large digest lists fewer incidents instead of less of each: a template may name any.
    """
    wording, latest = word(message), message.latest
    kind = "test" if message.test else "digest" if message.is_digest else f"incident.{latest[0].event}"
    data = {
        "id": message.id,
        "host": message.host,
        "severity": message.severity.value,
        "title": wording.headline,
        "text": cut(wording.text(), lambda text: _size(text) <= _LONGEST_TEXT),
        "incident_count": len(latest),
        "report_url": message.link or None,
    }
    room = _LARGEST - _size(data) - 200
    timestamp = msgspec.to_builtins(message.notices[-1].at)
    return {"type": kind, "timestamp": timestamp, "data": {**data, "incidents": _incidents(latest, room, every_field)}}


def _incidents(notices: list[Notice], room: int, every_field: bool) -> list[Any]:
    whole = [{"event": n.event.value, **msgspec.to_builtins(n.incident), "item_count": n.item_count} for n in notices]
    for most, longest in _ECONOMIES:
        if _size(trimmed := [_trim(incident, most, longest) for incident in whole]) <= room:
            return trimmed
    brief = []
    for incident in trimmed:
        line = incident if every_field else {key: incident[key] for key in _BRIEF}
        if (room := room - _size(line) - 2) < 0:
            break
        brief.append(line)
    return brief


def _trim(value: Any, most: int, longest: int) -> Any:
    if isinstance(value, dict):
        return {key: _trim(member, most, longest) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_trim(member, most, longest) for member in value[:most]]
    return f"{value[:longest]}…" if isinstance(value, str) and len(value) > longest else value


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def sample_message(host: str, now: datetime) -> Message:
    """Makes the message that `sweeper alert test` sends."""
    key = uuid.uuid4().hex
    incident = Incident(
        id=f"test-{key[:8]}",
        rule="test",
        severity=Severity.INFO,
        certainty=Certainty.PROVEN,
        system=None,
        agent=None,
        title="This is a test of sweeper's alerts",
        items=(),
        evidence=(),
        remedy=Remedy(Action.NONE, "Nothing is wrong."),
        since=now,
        last_at=now,
        opened_at=now,
    )
    return Message(f"msg_{key}", host, (Notice(Event.OPENED, incident, now, 0),), thread=incident.id, test=True)


def sample_ending(message: Message) -> Message:
    """Closes the record that the sample opened."""
    notice = replace(message.notices[0], event=Event.RESOLVED)
    return replace(message, id=f"{message.id}_end", notices=(notice,), closes=True)
