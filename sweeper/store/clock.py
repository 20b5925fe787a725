"""Records what the clock has shown to this state's sweeps, and how far that is believed.

A clock that jumps 45 days ahead looks the same as a machine that was off for 45 days. Only what follows tells them
apart. So a jump counts as one day until sweeps have gone on for a week after it, and as nothing if it is taken back.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from sweeper.core.times import CLOCK_SLACK
from sweeper.store.state import State

LONGEST_STEP = timedelta(days=1)  # from one sweep to the next; more is a jump
PROOF = timedelta(days=7)
_BENEFIT_OF_DOUBT = timedelta(hours=3)  # for the earlier clock, when the present one shows a time before all its sweeps
_MOST_SPELLS = 200


@dataclass(frozen=True)
class Spell:
    """A run of sweeps in which the clock did not jump."""

    first: datetime
    last: datetime

    @property
    def length(self) -> timedelta:
        return self.last - self.first

    def covers(self, time: datetime) -> bool:
        return self.first - CLOCK_SLACK <= time <= self.last + CLOCK_SLACK


@dataclass(frozen=True)
class ClockHistory:
    now: datetime
    spells: tuple[Spell, ...]  # in the order in which they happened; the last one includes `now`

    @cached_property
    def believed(self) -> datetime:
        """The present time, less the jumps that are not yet proven."""
        recent = zip(self._reached, self._swept_since, strict=True)
        return min(self.now, *(reached + swept for reached, swept in recent if reached and swept < PROOF))

    @property
    def is_behind(self) -> bool:
        """Whether the clock has gone back, and fewer hours of sweeps speak for it than against it."""
        ahead = [spell for spell in self.spells if self._is_ahead(spell)]
        others = [spell for spell in self.spells if spell not in ahead]
        against = sum((s.length for s in ahead), _BENEFIT_OF_DOUBT if len(others) == 1 else timedelta())
        return bool(ahead) and sum((s.length for s in others), timedelta()) < min(against, PROOF)

    @property
    def came_back_at(self) -> datetime | None:
        """When sweeps first saw the clock right again, if an earlier sweep saw a time that has not come yet."""
        pairs = zip(self.spells, self.spells[1:], strict=False)
        return next((after.first for spell, after in reversed(list(pairs)) if self._is_ahead(spell)), None)

    def spells_behind(self) -> Iterator[tuple[Spell, datetime]]:
        """Yields each spell in which the clock had fallen back, with a time by which that spell was over."""
        for place, (spell, reached) in enumerate(zip(self.spells, self._reached, strict=True)):
            if reached and spell.last < reached:
                later = [s.first for s in self.spells[place + 1 :] if s.first >= reached and not self._is_ahead(s)]
                yield from ((spell, first) for first in later[:1])

    def age_of(self, stamp: datetime) -> timedelta:
        """Returns the least time that has surely passed since a sweep read `stamp` from the clock."""
        ages = (
            spell.last - stamp + max(swept, self.believed - reached if reached else swept)
            for spell, reached, swept in zip(self.spells, self._reached, self._swept_since, strict=True)
            if spell.covers(stamp)
        )
        return min(ages, default=self.believed - stamp)

    def _is_ahead(self, spell: Spell) -> bool:
        return spell.last > self.now + CLOCK_SLACK

    @cached_property
    def _reached(self) -> list[datetime | None]:
        """Gives for each spell the latest time shown by its end, leaving out times that have not come yet."""
        reached: list[datetime | None] = []
        latest = None
        for spell in self.spells:
            if not self._is_ahead(spell):
                latest = max(spell.last, latest or spell.last)
            reached.append(latest)
        # Nothing but the sweeps since says how old a spell is that lies ahead.
        return [None if self._is_ahead(spell) else time for spell, time in zip(self.spells, reached, strict=True)]

    @cached_property
    def _swept_since(self) -> list[timedelta]:
        """Gives for each spell how long sweeps have gone on since its end."""
        steps, latest = [], None
        for spell, reached in zip(self.spells, self._reached, strict=True):
            gap = spell.first - latest if latest and reached else timedelta()
            steps.append(spell.length + min(max(gap, timedelta()), LONGEST_STEP))
            latest = reached or latest
        return [sum(steps[place + 1 :], timedelta()) for place in range(len(steps))]


def clock_history(state: State, now: datetime) -> ClockHistory:
    """Stores nothing. In a state that has no history yet, the evidence says when it was swept."""
    rows = state.ledger.execute("SELECT first, last FROM clock ORDER BY rowid").fetchall()
    of_evidence = "SELECT min(written_at), max(written_at) FROM segments WHERE retired_at IS NULL"
    spells = [Spell(*map(datetime.fromisoformat, row)) for row in rows or state.ledger.execute(of_evidence) if row[0]]
    if spells and -CLOCK_SLACK <= now - spells[-1].last <= LONGEST_STEP:
        spells[-1] = Spell(min(spells[-1].first, now), max(spells[-1].last, now))
    else:
        spells.append(Spell(now, now))
    return ClockHistory(now, tuple(spells[-_MOST_SPELLS:]))


def note_time(state: State, now: datetime) -> ClockHistory:
    """Records the present time. Call it before anything is stored with that time."""
    history = clock_history(state, now)
    with state.transaction() as ledger:
        ledger.execute("DELETE FROM clock")
        rows = [(spell.first.isoformat(), spell.last.isoformat()) for spell in history.spells]
        ledger.executemany("INSERT INTO clock VALUES (?, ?)", rows)
    return history
