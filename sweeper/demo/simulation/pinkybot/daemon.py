"""What every part of the simulated daemon shares: the era, the clock, the log and the stores."""

import json
from dataclasses import dataclass

from sweeper.demo.simulation.clock import Clock, Ids
from sweeper.demo.simulation.pinkybot.api_log import ApiLog
from sweeper.demo.simulation.pinkybot.store import Store
from sweeper.demo.simulation.pinkybot.terms import Era

# Where the fleet believes that it is installed. The files never name the folder that they are written to.
INSTALL = "/srv/pinkybot"


@dataclass(frozen=True)
class Daemon:
    era: Era
    clock: Clock
    ids: Ids
    log: ApiLog
    store: Store

    def activity(self, agent: str, event: str, title: str, /, **metadata: object) -> None:
        row = {"agent_name": agent, "event_type": event, "title": title, "metadata": json.dumps(metadata)}
        self.store.activity.insert("activity_log", **row, created_at=self.clock.epoch())

    def session_event(self, agent: str, event: str, **metadata: object) -> None:
        row = {"session_id": f"{agent}-main", "agent_name": agent, "event_type": event}
        details = json.dumps({"label": "main", **metadata})
        self.store.sessions.insert("session_events", **row, metadata=details, created_at=self.clock.epoch())

    def chat(self, agent: str, role: str, text: str) -> None:
        row = {"session_id": f"{agent}-main", "role": role, "content": text}
        self.store.chat.insert("messages", **row, timestamp=self.clock.epoch())
