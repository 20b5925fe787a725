"""A thread: its requests, its turns, and what a person can do to it."""

from sweeper.demo.simulation.bb.events import Events
from sweeper.demo.simulation.bb.host import Host
from sweeper.demo.simulation.bb.queue import Queue
from sweeper.demo.simulation.bb.store import Store, compact
from sweeper.demo.simulation.bb.terms import Era, Execution, Fate, Parts, Request, as_parts

_PROJECT = "proj_simulation"


class Thread:
    id: str

    def __init__(self, store: Store, host: Host, title: str, parent: "Thread | None", **columns: object) -> None:
        self._store, self.era, self.title, self.parent = store, store.era, title, parent
        place = {"project_id": _PROJECT, "host_id": host.id, "path": "/srv/checkout", "status": "ready"}
        self._environment = store.add("environments", "env", **place)
        row = {"project_id": _PROJECT, "environment_id": self._environment, "provider_id": "codex", "title": title}
        self.id = store.add("threads", "thr", **row, status="idle", parent_thread_id=parent and parent.id, **columns)
        self.events, self.queue = Events(store, self.id), Queue(store, self)
        self.status, self.execution = "idle", Execution()
        self.turn: str | None = None
        self.question: str | None = None  # the open interaction
        self.requests: list[Request] = []
        self.archived = self.destroyed = self.paused = False
        self._dropped: Request | None = None

    # Requests

    def send(
        self,
        content: str | Parts,
        sender: str | None = None,
        *,
        execution: Execution | None = None,
        fate: Fate = Fate.ACCEPTED,
        **data: object,
    ) -> Request:
        """Sends a request. `sender` is a thread's id, or None for a person. `data` goes into the event as it is."""
        parts, execution = self._headed(as_parts(content, self.era), sender), execution or self.execution
        first, request_id = not self.events.sequence, self._store.new_id("creq")
        target = {"kind": "auto", "expectedTurnId": self.turn} if self.turn else {"kind": "new-turn"}
        event = {
            "requestId": request_id,
            "source": "spawn" if first else "tell",
            "initiator": "agent" if sender else "user",
            "senderThreadId": sender,
            **({"systemMessageKind": "unlabeled"} if self.era > Era.MAY else {}),
            "input": parts,
            "target": {"kind": "thread-start"} if first else target,
            "execution": execution.as_json(),
        }
        sequence = self.events.write("client/turn/requested", **event | data)
        self.requests.append(request := Request(request_id, sequence, parts, sender, execution))
        if fate is Fate.ACCEPTED:
            self.accept(request)
        elif fate is Fate.REFUSED:
            self._refuse(request)
        elif fate is Fate.SILENT:
            self._dropped = request
            self._become("active")
        return request

    def accept(self, request: Request) -> None:
        # May's adapter credits the next turn to the oldest request that it has not seen answered.
        credited = self._dropped if self._dropped and self.era is Era.MAY else request
        self._dropped = None
        self.events.write("turn/input/accepted", self.turn or self.begin(), clientRequestId=credited.id)

    def edit(self, request: Request, text: str) -> Request:
        self.events.cut(request.sequence)
        self.requests, self.turn = self.requests[: self.requests.index(request)], None
        return self.send(text)

    def _refuse(self, request: Request) -> None:
        detail = "the provider would not start a turn"
        if self.era > Era.MAY:
            self.events.write("client/turn/rejected", requestId=request.id, reason="command_failed", message=detail)
        self.events.write("system/error", code="thread_command_failed", message="Command failed", detail=detail)
        self._become("error")

    def _headed(self, parts: Parts, sender: str | None) -> Parts:
        if sender in (None, self.id):
            return parts
        hint = f'; reply with `bb thread tell {sender} "<your response>"`' if self.era is Era.MAY else ""
        return [{**parts[0], "text": f"[bb message from thread:{sender}{hint}]\n\n{parts[0]['text']}"}, *parts[1:]]

    # Turns

    def begin(self) -> str:
        """Begins a turn. Called by itself, this is a turn that the provider started with no request."""
        self.turn, self.paused = self._store.ids.uuid(), False
        self.events.write("turn/started", self.turn)
        self._become("active")
        return self.turn

    def run(self, command: str) -> None:
        assert self.turn
        self.events.item(self.turn, "commandExecution", command=command, status="completed")

    def finish(self, answer: str | None = "Done.", *, tell_parent: bool = True) -> None:
        """Ends the turn. With no answer, the turn ends with no item at all."""
        assert self.turn
        if answer is not None:
            self.events.item(self.turn, "agentMessage", text=answer)
            usage = {"totalTokens": 1500, "inputTokens": 1200, "cachedInputTokens": 0, "outputTokens": 300}
            self.events.write("thread/tokenUsage/updated", self.turn, tokenUsage={"total": usage, "last": usage})
        self._end("completed", tell_parent)

    def fail(
        self, category: str = "overloaded", detail: str = "the model is unavailable", http: int | None = None
    ) -> None:
        info = {"category": category, "providerCode": None, "httpStatusCode": http}
        failure = {"message": "Provider error", "detail": detail, "willRetry": False, "errorInfo": info}
        self.events.write("provider/error", self.turn, **failure)
        self._end("failed", True)

    def interrupt(self, reason: str) -> None:
        self._end("interrupted", True)
        self.events.write("system/thread/interrupted", reason=reason)
        if reason == "host-daemon-restarted" and self.era is Era.NEW:
            self._become("error")

    def _end(self, status: str, tell_parent: bool) -> None:
        if self.turn:
            self.events.write("turn/completed", self.turn, status=status)
        self.turn = None
        self._close_question("interrupted")
        self._become("error" if status == "failed" else "idle")
        if self.parent and tell_parent:
            self.parent.hear_of(status, self)

    def hear_of(self, status: str, *children: "Thread") -> None:
        """Sends bb's own notice to a parent. Children that end together share one."""
        text = "[bb system]\n\n" + "\n".join(f"@thread:{child.id} {status}." for child in children)
        labels = {"systemMessageKind": f"child-{status}"}
        subject: dict[str, object] = {"kind": "thread", "threadId": children[0].id}
        if len(children) > 1:
            labels["systemMessageKind"], subject = (
                "child-outcome-batch",
                {"kind": "thread-batch", "count": len(children)},
            )
        data = {**labels, "systemMessageSubject": subject} if self.era > Era.MAY else {}
        self.send(text, None, execution=None, fate=Fate.ACCEPTED, initiator="system", **data)

    # People

    def ask(self, command: str = "git push") -> None:
        assert self.turn
        self.events.item(self.turn, "commandExecution", finished=False, command=command, status="pending")
        payload = compact({"kind": "approval", "subject": {"kind": "command", "command": command}})
        row = {"thread_id": self.id, "turn_id": self.turn, "status": "pending", "payload": payload}
        self.question = self._store.add("pending_interactions", "pint", **row)

    def approve(self) -> None:
        self._close_question("resolved")

    def stop(self) -> None:
        self.interrupt("manual-stop")
        self.paused = self.era is Era.NEW

    def archive(self) -> None:
        if self.status == "active":
            self.stop()
        self.archived = True
        self._store.change("threads", self.id, archived_at=self._store.stamp())

    def destroy_environment(self) -> None:
        self.destroyed = True
        self._store.change("environments", self._environment, status="destroyed")

    def rebuild_environment(self) -> None:
        self.destroyed = False
        self._store.change("environments", self._environment, status="ready")

    def _close_question(self, status: str) -> None:
        if self.question:
            self._store.change("pending_interactions", self.question, status=status, resolved_at=self._store.stamp())
        self.question = None

    def _become(self, status: str) -> None:
        self.status = status
        self._store.change("threads", self.id, status=status)
