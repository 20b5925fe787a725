"""agmsg's message stores. As in agmsg, each call opens the store, does its work and closes it."""

import json
from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from sweeper.demo.simulation.clock import Clock, Ids
from sweeper.demo.simulation.database import Database, Journal, sections


class Generation(Enum):
    LEGACY = auto()  # up to 1.1: one table, with `read_at`
    EVENTS = auto()  # from 1.2: an event log with read cursors, mirrored in that table
    PER_TEAM = auto()  # the same, in a file for each team
    JSONL = auto()  # the event log as JSON lines


@dataclass(frozen=True)
class Message:
    id: str
    team: str
    sender: str
    recipient: str
    body: str
    sent_at: str


def stamp(clock: Clock) -> str:
    return f"{clock.tick():%Y-%m-%dT%H:%M:%SZ}"


def on_one_line(text: str) -> str:
    """Puts a body on one line, as the scripts print it."""
    return text.replace("\n", "\\n").replace("\t", "\\t")


class Store(ABC):
    _parts: tuple[str, ...] = ("legacy",)

    def __init__(self, folder: Path, clock: Clock, ids: Ids, journal: Journal) -> None:
        self.folder, self._clock, self._ids, self._journal = folder, clock, ids, journal
        parts = sections(Path(__file__).with_name("schema.sql"))
        self._schema = "".join(sql for (name,), sql in parts if name in self._parts)
        folder.mkdir(parents=True, exist_ok=True)
        with self.open():
            pass

    def open(self) -> closing[Database]:
        return closing(Database(self.folder / "messages.db", self._schema, self._journal))

    @abstractmethod
    def add(self, team: str, sender: str, recipient: str, body: str) -> None: ...

    @abstractmethod
    def unread(self, team: str, agent: str) -> list[Message]: ...

    @abstractmethod
    def mark_read(self, team: str, agent: str, messages: list[Message]) -> None: ...

    def history(self, team: str) -> list[Message]:
        sql = """
            SELECT CAST(id AS TEXT), team, from_agent, to_agent, body, created_at FROM messages
            WHERE team = ? ORDER BY id
        """
        with self.open() as db:
            return [Message(*row) for row in db.execute(sql, team)]

    def move_cursor(self, team: str, agent: str) -> None:  # noqa: B027 (the legacy table has no cursors)
        """Moves the cursor to the newest event, whoever it was for."""


class LegacyStore(Store):
    def add(self, team: str, sender: str, recipient: str, body: str) -> None:
        with self.open() as db:
            row = {"team": team, "from_agent": sender, "to_agent": recipient, "body": body}
            db.insert("messages", **row, created_at=stamp(self._clock))

    def unread(self, team: str, agent: str) -> list[Message]:
        sql = """
            SELECT CAST(id AS TEXT), team, from_agent, to_agent, body, created_at FROM messages
            WHERE team = ? AND to_agent = ? AND read_at IS NULL ORDER BY id
        """
        with self.open() as db:
            return [Message(*row) for row in db.execute(sql, team, agent)]

    def mark_read(self, team: str, agent: str, messages: list[Message]) -> None:
        with self.open() as db:
            for message in messages:
                db.update("messages", {"id": message.id}, read_at=stamp(self._clock))


class EventStore(Store):
    _parts = ("legacy", "events")

    def add(self, team: str, sender: str, recipient: str, body: str) -> None:
        row, now = {"team": team, "from_agent": sender, "to_agent": recipient, "body": body}, stamp(self._clock)
        with self.open() as db:
            mirror = db.insert("messages", **row, created_at=now)
            db.insert("events", type="message_sent", id=self._ids.uuid(), **row, at=now, legacy_id=mirror)

    def unread(self, team: str, agent: str) -> list[Message]:
        sql = """
            SELECT id, team, from_agent, to_agent, body, at FROM events
            WHERE type = 'message_sent' AND team = ?1 AND to_agent = ?2
              AND seq > coalesce((SELECT local_position FROM read_cursors WHERE team = ?1 AND agent = ?2), 0)
              AND id NOT IN (SELECT msg_id FROM events WHERE type = 'message_read' AND team = ?1 AND agent = ?2)
            ORDER BY seq
        """
        with self.open() as db:
            return [Message(*row) for row in db.execute(sql, team, agent)]

    def mark_read(self, team: str, agent: str, messages: list[Message]) -> None:
        with self.open() as db:
            for message in messages:
                read = {"type": "message_read", "team": team, "agent": agent, "at": stamp(self._clock)}
                db.insert("events", id=self._ids.uuid(), msg_id=message.id, **read)
                sql = "UPDATE messages SET read_at = ? WHERE id = (SELECT legacy_id FROM events WHERE id = ?)"
                db.execute(sql, read["at"], message.id)

    def move_cursor(self, team: str, agent: str) -> None:
        with self.open() as db:
            db.execute(
                "INSERT OR REPLACE INTO read_cursors SELECT ?, ?, coalesce(max(seq), 0) FROM events", team, agent
            )

    def adopt(self) -> None:
        """Takes over the rows of 1.1.

        The first call of 1.2 marks every older row read, whether it was or not, and leaves `read_at` alone.
        """
        sql = """
            INSERT INTO events (type, id, team, agent, msg_id, at)
            SELECT 'message_read', 'read-cursor-v1:' || team || ':' || to_agent || ':' || id, team, to_agent, id, ?
            FROM messages ORDER BY id
        """
        with self.open() as db:
            db.execute(sql, stamp(self._clock))


class JsonlStore(Store):
    """A store in files of JSON lines. An empty messages.db stays beside the files."""

    def add(self, team: str, sender: str, recipient: str, body: str) -> None:
        self._append("message_sent", {"team": team, "from": sender, "to": recipient, "body": body})

    def unread(self, team: str, agent: str) -> list[Message]:
        read = {event["msg_id"] for event in self._events("message_read")}
        return [
            Message(
                id=event["id"],
                team=team,
                sender=event["from"],
                recipient=agent,
                body=event["body"],
                sent_at=event["at"],
            )
            for event in self._events("message_sent")[int(self._cursors().get(f"{team}\t{agent}", 0)) :]
            if (event["team"], event["to"]) == (team, agent) and event["id"] not in read
        ]

    def mark_read(self, team: str, agent: str, messages: list[Message]) -> None:
        for message in messages:
            self._append("message_read", {"msg_id": message.id, "team": team, "agent": agent})

    def move_cursor(self, team: str, agent: str) -> None:
        cursors = self._cursors() | {f"{team}\t{agent}": str(len(self._events("message_sent")))}
        text = "".join(f"{role}\t{count}\n" for role, count in cursors.items())
        (self.folder / "read-cursors.tsv").write_text(text, encoding="utf-8")

    def history(self, team: str) -> list[Message]:
        sent = (event for event in self._events("message_sent") if event["team"] == team)
        return [
            Message(id=e["id"], team=team, sender=e["from"], recipient=e["to"], body=e["body"], sent_at=e["at"])
            for e in sent
        ]

    def _cursors(self) -> dict[str, str]:
        return dict(line.rsplit("\t", 1) for line in self._lines("read-cursors.tsv"))

    def _events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in map(json.loads, self._lines("events.jsonl")) if event["type"] == kind]

    def _lines(self, name: str) -> list[str]:
        path = self.folder / name
        return path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []

    def _append(self, kind: str, fields: dict[str, str]) -> None:
        event = {"type": kind, "id": self._ids.uuid(), **fields, "at": stamp(self._clock)}
        (self.folder / ".read-cursor-v1").touch()
        with (self.folder / "events.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(event, ensure_ascii=False, separators=(",", ":")) + "\n")


def open_store(root: Path, generation: Generation, team: str, clock: Clock, ids: Ids, journal: Journal) -> Store:
    """Opens a team's store, or with no `team` the shared one."""
    folder = root / "db" / "teams" / team if team and generation is Generation.PER_TEAM else root / "db"
    kinds: dict[Generation, type[Store]] = {Generation.LEGACY: LegacyStore, Generation.JSONL: JsonlStore}
    return kinds.get(generation, EventStore)(folder, clock, ids, journal)
