"""Sends alerts to a Discord webhook. Markdown cannot be turned off there, so the fleet's words go in code blocks."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from sweeper.alerts.channels.base import Channel
from sweeper.alerts.http import Answer, BusyError, DeadError, DeliveryError, seconds
from sweeper.alerts.wording import utf16_length, word
from sweeper.core.resources import own_version
from sweeper.store.alert_messages import Message

_LONGEST = 2000
_SUPPRESS_EMBEDS = 4
_BAD_THREAD = (10003, 220001)  # unknown channel; a forum, and no thread named


class Discord(Channel):
    def send(self, message: Message) -> None:
        wording = word(message)
        link = f"\n[Open the report](<{message.link}>)" if message.link else ""

        def content(text: str) -> str:
            return f"**{wording.lead}:** `{_inert(wording.subject)}`\n```text\n{_inert(text)}\n```{link}"

        text = wording.text(lambda text: utf16_length(content(text)) <= _LONGEST)
        payload = {"content": content(text), "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}
        self.post(self._address(), payload, {"user-agent": f"DiscordBot (pkg:pypi/fleet-sweeper, {own_version()})"})

    def _address(self) -> str:
        parts = urlsplit(self.url)
        # Without `wait`, a message that was not saved gives no error.
        query = {**dict(parse_qsl(parts.query)), "wait": "true"}
        if self.alert.thread_id:
            query["thread_id"] = str(self.alert.thread_id)
        # With no version it would be v6, whose `retry_after` is in milliseconds.
        path = re.sub(r"/api(/v\d+)?/webhooks/", "/api/v10/webhooks/", parts.path, count=1)
        return parts._replace(path=path, query=urlencode(query)).geturl()

    def is_own(self, answer: Answer) -> bool:
        return answer.status == 204 or answer.json("id") is not None

    def failure(self, answer: Answer) -> DeliveryError:
        text = f"it answered {answer.summary}"
        if answer.status == 429:
            return BusyError(text, seconds(answer.json("retry_after")) or answer.retry_after(self.clock()))
        if answer.status == 404:
            return DeadError(text, for_good=True)
        return DeadError(text) if answer.json("code") in _BAD_THREAD else super().failure(answer)


def _inert(text: str) -> str:
    """Makes text safe inside a code block.

    A backtick has no escape inside a code block, so one that looks the same stands in.
    """
    return text.replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}")
