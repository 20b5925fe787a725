"""Holds what every channel shares: its secrets, its timeout, and the sorting of failures.

A channel only builds requests.
"""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import ClassVar
from urllib.parse import urlsplit

from sweeper.alerts.http import Answer, BusyError, DeadError, DeliveryError, Http, RejectedError
from sweeper.config.alerts import AlertConfig
from sweeper.config.secrets import read_address, read_secret
from sweeper.core.errors import UsageError, first_line
from sweeper.core.times import Clock
from sweeper.store.alert_messages import Message, Shape


class Channel(ABC):
    shape: ClassVar[Shape] = Shape.STREAM
    default_url: ClassVar[str] = ""
    pace: ClassVar[timedelta] = timedelta()  # the least time between two messages
    quick_retries: ClassVar[tuple[int, ...]] = (1, 3, 10)  # the first pauses, in seconds, which a sweep waits out
    retries_refusals: ClassVar[bool] = False  # a message that it refused may be taken later
    several_keys: ClassVar[bool] = False  # one to a line, while one is being replaced

    def __init__(
        self,
        alert: AlertConfig,
        environment: Mapping[str, str],
        clock: Clock,
        memory: dict[str, str],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.alert, self.clock, self.sleep = alert, clock, sleep
        self.memory = memory  # stored after every try
        self.url = alert.url or read_address("url", alert.url_env, alert.url_file, environment) or self.default_url
        self.key = read_secret("key", alert.key_env, alert.key_file, environment)
        if self.several_keys:
            self.key = " ".join(self.key.split())
        if not (self.key.isascii() and self.key.isprintable()):
            raise UsageError("its key has a line break or a character that no key has; copy the key again, alone")
        self.secrets = [self.key, *self.key.split()]
        self.from_files: list[str] = []  # whatever else `prepare` reads
        self.prepare()
        self.http = Http(self.url, alert.timeout, self.secrets)

    def prepare(self) -> None:  # noqa: B027
        """Checks the settings that are the channel's own, and raises UsageError for a bad one."""

    @abstractmethod
    def send(self, message: Message) -> None: ...

    @abstractmethod
    def is_own(self, answer: Answer) -> bool:
        """Tells whether a 2xx answer is the service's.

        A sign-in page or a proxy gives one too, and delivers nothing.
        """

    def deliver(self, message: Message) -> None:
        """Raises nothing but DeliveryError."""
        try:
            self.send(message)
        except DeliveryError:
            raise
        except Exception as error:  # one message that cannot be worded must not block the rest for ever
            cause = self.http.scrub(f"{type(error).__name__}: {first_line(error)}")
            raise RejectedError(f"sweeper could not build it ({cause})") from None

    def post(self, url: str, payload: object, headers: Mapping[str, str] | None = None) -> Answer:
        sent = {"content-type": "application/json", **(headers or {})}
        return self.checked(self.http.request("POST", url, encode(payload), sent))

    def checked(self, answer: Answer) -> Answer:
        if not answer.ok:
            raise self.failure(answer)
        if not self.is_own(answer):
            raise DeadError(
                f"it answered {answer.summary}, as a sign-in page or a proxy would and the service does not"
            )
        return answer

    def failure(self, answer: Answer) -> DeliveryError:
        """Classes an answer other than 2xx. A channel overrides this for what its service says differently."""
        text = f"it answered {answer.summary}"
        if answer.status in (408, 425, 429) or answer.status >= 500:
            return BusyError(text, answer.retry_after(self.clock()))
        if answer.status < 400:
            return DeadError(f"it answered HTTP {answer.status}, a redirect, and those are not followed")
        if answer.status in (400, 409, 413, 422):
            return RejectedError(text)
        return DeadError(text, for_good=answer.status == 410)

    @property
    def bearer(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"} if self.key else {}

    @property
    def host(self) -> str:
        """The one part of the address that is safe to show."""
        return urlsplit(self.url).hostname or ""

    @property
    def settings(self) -> str:
        """Changes whenever a person may have mended the channel."""
        return hashlib.sha256(ascii((self.alert, self.url, self.key, self.from_files)).encode()).hexdigest()[:16]


def encode(payload: object) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
