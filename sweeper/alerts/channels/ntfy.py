"""Sends alerts to an ntfy topic. It is published as JSON, which keeps the fleet's words out of HTTP headers."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

from sweeper.alerts.channels.base import Channel, encode
from sweeper.alerts.http import Answer, BusyError, DeliveryError
from sweeper.alerts.wording import word
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Severity
from sweeper.store.alert_messages import Event, Message

_LONGEST_MESSAGE, _LONGEST_REQUEST = 4095, 8192  # bytes
_DAILY_QUOTA = 42908
_PRIORITIES = {Severity.CRITICAL: 5, Severity.WARNING: 4, Severity.INFO: 3}
_TAGS = {Severity.CRITICAL: "rotating_light", Severity.WARNING: "warning", Severity.INFO: "information_source"}


class Ntfy(Channel):
    def prepare(self) -> None:
        parts = urlsplit(self.url)
        root, _, last = parts.path.rstrip("/").rpartition("/")
        self._topic = self.alert.topic or last
        if not re.fullmatch(r"[-_A-Za-z0-9]{1,64}", self._topic):
            raise UsageError("it names no valid topic; end its url with one, or set topic, in letters, digits, - and _")
        # JSON is read only at the root. Without the last slash, ntfy would publish it as text, to a topic of that name.
        root = root if last == self._topic else parts.path.rstrip("/")
        self._root = parts._replace(path=f"{root}/").geturl()
        self.secrets.append(self._topic)  # whoever knows the topic can read it

    def send(self, message: Message) -> None:
        wording = word(message)
        closed = message.latest[0].event is Event.RESOLVED

        def payload(text: str) -> dict[str, object]:
            return {
                "topic": self._topic,
                "title": wording.headline,
                "message": text,
                "priority": 2 if closed else _PRIORITIES[message.severity],
                "tags": ["white_check_mark" if closed else _TAGS[message.severity]],
                **({"click": message.link} if message.link else {}),
            }

        def fits(text: str) -> bool:
            return len(text.encode()) <= _LONGEST_MESSAGE and len(encode(payload(text))) < _LONGEST_REQUEST

        self.post(self._root, payload(wording.text(fits)), self.bearer)

    def is_own(self, answer: Answer) -> bool:
        return answer.json("id") is not None

    def failure(self, answer: Answer) -> DeliveryError:
        if answer.status == 429:  # it sends no Retry-After; a request is allowed again every 5 s
            usual = timedelta(hours=1) if answer.json("code") == _DAILY_QUOTA else timedelta(seconds=5)
            return BusyError(f"it answered {answer.summary}", answer.retry_after(self.clock()) or usual)
        return super().failure(answer)
