"""Sends alerts through a Telegram bot.

The fleet's words go in `pre` and `code`, where no mention, command or link is live.
"""

import html
import re
from datetime import timedelta

from sweeper.alerts.channels.base import Channel
from sweeper.alerts.http import Answer, BusyError, DeadError, DeliveryError, seconds
from sweeper.alerts.wording import utf16_length, word
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Severity
from sweeper.store.alert_messages import Message

_LONGEST = 4096
_DEAD = re.compile(r"(chat|thread) not found|deactivated|kicked|blocked|deleted|rights|topic_closed", re.IGNORECASE)


class Telegram(Channel):
    default_url = "https://api.telegram.org"
    pace = timedelta(seconds=1)

    def prepare(self) -> None:
        if not re.fullmatch(r"\d+:[\w-]+", self.key):
            raise UsageError("its key is not a bot token; copy it from BotFather, where it looks like 12345:AbCd")
        self.secrets.append(self.key.partition(":")[2])
        self._moved = f"moved {self.alert.chat_id}"

    def send(self, message: Message) -> None:
        wording = word(message)
        link = f'\n<a href="{message.link}">Open the report</a>' if message.link else ""

        def markup(text: str) -> str:
            subject, text = (html.escape(part, quote=False) for part in (wording.subject, text))
            return f"<b>{wording.lead}:</b> <code>{subject}</code>\n<pre>{text}</pre>{link}"

        payload = {
            "chat_id": int(self.memory[self._moved]) if self._moved in self.memory else self.alert.chat_id,
            "text": markup(wording.text(lambda text: utf16_length(markup(text)) <= _LONGEST)),
            "parse_mode": "HTML",
            "link_preview_options": {"is_disabled": True},
            "disable_notification": message.severity is Severity.INFO and not message.test,
        }
        if self.alert.thread_id:
            payload["message_thread_id"] = int(self.alert.thread_id)
        self.post(f"{self.url.rstrip('/')}/bot{self.key}/sendMessage", payload)

    def is_own(self, answer: Answer) -> bool:
        return answer.json("ok") is True

    def failure(self, answer: Answer) -> DeliveryError:
        text = f"it answered {answer.summary}"
        if isinstance(chat_id := answer.json("parameters", "migrate_to_chat_id"), int):
            self.memory[self._moved] = str(chat_id)
            return BusyError(f"the group has become a supergroup; set chat_id to {chat_id}", timedelta())
        if wait := seconds(answer.json("parameters", "retry_after")):
            return BusyError(text, wait)
        return DeadError(text) if answer.status == 400 and _DEAD.search(answer.text) else super().failure(answer)
