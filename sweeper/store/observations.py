"""Stores what sweeps have seen of each expectation, so that a file which changes later rewrites nothing."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec

from sweeper.store.state import State


@dataclass(frozen=True)
class Observation:
    """An occurrence's artifact, or with no `made_at`, that it was not there after the deadline."""

    seen_at: datetime
    made_at: datetime | None = None
    place: str = ""
    locator: str = ""


@dataclass
class Watch:
    """One expectation, as it is defined at present."""

    definition: str  # a digest
    since: datetime  # nothing that began earlier is judged
    looked_at: datetime
    pace: timedelta | None = None  # the last usual time between looks
    pauses: list[tuple[datetime, datetime]] = field(default_factory=list)  # far longer times with no look
    problem: str | None = None
    has_seen: bool = False  # any artifact, ever


@dataclass
class Observations:
    watches: dict[str, Watch]
    seen: dict[str, Observation]  # by occurrence
    new: dict[str, Observation] = field(default_factory=dict)

    def add(self, occurrence: str, observation: Observation) -> None:
        self.seen[occurrence] = self.new[occurrence] = observation


def load_observations(state: State, until: datetime | None = None) -> Observations:
    """Loads the last word on each occurrence. `until` leaves out what came later, for a look into the past."""
    watches = state.ledger.execute("SELECT name, body FROM expectations").fetchall()
    rows = state.ledger.execute("SELECT name, body FROM artifacts ORDER BY rowid")
    seen = ((name, msgspec.json.decode(body, type=Observation)) for name, body in rows)
    return Observations(
        {name: msgspec.json.decode(body, type=Watch) for name, body in watches},
        {name: one for name, one in seen if not until or (one.made_at or one.seen_at) <= until},
    )


def save_observations(state: State, observations: Observations, keep_from: datetime) -> None:
    watches = [(name, msgspec.json.encode(watch).decode()) for name, watch in observations.watches.items()]
    new = [(name, one.seen_at.isoformat(), msgspec.json.encode(one).decode()) for name, one in observations.new.items()]
    with state.transaction() as ledger:
        ledger.execute("DELETE FROM expectations")
        ledger.executemany("INSERT INTO expectations VALUES (?, ?)", watches)
        ledger.executemany("INSERT INTO artifacts VALUES (?, ?, ?)", new)
        ledger.execute("DELETE FROM artifacts WHERE seen_at < ?", (keep_from.isoformat(),))
    observations.new.clear()
