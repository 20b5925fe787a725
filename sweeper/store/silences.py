"""Stores silences, which hold alerts back for a while. Incidents are still found, and work is still re-sent."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec

from sweeper.core.incidents import Incident
from sweeper.core.lookup import matches
from sweeper.store.state import State
from sweeper.store.sweeps import last_live_sweep

_CLOCK_JUMP = timedelta(days=8)  # longer than any schedule's gap between sweeps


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
        agents = incident.agents
        return (
            (not self.incidents or incident.id in self.incidents)
            and (not self.rules or matches(incident.rule, self.rules))
            and (not self.agents or (bool(agents) and all(matches(agent, self.agents) for agent in agents)))
        )


def save_silence(state: State, silence: Silence) -> None:
    row = (silence.id, silence.until.isoformat(), msgspec.json.encode(silence).decode())
    state.ledger.execute("REPLACE INTO silences VALUES (?, ?, ?)", row)


def active_silences(state: State, now: datetime) -> list[Silence]:
    """Lists those in force. One that begins far in the future is not: the clock was set back."""
    rows = state.ledger.execute("SELECT body FROM silences WHERE until > ? ORDER BY until", (now.isoformat(),))
    silences = (msgspec.json.decode(body, type=Silence) for (body,) in rows)
    return [silence for silence in silences if silence.at - now < _CLOCK_JUMP]


def silences_for_sweep(state: State, now: datetime) -> list[Silence]:
    """Lists the silences in force.

    If the clock has jumped since the last sweep, either time may be the right one, so both count for this sweep.
    """
    last, silences = last_live_sweep(state), active_silences(state, now)
    if last and abs(now - last.ended_at) > _CLOCK_JUMP:
        return [*silences, *active_silences(state, last.ended_at)]
    return silences
