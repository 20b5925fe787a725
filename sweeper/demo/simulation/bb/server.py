"""The routes of bb's API that sweeper calls, served on loopback. Each changes the store as bb does."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any

from sweeper.demo.simulation.bb.install import Bb
from sweeper.demo.simulation.bb.queue import Row
from sweeper.demo.simulation.bb.terms import Era, Execution, Fate
from sweeper.demo.simulation.bb.thread import Thread
from sweeper.demo.simulation.loopback import Answer, Loopback

_ROUTE = re.compile(r"/api/v1/threads/([^/]+)(?:/queued-messages/([^/]+))?(/send|/queued-messages|/interactions)?")
_MODES = ("auto", "start", "steer")
_LATER_MODES = ("steer-if-active", "queue-if-active")


class Fault(Enum):
    HANG_UP = auto()  # it is done, and the connection closes with no answer
    HANG_UP_UNSEEN = auto()  # the same, and nothing is done
    REFUSE = auto()  # 409, and nothing is done


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: Mapping[str, Any]

    @property
    def kind(self) -> str:
        """One of `read`, `delete`, `force-send`, `send` and `queue`."""
        if self.method != "POST":
            return "delete" if self.method == "DELETE" else "read"
        if not self.path.endswith("/send"):
            return "queue"
        return "force-send" if "/queued-messages/" in self.path else "send"

    @property
    def text(self) -> str:
        return "".join(part.get("text", "") for part in self.body.get("input", ()))


class Server(Loopback):
    """Serves bb's API. Given a `clock`, it moves the install to that time for each request."""

    def __init__(self, bb: Bb, *, clock: Callable[[], datetime] | None = None) -> None:
        super().__init__()
        self.bb, self._clock = bb, clock or bb.clock
        self.calls: list[Call] = []  # all but the reads
        self.fate = Fate.ACCEPTED
        self.answer: str | None = "Picked this up again, and finished it."  # None leaves the turn open
        self.faults: dict[str, Fault] = {}  # by the kind of call
        self.before: Callable[[Call], None] = lambda call: None  # lets something happen just ahead of a call
        bb.port = self.port
        bb.restart_server(downtime=0)

    def handle(self, method: str, path: str, headers: Mapping[str, str], body: Mapping[str, Any]) -> Answer:
        self.bb.at(self._clock())
        call = Call(method, path, body)
        if call.kind != "read":
            self.calls.append(call)
        self.before(call)
        fault = self.faults.get(call.kind)
        if fault is Fault.REFUSE:
            return _error(409, "invalid_request", "Refused")
        if fault is Fault.HANG_UP_UNSEEN:
            return None
        answer = self._guard(method, headers) or self._route(call)
        return None if fault else answer

    def _guard(self, method: str, headers: Mapping[str, str]) -> Answer:
        if self.bb.era is Era.NEW and "origin" in headers:
            return _error(403, "forbidden", "Origin is not allowed")
        if self.bb.era is Era.NEW and method == "POST" and headers.get("content-type") != "application/json":
            return _error(415, "invalid_request", "Expected JSON")
        return None

    def _route(self, call: Call) -> Answer:
        if call.path == "/health":
            return 200, {"ok": True}
        match = _ROUTE.fullmatch(call.path)
        if not match or not (thread := self.bb.threads.get(match[1])):
            return _error(404, "thread_not_found", "Thread not found")
        if call.kind == "read":
            return 200, _read(thread, match[3])
        if not match[2]:
            return self._send(thread, call)
        row = next((row for row in thread.queue.rows if row.id == match[2]), None)
        if not row:
            return _error(404, "invalid_request", "Queued message not found")
        if call.kind == "force-send":
            return self._force(thread, row)
        row.delete()
        return 200, {"ok": True}

    def _force(self, thread: Thread, row: Row) -> Answer:
        if row.claimed_at:
            return _error(409, "invalid_request", "Queued message is already being sent")
        if refusal := self._refusal(thread) or self._away():
            return refusal
        row.dispatch(self.fate)
        self._work(thread)
        return 200, {"ok": True, "queuedMessage": _row_json(row), **self._delivery()}

    def _send(self, thread: Thread, call: Call) -> Answer:
        body, era = call.body, self.bb.era
        mode, sender = body.get("mode"), body.get("senderThreadId")
        if not body.get("input") or (call.kind == "send" and mode not in _MODES + _LATER_MODES * (era > Era.MAY)):
            return _error(400, "invalid_request", "Invalid body")
        if sender and sender not in self.bb.threads:
            return _error(400, "invalid_request", "senderThreadId must reference a live thread")
        execution = _execution(thread, body)
        if call.kind == "queue":
            return 201, _row_json(thread.queue.add(body["input"], sender, execution=execution))
        if era is Era.MAY:
            thread.rebuild_environment()
        if refusal := self._refusal(thread):
            return refusal
        if mode == "start" and thread.status == "active":
            return _error(409, "invalid_request", "Thread is already active")
        if (mode == "queue-if-active" and thread.status == "active") or (era is Era.NEW and self._away()):
            row = thread.queue.add(body["input"], sender, execution=execution)
            row.wait_on("host-offline" if self._away() else "thread-busy")
            return 200, {"ok": True, **self._delivery(row)}
        return self._request(thread, body, execution)

    def _request(self, thread: Thread, body: Mapping[str, Any], execution: Execution) -> Answer:
        if not (away := self._away()):
            thread.send(body["input"], body.get("senderThreadId"), execution=execution, fate=self.fate)
            self._work(thread)
        elif self.bb.era is Era.MAY and thread.status == "idle":  # written anyway, and never delivered
            thread.send(body["input"], body.get("senderThreadId"), execution=execution, fate=Fate.LOST)
        return away or (200, {"ok": True, **self._delivery()})

    def _refusal(self, thread: Thread) -> Answer:
        if thread.archived:
            return _error(409, "invalid_request", "Thread is archived")
        if thread.question:
            return _error(409, "awaiting_user_interaction", "Thread is awaiting user interaction.")
        return _error(409, "thread_environment_unavailable", "Environment is not ready") if thread.destroyed else None

    def _away(self) -> Answer:
        return None if self.bb.host.connected else _error(502, "host_disconnected", "Host is not connected")

    def _work(self, thread: Thread) -> None:
        """Runs the thread's turns. A turn that completes releases the rows behind it."""
        while self.answer and thread.turn:
            thread.finish(self.answer)
            thread.queue.drain()

    def _delivery(self, queued: Row | None = None) -> dict[str, object]:
        if self.bb.era < Era.NEW:
            return {}
        return {"delivery": "queued", "queuedMessage": _row_json(queued)} if queued else {"delivery": "sent"}


def _read(thread: Thread, what: str | None) -> object:
    if what == "/queued-messages":
        return [_row_json(row) for row in thread.queue.rows if not row.claimed_at]
    if what == "/interactions":
        return [{"id": thread.question, "threadId": thread.id, "status": "pending"}] if thread.question else []
    state = {"status": thread.status, "archivedAt": 1 if thread.archived else None, "deletedAt": None}
    return {"id": thread.id, "title": thread.title, **state, "runtime": {"displayStatus": thread.status}}


def _execution(thread: Thread, body: Mapping[str, Any]) -> Execution:
    chosen = {name: body.get(name, usual) for name, usual in thread.execution.as_json().items()}
    return Execution(chosen["model"], chosen["permissionMode"], chosen["reasoningLevel"], chosen["serviceTier"])


def _row_json(row: Row) -> dict[str, object]:
    return {"id": row.id, "content": row.parts, **row.execution.as_json()}


def _error(status: int, code: str, message: str) -> Answer:
    return status, {"code": code, "message": message}
