"""When a watch must judge although no file has changed, and when it must rest although they have."""

import re
from collections import deque
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

from sweeper.config import Config
from sweeper.core.documents import read_text
from sweeper.core.times import parse_duration
from sweeper.detect.rules import RuleBook
from sweeper.detect.settings import THRESHOLDS
from sweeper.model.engine import SQL_FOLDER

_LONGEST_WAIT = timedelta(hours=1)  # beside a longer one, being late by max_skip does not matter
_BURST = 30.0  # seconds of work that may be done without a rest


def waits_of(book: RuleBook, config: Config) -> frozenset[timedelta]:
    """How long the rules wait for something that does not come: the durations that they hold against the clock."""
    waits = set()
    overrides = [config.rules, *(agent.rules for agent in config.agents.values())]
    in_work = {THRESHOLDS.get(word) for path in (SQL_FOLDER / "work").glob("*.sql") for word in _timed_words(path)}
    for rule_id, rule in book.rules.items():
        timed = _timed_words(rule.path)
        for name, setting in rule.header.settings.items():
            if (name in timed or (rule_id, name) in in_work) and isinstance(setting.default, str):
                values = [setting.default, *(table.get(rule_id, {}).get(name) for table in overrides)]
                waits |= {parse_duration(value) for value in values if isinstance(value, str)}
    return frozenset(wait for wait in waits if wait <= _LONGEST_WAIT)


def _timed_words(sql_file: Path) -> set[str]:
    clauses = re.split(r"(?i)\n|\b(?:and|or)\b", read_text(sql_file))
    return {word for clause in clauses if "sweep_now()" in clause for word in re.findall(r"\w+", clause)}


class Deadlines:
    """A stall is an absence, but it begins with something that did happen, and is known one wait later."""

    def __init__(self) -> None:
        self._changes: deque[datetime] = deque(maxlen=int(_LONGEST_WAIT.total_seconds()) * 2)

    def note(self, *moments: datetime) -> None:
        for moment in sorted(moments):
            second = moment.replace(microsecond=0) + timedelta(seconds=1)
            if not self._changes or second != self._changes[-1]:
                self._changes.append(second)

    def passed(self, waits: Iterable[timedelta], since: datetime, now: datetime) -> bool:
        return any(since - wait < change <= now - wait for wait in waits for change in self._changes)


class Budget:
    """On a fleet that never pauses, sweeps would follow each other for ever. This keeps them to a share of the time."""

    def __init__(self, now: float) -> None:
        self._credit, self._at = _BURST, now

    def spend(self, began: float, ended: float, share: float) -> None:
        rested = min(_BURST, self._credit + (began - self._at) * share)
        # A long first read is not made up for by a long blindness.
        self._credit, self._at = max(-_BURST * share, rested - (ended - began) * (1 - share)), ended

    def rest(self, now: float, share: float) -> float:
        """How many seconds must pass before more work."""
        return max(0.0, -self._credit / share - (now - self._at))
