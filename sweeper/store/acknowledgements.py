"""Stores a person's word that they know of an incident. It stops reminders, and nothing else."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from sweeper.core.incidents import Gravity, Incident
from sweeper.store.state import State


@dataclass(frozen=True)
class Acknowledgement:
    by: str
    at: datetime
    note: str
    gravity: Gravity

    def covers(self, incident: Incident) -> bool:
        """Tells whether it still applies. It was given for the incident as it was, and lapses if that gets worse."""
        return not Gravity.of(incident).exceeds(self.gravity)


def acknowledge(state: State, incident: Incident, by: str, note: str, now: datetime) -> None:
    body = msgspec.json.encode(Acknowledgement(by, now, note, Gravity.of(incident))).decode()
    state.ledger.execute("REPLACE INTO acknowledgements VALUES (?, ?)", (incident.id, body))


def withdraw(state: State, incident: Incident) -> None:
    state.ledger.execute("DELETE FROM acknowledgements WHERE incident_id = ?", (incident.id,))


def acknowledgement_of(state: State, incident: Incident) -> Acknowledgement | None:
    row = state.ledger.execute("SELECT body FROM acknowledgements WHERE incident_id = ?", (incident.id,)).fetchone()
    given = msgspec.json.decode(row[0], type=Acknowledgement) if row else None
    return given if given and given.covers(incident) else None
