"""One channel's part of the ledger: what it was told, what waits for it, and how it has been answering."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum

import msgspec

from sweeper.core.incidents import Gravity
from sweeper.store.alert_messages import Event, Message, Notice
from sweeper.store.state import State

_KEEP = timedelta(days=7)
_KEEP_SENT = timedelta(hours=1)
_MOST_REJECTED = 100
_RETRY_REJECTED_AFTER = timedelta(minutes=30)
_MOST_TRIES = 50  # of a refused message, unasked
_REPEAT_ENDING_FOR = timedelta(minutes=5)  # as Alertmanager expects


@dataclass(frozen=True)
class Told:
    """What one channel has been told of one incident."""

    at: datetime
    gravity: Gravity  # the worst so far
    promised: bool = False  # that sweeper was seeing to it
    gave_up: bool = False
    contained: bool | None = None
    acknowledged: bool = False
    closed_at: datetime | None = None
    thread: str = ""
    withheld: bool = False  # nothing yet, since sweeper has been mending it from `at` on

    @property
    def is_ending_fresh(self) -> bool:
        """Whether it was last told of the end so soon after it that a STATE service expects to hear it again."""
        return self.closed_at is not None and not self.withheld and abs(self.at - self.closed_at) < _REPEAT_ENDING_FOR


class Condition(StrEnum):
    OK = "ok"
    BUSY = "busy"  # or unreachable: time should cure it
    DEAD = "dead"  # it refuses sweeper: a person must cure it


@dataclass(frozen=True)
class Health:
    condition: Condition = Condition.OK
    error: str = ""
    failures: int = 0  # in a row, in this condition
    retry_at: datetime | None = None  # for a dead one, None is never
    asked: bool = False  # the service itself named that time
    settings: str = ""  # a digest of the settings that it failed under
    last_sent_at: datetime | None = None
    memory: dict[str, str] = field(default_factory=dict)  # the channel's own notes, such as issue numbers

    def revived(self) -> "Health":
        return Health(last_sent_at=self.last_sent_at, memory=self.memory)


@dataclass(frozen=True)
class Backlog:
    depth: int
    oldest_at: datetime | None
    rejected: int
    last_rejected_at: datetime | None
    last_rejection: str


@dataclass(frozen=True)
class Queued:
    number: int
    tries: int  # so far
    message: Message


@dataclass(frozen=True)
class Outbox:
    """One channel's outbox. No method begins a transaction: the caller says what belongs together."""

    state: State
    channel: str

    def health(self) -> Health | None:
        """Returns how the channel has been answering, or None until its first sweep."""
        rows = self._rows("SELECT body FROM alert_channels WHERE channel = :channel")
        return msgspec.json.decode(rows[0][0], type=Health) if rows else None

    def save_health(self, health: Health) -> None:
        self._rows("REPLACE INTO alert_channels VALUES (:channel, :body)", body=_json(health))

    def told(self) -> dict[str, Told]:
        rows = self._rows("SELECT incident_id, body FROM alert_told WHERE channel = :channel")
        return {incident_id: msgspec.json.decode(body, type=Told) for incident_id, body in rows}

    def save_told(self, incident_id: str, told: Told) -> None:
        sql = "REPLACE INTO alert_told VALUES (:channel, :id, :closed_at, :body)"
        self._rows(sql, id=incident_id, closed_at=told.closed_at, body=_json(told))

    def add(self, notice: Notice) -> None:
        self._rows("INSERT INTO alert_notices VALUES (NULL, :channel, :at, :body)", at=notice.at, body=_json(notice))

    def notices(self) -> list[Notice]:
        rows = self._rows("SELECT body FROM alert_notices WHERE channel = :channel ORDER BY id")
        return [msgspec.json.decode(body, type=Notice) for (body,) in rows]

    def replace_notices(self, messages: Iterable[Message]) -> None:
        self._rows("DELETE FROM alert_notices WHERE channel = :channel")
        for message in messages:
            sql = "INSERT INTO alert_messages (channel, queued_at, body) VALUES (:channel, :at, :body)"
            self._rows(sql, at=message.notices[0].at, body=_json(message))

    def next_message(self) -> Queued | None:
        rows = self._rows("""
            SELECT id, tries, body FROM alert_messages
            WHERE channel = :channel AND status = 'pending' ORDER BY id LIMIT 1
        """)
        for number, tries, body in rows:
            return Queued(int(number), int(tries), replace(msgspec.json.decode(body, type=Message), repeat=bool(tries)))
        return None

    def begin_try(self, number: int) -> None:
        self._rows("UPDATE alert_messages SET tries = tries + 1 WHERE id = :id", id=number)

    def mark_sent(self, number: int, now: datetime) -> None:
        sql = "UPDATE alert_messages SET status = 'sent', ended_at = :now, body = NULL WHERE id = :id"
        self._rows(sql, id=number, now=now)

    def mark_rejected(self, number: int, error: str, now: datetime) -> None:
        sql = "UPDATE alert_messages SET status = 'rejected', ended_at = :now, error = :error WHERE id = :id"
        self._rows(sql, id=number, now=now, error=error)

    def requeue_rejected(self, due_at: datetime | None = None) -> None:
        """Puts refused messages back: all of them, or those that are due for another try at that time.

        It drops old news of incidents since closed, which would open a page that nothing closes.
        """
        sql = """
            SELECT id, body FROM alert_messages WHERE channel = :channel AND status = 'rejected'
              AND (:before IS NULL OR (ended_at <= :before AND tries < :most))
        """
        rows = self._rows(sql, before=due_at and due_at - _RETRY_REJECTED_AFTER, most=_MOST_TRIES)
        still_open = {key for key, told in self.told().items() if not told.closed_at} if rows else set()
        for number, body in rows:
            latest = msgspec.json.decode(body, type=Message).latest
            if any(notice.event is Event.RESOLVED or notice.incident.id in still_open for notice in latest):
                self._rows("UPDATE alert_messages SET status = 'pending' WHERE id = :id", id=number)
            else:
                self._rows("DELETE FROM alert_messages WHERE id = :id", id=number)

    def sent_since(self, moment: datetime) -> int:
        sql = "SELECT id FROM alert_messages WHERE channel = :channel AND status = 'sent' AND ended_at > :since"
        return len(self._rows(sql, since=moment))

    def backlog(self) -> Backlog:
        [(depth, oldest)] = self._rows("""
            SELECT count(*), min(queued_at) FROM (
                SELECT queued_at FROM alert_notices WHERE channel = :channel
                UNION ALL SELECT queued_at FROM alert_messages WHERE channel = :channel AND status = 'pending')
        """)
        [(rejected, last_at, error)] = self._rows(
            "SELECT count(*), max(ended_at), error FROM alert_messages WHERE channel = :channel AND status = 'rejected'"
        )
        return Backlog(int(depth), _time(oldest), int(rejected), _time(last_at), error or "")

    def tidy(self, now: datetime) -> None:
        """Forgets what is over. No message that the service has not taken is dropped for its age."""
        self._rows("UPDATE alert_messages SET ended_at = :now WHERE channel = :channel AND ended_at > :now", now=now)
        sql = "DELETE FROM alert_messages WHERE channel = :channel AND status = 'sent' AND ended_at < :before"
        self._rows(sql, before=now - _KEEP_SENT)
        sql = """
            DELETE FROM alert_messages WHERE id IN (
                SELECT id FROM alert_messages WHERE channel = :channel AND status = 'rejected'
                ORDER BY id DESC LIMIT -1 OFFSET :most)
        """
        self._rows(sql, most=_MOST_REJECTED)
        if not self.backlog().depth:
            self._rows("DELETE FROM alert_told WHERE channel = :channel AND closed_at < :before", before=now - _KEEP)

    def _rows(self, sql: str, **values: object) -> list[tuple[str, ...]]:
        bound = {key: value.isoformat() if isinstance(value, datetime) else value for key, value in values.items()}
        return self.state.ledger.execute(sql, {"channel": self.channel, **bound}).fetchall()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
