"""A silence holds alerts back for a while. Incidents are still found, and work is still re-sent."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from sweeper.alerts.routing import agents_of, matches
from sweeper.incidents import Incident
from sweeper.store.state import State


@dataclass(frozen=True)
class Silence:
    id: str
    by: str
    at: datetime
    until: datetime
    reason: str
    incidents: tuple[str, ...] = ()  # each of these three that is given must match
    rules: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()

    def covers(self, incident: Incident) -> bool:
        # Silencing one agent must not hide what also befell another.
        agents = agents_of(incident)
        return (
            (not self.incidents or incident.id in self.incidents)
            and (not self.rules or matches(incident.rule, self.rules))
            and (not self.agents or (bool(agents) and all(matches(agent, self.agents) for agent in agents)))
        )


def save_silence(state: State, silence: Silence) -> None:
    row = (silence.id, silence.until.isoformat(), msgspec.json.encode(silence).decode())
    state.ledger.execute("REPLACE INTO silences VALUES (?, ?, ?)", row)


def active_silences(state: State, now: datetime) -> list[Silence]:
    rows = state.ledger.execute("SELECT body FROM silences WHERE until > ? ORDER BY until", (now.isoformat(),))
    return [msgspec.json.decode(body, type=Silence) for (body,) in rows]
