"""Sends alerts to Prometheus Alertmanager, API v2.

It groups and reminds by itself; sweeper keeps it told of what is firing.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from sweeper.alerts.channels.base import Channel
from sweeper.alerts.http import Answer
from sweeper.alerts.wording import clip, word
from sweeper.store.alert_messages import Event, Message, Notice, Shape

_TEST_LASTS = timedelta(minutes=5)  # long enough to outlast a usual group_wait
_CLOCK_SKEW = timedelta(minutes=1)


class Alertmanager(Channel):
    shape = Shape.STATE

    def send(self, message: Message) -> None:
        api = f"{self.url.rstrip('/').removesuffix('/api/v2/alerts')}/api/v2"
        now = self._servers_time(api)
        alerts = [alert for notice in message.latest for alert in self._alerts(notice, message, now)]
        self.post(f"{api}/alerts", alerts, self.bearer)
        for notice in message.latest:
            if notice.event is Event.RESOLVED:
                self.memory.pop(notice.incident.id, None)
            else:
                self.memory[notice.incident.id] = json.dumps(self._labels(notice, message.host))

    def is_own(self, answer: Answer) -> bool:
        return not answer.text.strip() or isinstance(answer.json(), dict)  # Grafana's answers with an object

    def _servers_time(self, api: str) -> datetime:
        """Returns the server's time.

        It holds `endsAt` against its own clock. By a wrong one, an alert would never fire, or never end.
        """
        theirs, ours = self.http.request("GET", f"{api}/receivers", None, self.bearer).time("date"), self.clock()
        return theirs if theirs and abs(theirs - ours) > _CLOCK_SKEW else ours

    def _alerts(self, notice: Notice, message: Message, now: datetime) -> Iterator[dict[str, object]]:
        incident, single = notice.incident, replace(message, notices=(notice,))
        wording = word(single)
        annotations = {"summary": clip(notice.shown.title, 400), "description": wording.text()}
        # Alertmanager refuses an alert that ends before it starts, and a fleet's clock may run ahead.
        common = {"annotations": annotations, "startsAt": min(incident.since, now).isoformat()}
        if single.link:
            common["generatorURL"] = single.link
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
