"""Calls an outside service, and sorts its failures. No error holds a secret."""

import ipaddress
import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from sweeper.core.bounded_http import call
from sweeper.core.errors import first_line
from sweeper.core.resources import own_version
from sweeper.core.safe_text import one_line
from sweeper.core.times import as_utc

_LONGEST_QUOTE = 160
_SHORTEST_SECRET = 4
_PLAIN_WORDS = {"alerts", "hook", "hooks", "ping", "services", "webhook", "webhooks"}  # in a path, and no secret
_A_YEAR = 365 * 86400
_SIGN_IN = re.compile(r"""type=["']?password|\b(sign|log)[ -]?(in|on)\b""", re.IGNORECASE)


class DeliveryError(Exception):
    """A service did not take a message. The text is one line, fit to show."""


class BusyError(DeliveryError):
    """The service asks for a later try: after `wait`, if it named one. With `doubles`, twice as long each time."""

    def __init__(self, text: str, wait: timedelta | None = None, doubles: bool = False) -> None:
        super().__init__(text)
        self.wait, self.doubles = wait, doubles


class RejectedError(DeliveryError):
    """The service will never take this message, but may take others."""


class DeadError(DeliveryError):
    """The service will take nothing until a person mends the address or the key."""

    def __init__(self, text: str, for_good: bool = False) -> None:
        super().__init__(text)
        self.for_good = for_good


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    text: str
    summary: str  # the status and the start of the text, fit to show

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_sign_in_page(self) -> bool:
        return self.text.lstrip().startswith("<") and bool(_SIGN_IN.search(self.text))

    def json(self, *path: str) -> Any:
        """Returns the value at that path, or None: an answer may come from a proxy, and be anything."""
        try:
            value = json.loads(self.text)
            for key in path:
                value = value[key]
        except (ValueError, KeyError, TypeError, RecursionError):
            return None
        return value

    def time(self, header: str) -> datetime | None:
        try:
            return as_utc(parsedate_to_datetime(self.headers.get(header, "")))
        except (ValueError, OverflowError):
            return None

    def retry_after(self, now: datetime) -> timedelta | None:
        until = self.time("retry-after")
        return until - now if until else seconds(self.headers.get("retry-after"))


def seconds(value: Any) -> timedelta | None:
    try:
        count = float(value)
    except (TypeError, ValueError):
        return None
    return timedelta(seconds=min(max(count, 0), _A_YEAR)) if math.isfinite(count) else None


class Http:
    def __init__(self, base: str, timeout: timedelta, secrets: Iterable[str] = ()) -> None:
        parts = urlsplit(base)
        self._host, self._timeout = parts.hostname or "", timeout.total_seconds()
        # Any part of a webhook's address but its host may be the secret.
        path = set(parts.path.split("/")) - _PLAIN_WORDS
        in_url = [*path, parts.password or "", *(value for _, value in parse_qsl(parts.query))]
        found = {form for secret in (*secrets, *in_url) for form in (secret, unquote(secret))}
        self._secrets = sorted((s for s in found if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)

    def request(
        self, method: str, url: str, body: bytes | None, headers: Mapping[str, str], redirects: int = 0
    ) -> Answer:
        """Makes one call.

        An answer whose body did not end counts, since its status has said what became of the message.
        """
        import httpx  # most sweeps send nothing

        sent, outside = {"user-agent": f"sweeper/{own_version()}", **headers}, not _is_local(self._host)
        try:
            reply = call(method, url, self._timeout, trust_env=outside, redirects=redirects, content=body, headers=sent)
        except httpx.TimeoutException:
            raise BusyError(f"{self._host} gave no answer within {self._timeout:g} s") from None
        except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
            raise DeadError("its address, key or headers hold a character that HTTP does not allow") from None
        except (httpx.HTTPError, OSError) as error:
            raise BusyError(f"{self._host} could not be reached ({self.scrub(first_line(error))})") from None
        response = reply.response
        text = response.content.decode(errors="replace")
        gist = "" if text.lstrip().startswith("<") else self.scrub(text)  # a proxy's HTML page says nothing
        summary = f"HTTP {response.status_code}{f' ({gist})' if gist else ''}"
        return Answer(response.status_code, response.headers, text, summary)

    def scrub(self, text: str) -> str:
        text = text[:10_000]
        for secret in self._secrets:
            text = text.replace(secret, "[masked]")
        return re.sub(r"\s+", " ", one_line(text))[:_LONGEST_QUOTE]


def _is_local(host: str) -> bool:
    """Tells whether a host is local. A proxy from the environment is for the outside world."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
