"""Sends through PinkyBot's signed routes.

They share the daemon with the fleet's own delivery, but not the scheduler.
"""

import json
import shlex
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from sweeper.config.keys import read_key
from sweeper.core.errors import UsageError, first_line
from sweeper.core.facts import WorkFacts
from sweeper.core.fleet_http import call_fleet
from sweeper.core.incidents import SendStatus
from sweeper.core.send_statuses import UNAVAILABLE
from sweeper.recovery.message import Message
from sweeper.recovery.policy import KEY_REFUSED
from sweeper.recovery.routes.base import Condition, ContainingRoute, Readiness, Receipt
from sweeper.recovery.routes.pinkybot_key import PinkyBotRegistrar, check_caller, signed_headers

if TYPE_CHECKING:
    import httpx

_CHECK_PATIENCE = 5.0  # seconds
_FIXES = {
    401: "check the key, and that {sender!r} is registered as an agent",
    403: "{sender!r} must not be an isolated agent",
    404: "check that url names the daemon of this install",
}


class PinkyBotRoute(ContainingRoute):
    name = "pinkybot"
    shares = "the daemon, not the scheduler"
    registrar = PinkyBotRegistrar()
    # Its daemon writes that file anew, and keeps the servers that it finds there.
    mcp_step = "For PinkyBot, merge this into .mcp.json in each agent's working directory:"

    def check(self) -> Readiness:
        url, _ = self._access()
        import httpx  # a sweep with no address needs none

        patience = min(self.setup.recovery.timeout.total_seconds(), _CHECK_PATIENCE)
        try:
            response = call_fleet("GET", f"{url}/api", patience)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            return Readiness(
                Condition.DOWN, f"the daemon does not answer ({first_line(error)}); start it, or check url"
            )
        if response.status_code in (502, 503, 504):
            return Readiness(Condition.DOWN, f"the daemon answers HTTP {response.status_code}; look at its log")
        return Readiness(Condition.READY, "the daemon answers")

    def send(self, message: Message) -> Receipt:
        parent = message.parent_ref
        body = {
            "from_agent": self.setup.recovery.sender,
            "message": message.text,
            "content_type": "task_request" if message.enclosures else "text",
            "parent_message_id": int(parent) if parent and parent.isdecimal() else None,
            "metadata": {"sweeper": message.markers},
        }
        answer = self._call("POST", "/message", body)
        if isinstance(answer, Receipt):
            return answer
        if answer.get("delivered") is True:
            return Receipt(SendStatus.SENT, "the daemon took it")
        if answer.get("delivered") is not False:
            return Receipt(SendStatus.UNKNOWN, "the answer to it was not PinkyBot's")
        if answer.get("queued"):
            return Receipt(SendStatus.STRANDED, "the daemon could not deliver it, and left it unread in the inbox")
        return Receipt(SendStatus.FAILED, "the daemon could not deliver it")

    def how_to_answer(self, work: WorkFacts) -> str:
        if work.kind == "prompt":
            chat = json.loads(work.send_options or "{}")
            if chat.get("platform", "web") == "web":
                return "Answer in plain text, which the web chat shows"
            return f"Answer with your `send` tool, on {chat['platform']} in the chat {chat['chat_id']}"
        return super().how_to_answer(work) + (f", as a reply to #{work.ref}" if work.ref else "")

    def contain(self) -> Receipt:
        """Disables and stops the agent.

        Disabling alone leaves the session running, and stopping alone is undone by the next message.
        """
        for step, method, tail, body in (("disable", "PUT", "", {"enabled": False}), ("stop", "POST", "/stop", {})):
            if isinstance(answer := self._call(method, tail, body), Receipt):
                return Receipt(answer.status, f"the call to {step} it failed: {answer.detail}")
        return Receipt(SendStatus.SENT, "the daemon disabled it and stopped it")

    def undo(self) -> str:
        return f"run `sweeper contain {shlex.quote(self.setup.agent.agent)} --undo --act`"

    def restore(self) -> Receipt:
        answer = self._call("PUT", "", {"enabled": True})
        return answer if isinstance(answer, Receipt) else Receipt(SendStatus.SENT, "the daemon enabled it")

    def release_task(self, ref: str) -> Receipt:
        answer = self._call("PUT", "", {"status": "pending", "assigned_agent": ""}, ("tasks", ref))
        return answer if isinstance(answer, Receipt) else Receipt(SendStatus.SENT, "the daemon released it")

    def _access(self) -> tuple[str, str]:
        assert self.setup.fleet
        source = self.setup.fleet.config
        if not source.url:
            raise UsageError(f"source {source.path} has no url; give it one in the config, with key_file or key_env")
        check_caller(self.setup.recovery.sender)
        return source.url.rstrip("/"), read_key(source, self.setup.environment)

    def _call(
        self, method: str, tail: str, body: object, about: tuple[str, str] | None = None
    ) -> dict[str, Any] | Receipt:
        """Returns the daemon's answer about this agent or the named thing, or else what went wrong."""
        import httpx  # most sweeps send nothing

        (url, key), recovery = self._access(), self.setup.recovery
        kind, name = about or ("agents", self.setup.agent.agent)
        headers = signed_headers(key, recovery.sender, method, f"/{kind}/{name}{tail}")
        url = f"{url}/{kind}/{quote(name, safe='')}{tail}"
        try:
            response = call_fleet(method, url, recovery.timeout.total_seconds(), json=body, headers=headers)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError) as error:
            return Receipt(SendStatus.FAILED, f"the daemon could not be reached: {first_line(error)}")
        except httpx.HTTPError as error:
            return Receipt(SendStatus.UNKNOWN, f"the daemon gave no answer: {first_line(error)}")
        return self._read(response)

    def _read(self, response: "httpx.Response") -> dict[str, Any] | Receipt:
        code = response.status_code
        if code >= 500:  # the message is stored and injected before the answer is made
            return Receipt(SendStatus.UNKNOWN, UNAVAILABLE if code == 503 else f"the daemon answered HTTP {code}")
        if code >= 300:
            fix = _FIXES.get(code, "check the url").format(sender=self.setup.recovery.sender)
            refusal = KEY_REFUSED if code in (401, 403) else "the daemon refused it"
            return Receipt(SendStatus.FAILED, f"{refusal} with HTTP {code}; {fix}")
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            return Receipt(SendStatus.UNKNOWN, f"the answer to it (HTTP {code}) was not PinkyBot's")
