"""Prometheus Alertmanager, API v2. It groups and reminds by itself; sweeper keeps it told of what is firing."""

import json
from collections.abc import Iterator
from datetime import timedelta

from sweeper.alerts.channels.base import Channel
from sweeper.alerts.messages import Event, Message, Notice, Shape
from sweeper.alerts.wording import clip, word

_TEST_LASTS = timedelta(minutes=5)  # long enough to outlast a usual group_wait


class Alertmanager(Channel):
    shape = Shape.STATE

    def send(self, message: Message) -> None:
        alerts = [alert for notice in message.latest for alert in self._alerts(notice, message)]
        self.post(f"{self.url.rstrip('/').removesuffix('/api/v2/alerts')}/api/v2/alerts", alerts, self.bearer)
        for notice in message.latest:
            if notice.event is Event.RESOLVED:
                self.memory.pop(notice.incident.id, None)
            else:
                self.memory[notice.incident.id] = json.dumps(self._labels(notice, message.host))

    def _alerts(self, notice: Notice, message: Message) -> Iterator[dict[str, object]]:
        now, incident = self.clock(), notice.incident
        wording = word(Message(message.id, message.host, (notice,), test=message.test))
        annotations = {"summary": clip(notice.shown.title, 400), "description": wording.text()}
        # Alertmanager refuses an alert that ends before it starts, and a fleet's clock may run ahead.
        common = {"annotations": annotations, "startsAt": min(incident.since, now).isoformat()}
        labels = self._labels(notice, message.host)
        before = json.loads(self.memory.get(incident.id, "null")) or labels
        # Labels are an alert's identity: when the severity moves, the old alert must be ended.
        if notice.event is Event.RESOLVED or before != labels:
            yield {**common, "labels": before, "endsAt": now.isoformat()}
        if notice.event is not Event.RESOLVED:
            lasts = _TEST_LASTS if message.test else self.alert.expires_after
            yield {**common, "labels": labels, "endsAt": (now + lasts).isoformat()}

    def _labels(self, notice: Notice, host: str) -> dict[str, str]:
        incident = notice.incident
        labels = {
            "alertname": incident.rule,
            "job": "sweeper",
            "host": host,
            "incident": incident.id,
            "severity": incident.severity,
            "agent": incident.agent,
            "system": incident.system,
        }
        return {**self.alert.extra_labels, **{key: clip(value, 200) for key, value in labels.items() if value}}
