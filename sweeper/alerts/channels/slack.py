"""Sends alerts to a Slack incoming webhook. Only `plain_text` objects hold the fleet's words."""

import html
from datetime import timedelta

from sweeper.alerts.channels.base import Channel
from sweeper.alerts.http import Answer, DeadError, DeliveryError
from sweeper.alerts.wording import cut, utf16_length, word
from sweeper.store.alert_messages import Message

_LONGEST_HEADER, _LONGEST_TEXT = 150, 3000
_DEAD = ("invalid_token", "no_service", "no_active_hooks", "no_team", "team_disabled", "channel_not_found")


class Slack(Channel):
    pace = timedelta(seconds=1)

    def send(self, message: Message) -> None:
        wording = word(message)
        blocks = [
            {"type": "header", "text": _plain(wording.headline, _LONGEST_HEADER)},
            {"type": "section", "text": _plain(wording.body, _LONGEST_TEXT)},
            {"type": "context", "elements": [_plain(wording.footer, _LONGEST_TEXT)]},
        ]
        if message.link:
            link = {"type": "mrkdwn", "text": f"<{message.link}|Open the report>", "verbatim": True}
            blocks.append({"type": "section", "text": link})
        quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        self.post(self.url, {"text": _escape(wording.headline), "blocks": blocks, **quiet})

    def is_own(self, answer: Answer) -> bool:
        return answer.text.strip().lower() == "ok" or answer.json("success") is True  # the latter is Rocket.Chat's

    def failure(self, answer: Answer) -> DeliveryError:
        return DeadError(f"it answered {answer.summary}") if answer.text.strip() in _DEAD else super().failure(answer)


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _plain(text: str, limit: int) -> dict[str, object]:
    fitted = cut(text, lambda start: utf16_length(_escape(start)) <= limit)
    return {"type": "plain_text", "text": _escape(fitted), "emoji": False}
