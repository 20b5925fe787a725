"""PinkyBot's signed message route. It shares the daemon with the fleet's own delivery, but not the scheduler."""

import base64
import hashlib
import hmac
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import quote

from sweeper.config import RecoveryConfig, SourceConfig
from sweeper.config.keys import read_key
from sweeper.errors import UsageError, first_line
from sweeper.incidents import SendStatus
from sweeper.recovery.letter import Letter
from sweeper.recovery.routes.base import Receipt

if TYPE_CHECKING:
    import httpx

_FIXES = {
    401: "check the key, and that {sender!r} is registered as an agent",
    403: "{sender!r} must not be an isolated agent",
    404: "check that url names the daemon of this install",
}


def sign(key: str, caller: str, method: str, path: str, timestamp: int) -> str:
    signed = f"{caller}\n{method}\n{path}\n{timestamp}"
    digest = hmac.new(key.encode(), signed.encode(), hashlib.sha256).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


class PinkyBotRoute:
    name = "pinkybot"

    def __init__(self, source: SourceConfig, recovery: RecoveryConfig, environment: Mapping[str, str]) -> None:
        if not source.url:
            raise UsageError(f"source {source.path} has no url; give it one in the config, with key_file or key_env")
        self._url, self._key = source.url.rstrip("/"), read_key(source, environment)
        self._sender, self._timeout = recovery.sender, recovery.timeout.total_seconds()

    def send(self, letter: Letter) -> Receipt:
        import httpx  # most sweeps send nothing

        timestamp = int(time.time())  # the daemon holds this against its own clock
        headers = {
            "x-pinky-agent": self._sender,
            "x-pinky-timestamp": str(timestamp),
            "x-pinky-signature": sign(self._key, self._sender, "POST", f"/agents/{letter.agent}/message", timestamp),
        }
        body = {
            "from_agent": self._sender,
            "message": letter.text,
            "content_type": "task_request",
            "parent_message_id": int(letter.parent_ref) if letter.parent_ref else None,
            "metadata": {"sweeper": letter.markers},
        }
        url = f"{self._url}/agents/{quote(letter.agent, safe='')}/message"
        try:
            # No proxy from the environment: it would see the fleet's messages.
            response = httpx.post(url, json=body, headers=headers, timeout=self._timeout, trust_env=False)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError) as error:
            return Receipt(SendStatus.FAILED, f"the daemon could not be reached: {first_line(error)}")
        except httpx.HTTPError as error:
            return Receipt(SendStatus.UNKNOWN, f"the daemon gave no answer: {first_line(error)}")
        return self._read(response)

    def _read(self, response: "httpx.Response") -> Receipt:
        code = response.status_code
        if code >= 500:  # the message is stored and injected before the answer is made
            return Receipt(SendStatus.UNKNOWN, f"the daemon answered HTTP {code}")
        if code >= 300:
            fix = _FIXES.get(code, "check the url").format(sender=self._sender)
            return Receipt(SendStatus.FAILED, f"the daemon refused it with HTTP {code}; {fix}")
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        if answer.get("delivered") is True:
            return Receipt(SendStatus.SENT, "the daemon took it")
        if answer.get("delivered") is not False:
            return Receipt(SendStatus.UNKNOWN, f"the answer to it (HTTP {code}) was not PinkyBot's")
        if answer.get("queued"):
            return Receipt(SendStatus.STRANDED, "the daemon could not deliver it, and left it unread in the inbox")
        return Receipt(SendStatus.FAILED, "the daemon could not deliver it")
