"""Makes messages of the notices that wait for a channel: one for each, or a digest."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sweeper.store.alert_messages import Event, Message, Notice, Shape
from sweeper.store.outbox import Told


def batch(
    notices: Sequence[Notice], told: Mapping[str, Told], shape: Shape, digest_over: int, host: str
) -> tuple[list[Message], dict[str, str]]:
    """Returns the messages for these notices, and the thread of each incident that they give one."""
    if shape is Shape.STATE:
        return [_message(notices, host)] if notices else [], {}
    if shape is Shape.STREAM:
        return [_message(group, host) for group in _groups(notices, digest_over)], {}

    messages: list[Message] = []
    threads: dict[str, str] = {}
    for group in _groups([notice for notice in notices if notice.event is Event.OPENED], digest_over):
        message = _message(group, host)
        thread = f"digest-{message.id[-10:]}" if message.is_digest else group[0].incident.id
        messages.append(replace(message, thread=thread))
        threads |= {notice.incident.id: thread for notice in group}
    told = {key: replace(known, thread=threads.get(key, known.thread)) for key, known in told.items()}
    later = defaultdict(list)
    for notice in notices:
        if notice.event is not Event.OPENED:
            later[told[notice.incident.id].thread].append(notice)
    for thread, group in later.items():
        still_open = [known for known in told.values() if known.thread == thread and not known.closed_at]
        acknowledges = bool(still_open) and all(known.acknowledged for known in still_open)
        messages.append(replace(_message(group, host), thread=thread, closes=not still_open, acknowledges=acknowledges))
    return messages, threads


def _groups(notices: Sequence[Notice], digest_over: int) -> list[list[Notice]]:
    if not digest_over:
        return [[notice] for notice in notices]
    if len(notices) > digest_over:
        return [list(notices)]
    history = [notice for notice in notices if notice.history]
    return ([history] if history else []) + [[notice] for notice in notices if not notice.history]


def _message(notices: Sequence[Notice], host: str) -> Message:
    return Message(f"msg_{uuid.uuid4().hex}", host, tuple(notices))
