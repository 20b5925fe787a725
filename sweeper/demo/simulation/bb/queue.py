"""A thread's queue, and the life of one row in it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any, Protocol

from sweeper.demo.simulation.bb.store import Store, compact, milliseconds
from sweeper.demo.simulation.bb.terms import Era, Execution, Fate, Parts, Request, as_parts

_TABLE = "queued_thread_messages"
_STALE_CLAIM = timedelta(minutes=5)
_EDIT_LEASE = timedelta(minutes=2)
_RETRIES = (timedelta(seconds=15), timedelta(minutes=1), timedelta(minutes=5))


class Owner(Protocol):
    """What a queue needs of its thread."""

    id: str
    status: str
    execution: Execution
    archived: bool
    destroyed: bool
    paused: bool
    queue: "Queue"

    def send(self, content: str | Parts, sender: str | None = None, **data: Any) -> Request: ...


@dataclass(eq=False)
class Row:
    store: Store = field(repr=False)
    thread: Owner
    id: str
    parts: Parts
    sender: str | None
    execution: Execution
    claimed_at: datetime | None = None
    not_before: datetime | None = None
    held: bool = False  # until a person or a plugin acts
    failures: int = 0
    edit_held_until: datetime | None = None

    def change(self, **columns: object) -> None:
        self.store.change(_TABLE, self.id, **columns)

    def claim(self) -> None:
        self.change(claimed_at=self.store.stamp(), claim_token=self.store.new_id("qclaim"))
        self.claimed_at = self.store.clock.now

    def release(self) -> None:
        self.claimed_at = None
        self.change(claimed_at=None, claim_token=None)

    def delete(self) -> None:
        self.thread.queue.rows.remove(self)
        self.store.db.delete(_TABLE, {"id": self.id})

    def dispatch(self, fate: Fate = Fate.ACCEPTED) -> Request:
        """Sends the row. The row goes, and a request with no trace of its id appears."""
        self.delete()
        return self.thread.send(self.parts, self.sender, execution=self.execution, fate=fate)

    def fail(self, reason: str = "Environment is not ready") -> None:
        """Fails one attempt to send it. Before NEW it is only logged, twice, and tried again for ever."""
        self.release()
        fields = {"threadId": self.thread.id, "err": {"type": "ApiError", "message": reason, "status": 409}}
        if self.store.era < Era.NEW:
            self.store.log.write("Queued message auto-send failed", 40, queuedMessageId=self.id, **fields)
            self.store.log.write("Queued message auto-send sweep failed", 40, **fields)
            return
        self.store.log.write("Queued message dispatch failed", 40, queuedMessageId=self.id, **fields)
        self.failures += 1
        self.held = self.failures > len(_RETRIES)
        self.not_before = None if self.held else self.store.clock.now + _RETRIES[self.failures - 1]
        retry = self.not_before and milliseconds(self.not_before)
        self.change(failure_reason=reason, failure_count=self.failures, next_attempt_at=retry)

    def wait_on(self, kind: str, **details: object) -> None:
        """Records what the row waits on. NEW only, as are the next three."""
        self.change(waiting_on=compact({"kind": kind, **details}))

    def schedule(self, moment: datetime) -> None:
        self.not_before = moment
        self.wait_on("time")
        self.change(send_at=milliseconds(moment))

    def hold(self, plugin: str) -> None:
        self.held = True
        self.wait_on("plugin", pluginId=plugin, reason="over budget")
        self.change(wait_holder=f"plugin:{plugin}")

    def open_in_editor(self) -> None:
        """Takes or renews the lease. It stops the drain, but not a force-send, and the API does not show it."""
        self.edit_held_until = self.store.clock.now + _EDIT_LEASE
        self.change(edit_held_until=milliseconds(self.edit_held_until))


class Queue:
    def __init__(self, store: Store, thread: Owner) -> None:
        self._store, self._thread = store, thread
        self.rows: list[Row] = []
        self._added = 0

    def add(self, content: str | Parts, sender: str | None = None, *, execution: Execution | None = None) -> Row:
        store, thread = self._store, self._thread
        parts, execution = as_parts(content, store.era), execution or thread.execution
        self._added += 1
        columns = {"content": compact(parts), "sender_thread_id": sender, "sort_key": f"a{self._added:04}"}
        row_id = store.add(_TABLE, "qmsg", thread_id=thread.id, **columns, **asdict(execution))
        self.rows.append(
            Row(store, thread, row_id, parts, sender=sender if store.era > Era.MAY else None, execution=execution)
        )
        return self.rows[-1]

    def send_together(self) -> Request:
        """Sends all rows as one request, as grouped rows go from AUG."""
        rows = list(self.rows)
        parts = [part for row in rows for part in (*as_parts("\n\n", self._store.era), *row.parts)][1:]
        for row in rows:
            row.delete()
        return self._thread.send(parts, inputGroups=[row.parts for row in rows])

    def drain(self) -> Request | None:
        """Frees stale claims, and sends the first row that is due, if the thread can take it."""
        thread, now = self._thread, self._store.clock.now
        for row in self.rows:
            if row.claimed_at and now - row.claimed_at > _STALE_CLAIM:
                row.release()
        first = next(self._due(now), None)
        if not first or thread.status != "idle" or thread.archived or thread.paused:
            return None
        if not thread.destroyed:
            return first.dispatch()
        first.fail()
        return None

    def _due(self, now: datetime) -> Iterator[Row]:
        ahead_of_edits = takewhile(lambda row: (row.edit_held_until or now) <= now, self.rows)
        return (row for row in ahead_of_edits if not (row.claimed_at or row.held) and (row.not_before or now) <= now)
