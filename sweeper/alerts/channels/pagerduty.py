"""Sends alerts to PagerDuty's Events API v2: one for an incident or a digest, acknowledged and resolved with it."""

import re

from sweeper.alerts.channels.base import Channel
from sweeper.alerts.http import Answer, DeadError, DeliveryError
from sweeper.alerts.wording import clip, cut, word
from sweeper.core.errors import UsageError
from sweeper.store.alert_messages import Event, Message, Shape

_LONGEST_SUMMARY = 1024
_KEY_LENGTH = 32
_PAGES = {Event.OPENED, Event.WORSE, Event.GAVE_UP, Event.CONTAINMENT}
_PAGES_AGAIN = {Event.WORSE, Event.GAVE_UP}


class PagerDuty(Channel):
    shape = Shape.THREADS
    default_url = "https://events.pagerduty.com"
    quick_retries = (1, 3, 30, 30, 30)  # it advises three retries, 30 s apart

    def prepare(self) -> None:
        if len(self.key) != _KEY_LENGTH:
            raise UsageError("its key is not 32 characters long; use the integration key of an Events API v2 service")
        self._address = f"{self.url.rstrip('/').removesuffix('/v2/enqueue')}/v2/enqueue"

    def send(self, message: Message) -> None:
        event = {"routing_key": self.key, "dedup_key": self._dedup_key(message)}
        if message.closes:
            self.post(self._address, {**event, "event_action": "resolve"})
            self.memory.pop(message.thread, None)
            return
        again = message.events & _PAGES_AGAIN
        if again:  # a trigger for an alert that is open pages nobody, and leaves its urgency as it was
            self.post(self._address, {**event, "event_action": "resolve"})
        if message.events & _PAGES:
            trigger = {"event_action": "trigger", "client": "sweeper", "payload": _payload(message)}
            links = {"links": [{"href": message.link, "text": "Open the report"}]} if message.link else {}
            self.post(self._address, {**event, **trigger, **links})
        if message.acknowledges and (not again or message.notices[-1].event is Event.ACKNOWLEDGED):
            self.post(self._address, {**event, "event_action": "acknowledge"})

    def _dedup_key(self, message: Message) -> str:
        # Remembered, since a host can be renamed while an alert is open.
        return self.memory.setdefault(message.thread, f"sweeper/{message.host[:200]}/{message.thread}")

    def is_own(self, answer: Answer) -> bool:
        return bool(answer.json("status") == "success")

    def failure(self, answer: Answer) -> DeliveryError:
        if answer.status == 400 and re.search(r"routing.key", answer.text, re.IGNORECASE):
            return DeadError(f"it answered {answer.summary}")
        return super().failure(answer)


def _payload(message: Message) -> dict[str, object]:
    wording, incident = word(message), message.latest[0].incident
    title = clip(message.latest[0].shown.title, 400)
    summary = wording.headline if message.is_digest else f"{wording.headline}. {title}"
    payload: dict[str, object] = {
        "summary": cut(summary, lambda start: len(start.encode()) <= _LONGEST_SUMMARY),
        "source": message.host,
        "severity": message.severity,
        "custom_details": {"details": wording.text(), "incidents": [n.incident.id for n in message.latest[:1000]]},
    }
    if not message.is_digest:
        about = {"class": incident.rule, "component": incident.agent, "group": incident.system}
        payload |= {key: clip(value, 200) for key, value in about.items() if value}
    return payload
