"""The losses that a run recovers from. Each knows the truth: which copies of its work a turn took in."""

import json
import time
from contextlib import contextmanager
from datetime import timedelta

import httpx

from sweeper.config import SourceConfig
from sweeper.demo.simulation import Behaviour, Era, Fleet, Server, bb

WORK = "Review the refund branch."
PATIENCE = 0.2  # seconds that a sweep waits in a round in which the fleet is slow
FAULTS = ("none", "refuse", "drop", "no answer", "no answer, unseen", "time out", "time out, unseen")
FAULTS += ("late", "no answer, late", "time out, late")
_LATE_BY = timedelta(minutes=20)  # long enough for a careless sweep to send again


class Trouble:
    """`fault` is what the fleet does with each call that would change something."""

    def __init__(self, folder, install, server):
        self.install, self.server, self.truth = install, server, folder / "truth.json"
        self.fault, self.arrivals, self.notices = "none", [], 0
        self.backlog = []  # calls that the fleet has taken, and not yet acted on
        self._handle, server.handle = server.handle, self._serve

    def _serve(self, method, path, headers, body):
        if method == "GET":
            return self._handle(method, path, headers, body)
        fault = self.fault if self.is_struck(method) else "none"
        if fault == "refuse":
            return 409, {"detail": "Refused"}
        if fault == "late" and method == "DELETE":  # a fleet that says it has deleted a row has done so
            fault = "none"
        if fault.endswith("late"):
            self.backlog.append((self.install.now + _LATE_BY, (method, path, headers, body)))
            answer = 200, {"ok": True, "delivered": True}
        else:
            answer = None if fault.endswith("unseen") else self.accept(fault, method, path, headers, body)
        self.publish()
        if fault.startswith("time out"):
            time.sleep(PATIENCE * 1.5)
        return None if fault.startswith(("no answer", "time out")) else answer

    def is_struck(self, method):
        return True

    def row(self):
        return None

    def pass_time(self, minutes, _chance):
        httpx.get(f"{self.server.url}/api", trust_env=False, verify=False)  # behind any call that a dead sweep left
        self.install.wait(minutes=minutes)
        while self.backlog and self.backlog[0][0] <= self.install.now:
            self.accept("none", *self.backlog.pop(0)[1])
        self.publish()

    def publish(self):
        draft = self.truth.with_suffix(".new")
        draft.write_text(json.dumps({"arrivals": self.arrivals, "row": self.row(), **self.facts}))
        draft.replace(self.truth)

    def arrive(self, text):
        self.arrivals.append({"text": text, "at": self.install.now.isoformat()})


class LostAssignment(Trouble):
    """A PinkyBot agent crashed in the turn that had the work."""

    def __init__(self, folder, fleet, server):
        super().__init__(folder, fleet, server)
        lead, reviewer = fleet.agent("lead"), fleet.agent("reviewer")
        self.facts = {"agent": "reviewer", "sender": "lead", "sent_at": fleet.now.isoformat()}
        lead.send(reviewer, WORK)
        reviewer.crash()
        fleet.wait(seconds=20)
        reviewer.resume()
        self.environment = {"KEY": server.key}
        own = SourceConfig(path=str(fleet.root), name="fleet", url=server.url, key_env="KEY")
        self.sources = (own, SourceConfig(path=str(fleet.claude_home)))

    def accept(self, fault, method, path, headers, body):
        self.server.behaviour = Behaviour.DROP if fault == "drop" else Behaviour.COMPLETE
        answer = self._handle(method, path, headers, body)
        if answer[1]["delivered"] and "/reviewer/" in path:
            self.arrive(body["message"])
        self.notices += answer[1]["delivered"] and "/lead/" in path and "re-sent it" in body["message"]
        return answer


class QueueRow(Trouble):
    """A row of a bb queue: stranded on an idle thread, or claimed by a server that died."""

    def __init__(self, folder, install, server, *, claimed, struck):
        super().__init__(folder, install, server)
        self._thread, self._struck = install.thread("review"), struck
        self._thread.send("Get ready.")
        self._thread.finish()
        self.facts = {"agent": self._thread.id, "sender": "user", "sent_at": install.now.isoformat()}
        row = self._thread.queue.add(WORK)
        self.facts["row_id"] = row.id
        if claimed:
            row.claim()
            install.restart_server()
        self.environment = {}
        self.sources = (SourceConfig(path=str(install.root), name="fleet", url=server.url),)

    def is_struck(self, method):
        return method in self._struck

    def row(self):
        return next(("claimed" if row.claimed_at else "queued" for row in self._thread.queue.rows), None)

    def accept(self, fault, method, path, headers, body):
        if fault == "drop":
            return 502, {"code": "host_disconnected", "message": "Host is not connected"}
        answer = self._handle(method, path, headers, body)
        if answer[0] == 200 and method == "POST":
            self.arrive(body["input"][0]["text"] if "input" in body else WORK)
        return answer

    def pass_time(self, minutes, chance):
        """Now and then bb wakes up and sends the row itself."""
        super().pass_time(minutes, chance)
        if chance < 0.1 and self._thread.queue.drain():
            self._thread.finish()
            self.arrive(WORK)
            self.publish()


@contextmanager
def trouble_of(kind, folder, dice):
    if kind == "lost assignment":
        with Fleet(folder, Era.AUG2) as fleet, Server(fleet) as server:
            yield LostAssignment(folder, fleet, server)
    else:
        struck = dice.choice([("POST",), ("POST", "DELETE")])
        with bb.Bb(folder, bb.Era.AUG) as install, bb.Server(install) as server:
            yield QueueRow(folder, install, server, claimed=kind == "orphaned claim", struck=struck)
