"""Generates a busy bb install. With 50 threads and 14 days that is a million events."""

import random
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.filler import Filler
from sweeper.demo.simulation.bb import Bb, Era, scenarios
from sweeper.demo.simulation.timeline import play

_HOUR = timedelta(hours=1)
_TURNS_AN_HOUR, _COMMANDS_A_TURN = 2, 11
_SEQUENCES_AN_HOUR = 1000
# The first hour again, ?1 hours later and under new ids. To simulate each hour would take minutes.
_REPEAT = f"""
    INSERT INTO events (id, thread_id, scope_kind, turn_id, provider_thread_id, sequence, type, item_id, item_kind,
                        data, created_at)
    SELECT printf('evt_%04d_%d', ?1, rowid), thread_id, scope_kind, turn_id || '_' || ?1, provider_thread_id,
           sequence + ?1 * {_SEQUENCES_AN_HOUR}, type, item_id, item_kind,
           replace(data, '"creq_', '"creq_' || ?1 || '_'), created_at + ?1 * 3600000
    FROM events WHERE rowid BETWEEN ?2 AND ?3
"""


class BusyBb:
    def __init__(self, folder: Path, threads: int, history: timedelta, end: datetime, seed: int = 1) -> None:
        hours = history // _HOUR
        self.bb = Bb(folder, Era.AUG, end - hours * _HOUR, seed=seed)
        self._chance = random.Random(seed)
        self._filler = Filler(self._chance)
        self._threads = [self.bb.thread(f"job {number}") for number in range(threads)]
        first = self.events() + 1
        self.run(end - (hours - 1) * _HOUR)
        last = self.events()
        database = self.bb.store.db
        database.execute("PRAGMA journal_mode = OFF")
        for hour in range(1, hours):
            database.execute(_REPEAT, hour, first, last)
        database.execute("PRAGMA journal_mode = WAL")
        for thread in self._threads:
            thread.events.sequence = hours * _SEQUENCES_AN_HOUR
        self.bb.at(end)

    def events(self) -> int:
        return int(self.bb.store.db.execute("SELECT count(*) FROM events")[0][0])

    def run(self, until: datetime) -> None:
        start, turns = self.bb.now, round((until - self.bb.now) / _HOUR * _TURNS_AN_HOUR * len(self._threads))
        for number in range(turns):
            self.bb.at(start + (until - start) * number / turns)
            thread = self._threads[number % len(self._threads)]
            thread.send(self._filler.request(), self._chance.choice(self._threads).id)
            for _ in range(_COMMANDS_A_TURN):
                thread.run(f"make check # {self._filler.request()}")
            thread.finish(self._filler.request())
        self.bb.at(until)

    def run_into_trouble(self, until: datetime) -> tuple[str, str]:
        """Returns the rule and the agent of the incident."""
        self.run(until - scenarios.ORPHANED_CLAIM_LENGTH)
        play(self.bb, scenarios.orphaned_claim(self.bb, self.bb.now))
        return "orphaned_claim", next(reversed(self.bb.threads))


def abandoned_bb(folder: Path, since: datetime) -> tuple[Path, tuple[str, str]]:
    """Generates an install whose server has been down since then, with a message stuck in it.

    Returns its path, and the rule and the agent of the incident.
    """
    bb = Bb(folder, Era.AUG, since, seed=2)
    play(bb, scenarios.orphaned_claim(bb, since))
    bb.close()
    return bb.root, ("daemon_down", next(reversed(bb.threads)))
