"""The simulated daemon's routes, served on loopback."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any
from urllib.parse import unquote

from sweeper.demo.simulation.loopback import Answer, Loopback
from sweeper.demo.simulation.pinkybot.fleet import Fleet
from sweeper.demo.simulation.pinkybot.terms import Delivery, Era, Transport
from sweeper.demo.simulation.transcripts.base import Json

_ROUTE = re.compile(r"/agents/([^/]+)(/message|/stop)?")


class Behaviour(Enum):
    """What the fleet does with the next message."""

    COMPLETE = auto()  # a turn takes it in and finishes
    LEAVE_OPEN = auto()  # a turn takes it in and runs on
    KILL = auto()  # a turn takes it in, the CLI dies, and the session is resumed
    NEVER_SHOW = auto()  # `delivered: true`, and the agent never sees it
    QUEUE = auto()  # `delivered: false, queued: true`
    DROP = auto()  # `delivered: false, queued: false`
    REFUSE = auto()  # answers with `Server.status`, and stores nothing
    HANG_UP = auto()  # as COMPLETE, but the connection closes with no answer
    HANG_UP_UNSEEN = auto()  # the connection closes with no answer, and nothing is stored


_DELIVERIES = {
    Behaviour.NEVER_SHOW: Delivery.VANISHED,
    Behaviour.QUEUE: Delivery.UNREAD,
    Behaviour.DROP: Delivery.HANDOFF_FAILED,
}


@dataclass(frozen=True)
class Request:
    """One call, as it arrived."""

    path: str
    headers: Mapping[str, str]  # names in lower case
    body: Mapping[str, Any]
    signed: bool  # rightly, and within 300 s

    @property
    def agent(self) -> str:
        match = _ROUTE.fullmatch(self.path)
        return unquote(match[1]) if match else ""

    @property
    def text(self) -> str:
        return str(self.body.get("message", ""))


def signature(key: str, caller: str, method: str, path: str, timestamp: str) -> str:
    digest = hmac.digest(key.encode(), f"{caller}\n{method}\n{path}\n{timestamp}".encode(), hashlib.sha256)
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


class Server(Loopback):
    """Serves PinkyBot's API. Given a `clock`, it moves the fleet to that time for each request.

    As with the real daemon, APR lets unsigned requests through, and later eras want a registered caller that is not
    isolated, for every call under /agents. Those also make a new agent the main one, if there is none.
    """

    def __init__(
        self,
        fleet: Fleet,
        key: str = "simulated-fleet-secret",
        *,
        behaviour: Behaviour = Behaviour.COMPLETE,
        clock: Callable[[], datetime] | None = None,
        caller: str | None = "sweeper",
    ) -> None:
        super().__init__()
        self.fleet, self.key, self.behaviour = fleet, key, behaviour
        self.status = 503
        self.answer = "Picked this up again, and finished it."
        self.requests: list[Request] = []  # the messages
        self.controls: list[Request] = []  # the calls that disable, enable or stop an agent, or release a task
        self.isolated: set[str] = set()
        self.main_agent = next(iter(fleet.agents), "")
        self._display_names: dict[str, str] = {}
        self._clock = clock or fleet.clock
        if caller and fleet.era > Era.APR and caller not in fleet.agents:
            fleet.agent(caller, start=False)

    def handle(self, method: str, path: str, headers: Mapping[str, str], body: Mapping[str, Any]) -> Answer:
        if method == "PUT" or (method == "POST" and path.endswith("/stop")):
            return self._control(method, path, headers, body)
        if path == "/agents" or (method == "GET" and _ROUTE.fullmatch(path)):
            return self._registry(method, Request(path, headers, body, self._signed(method, path, headers)))
        if method == "POST":
            return self.post(path, headers, body)
        if (method, path) == ("GET", "/api"):
            return 200, {"name": "pinky", "started_at": self.fleet.started_at.timestamp()}
        return 404, {"detail": "Not Found"}

    def post(self, path: str, headers: Mapping[str, str], body: Mapping[str, Any]) -> Answer:
        self.fleet.at(self._clock())
        request = Request(path, headers, body, self._signed("POST", path, headers))
        self.requests.append(request)
        if self.behaviour is Behaviour.HANG_UP_UNSEEN:
            return None
        if refusal := self._refusal(request):
            self.fleet.log.request("POST", path, refusal[0])
            return refusal[0], {"detail": refusal[1]}
        answer = self._accept(request)
        return None if self.behaviour is Behaviour.HANG_UP else (200, answer)

    def _control(self, method: str, path: str, headers: Mapping[str, str], body: Mapping[str, Any]) -> Answer:
        self.fleet.at(self._clock())
        request = Request(path, headers, body, self._signed(method, path, headers))
        self.controls.append(request)
        if refusal := self._refusal(request):
            return refusal[0], {"detail": refusal[1]}
        if path.startswith("/tasks/"):
            self.fleet.tasks.release(task := int(path.removeprefix("/tasks/")))
            return 200, {"id": task, **body}
        agent = self.fleet.agents[request.agent]
        if method == "POST":
            sessions = int(agent.connected)
            agent.stop()
            return 200, {"agent": agent.name, "status": "stopped", "sessions_closed": sessions}
        if "enabled" in body:
            (agent.enable if body["enabled"] else agent.disable)()
        return 200, self._card(agent.name)

    def _registry(self, method: str, request: Request) -> Answer:
        if not self._admits(request):
            return 401, {"detail": "Unauthorized"}
        agents, name = self.fleet.agents, request.agent or request.body.get("name", "")
        if (method, request.path) == ("GET", "/agents"):
            return 200, {"agents": list(map(self._card, agents)), "count": len(agents), "main_agent": self.main_agent}
        if method == "POST" and name in agents and self.fleet.era > Era.APR:
            return 409, {"detail": f"Agent '{name}' already exists"}
        if method == "POST" and name not in agents:
            self.fleet.agent(name, start=False)
            self._display_names[name] = request.body.get("display_name", "")
            if self.fleet.era > Era.APR:
                self.main_agent = self.main_agent or name
        return (200, self._card(name)) if name in agents else (404, {"detail": f"Agent '{name}' not found"})

    def _card(self, name: str) -> Json:
        shown = self._display_names.get(name) or name
        later = {} if self.fleet.era is Era.APR else {"isolated": name in self.isolated}
        return {"name": name, "display_name": shown, "enabled": self.fleet.agents[name].enabled, **later}

    def _signed(self, method: str, path: str, headers: Mapping[str, str]) -> bool:
        caller, stamp = headers.get("x-pinky-agent", ""), headers.get("x-pinky-timestamp", "")
        # A real daemon goes by its host's clock, and so does a route, whatever time the fleet is pretending.
        clocks = (self.fleet.now.timestamp(), time.time())
        if not stamp.isdecimal() or min(abs(int(stamp) - now) for now in clocks) > 300:
            return False
        return signature(self.key, caller, method, unquote(path), stamp) == headers.get("x-pinky-signature")

    def _admits(self, request: Request) -> bool:
        if self.fleet.era is Era.APR:
            return request.signed or "origin" not in request.headers
        return request.signed and request.headers.get("x-pinky-agent") in self.fleet.agents.keys() - self.isolated

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        if not self._admits(request):
            return 401, "Unauthorized"
        if self.behaviour is Behaviour.REFUSE:
            return self.status, "Refused"
        if request.agent not in self.fleet.agents and not request.path.startswith("/tasks/"):
            return 404, f"Agent '{request.agent}' not found"
        required = ("from_agent", "message") if request.path.endswith("/message") else ()
        if not all(isinstance(request.body.get(field), str) for field in required):
            return 422, "from_agent and message are required"
        return None

    def _accept(self, request: Request) -> Json:
        body, agent = request.body, self.fleet.agents[request.agent]
        message = self.fleet.broker.send(
            body["from_agent"],
            agent.name,
            request.text,
            _DELIVERIES.get(self.behaviour, Delivery.LIVE),
            parent_id=body.get("parent_message_id"),
            answer=self.answer if self.behaviour in (Behaviour.COMPLETE, Behaviour.HANG_UP) else None,
            content_type=body.get("content_type", "text"),
            priority=body.get("priority", 0),
            metadata=body.get("metadata"),
        )
        if self.behaviour is Behaviour.KILL and message.delivered:
            agent.crash()
            agent.resume()
        kept = self.behaviour is Behaviour.QUEUE or (self.behaviour is not Behaviour.DROP and self.fleet.era < Era.AUG2)
        answer = {"delivered": message.delivered, "queued": kept and not message.delivered, "message_id": message.id}
        confirmed = message.delivered and agent.transport is Transport.SDK
        later = {} if self.fleet.era is Era.APR else {"confirmed": confirmed}
        return {**answer, "from": message.sender, "to": agent.name, **later}
