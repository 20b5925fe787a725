"""Runs several storylines on one fleet, interleaved, so that its log and its rows stay in time order."""

import heapq
import itertools
from collections.abc import Iterator
from datetime import datetime, timedelta

from sweeper.demo.simulation.install import Install

# A storyline acts on the fleet, and yields to wait: until a time, or for a while.
Script = Iterator[datetime | timedelta]


class Timeline:
    def __init__(self, fleet: Install) -> None:
        self._fleet = fleet
        self._waiting: list[tuple[datetime, int, Script]] = []
        self._order = itertools.count()

    def add(self, script: Script, at: datetime | None = None) -> None:
        heapq.heappush(self._waiting, (at or self._fleet.now, next(self._order), script))

    def step(self, until: datetime | None = None) -> bool:
        """Lets the storyline that is due first act once. False when none is due by `until`."""
        if not self._waiting or (until and self._waiting[0][0] > until):
            return False
        due, _, script = heapq.heappop(self._waiting)
        self._fleet.at(due)
        if (pause := next(script, None)) is not None:
            self.add(script, self._fleet.now + pause if isinstance(pause, timedelta) else pause)
        return True


def play(fleet: Install, *scripts: Script) -> None:
    """Runs the storylines to their ends."""
    timeline = Timeline(fleet)
    for script in scripts:
        timeline.add(script)
    while timeline.step():
        pass


def seconds(count: float) -> timedelta:
    return timedelta(seconds=count)


def minutes(count: float) -> timedelta:
    return timedelta(minutes=count)
