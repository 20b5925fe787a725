"""Works out when an agent whose turn hit a rate limit or an overload can be expected to work again.

An idle CLI looks the same under a limit, so this goes by the failures alone, and holds for a copy too.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sweeper.core.times import naive
from sweeper.model.engine import Engine, builtin_sql, read_facts

_AFTER_OVERLOAD = timedelta(minutes=5)
_AFTER_RATE_LIMIT = timedelta(minutes=10)
_AFTER_USAGE_LIMIT = timedelta(hours=1)
_LONGEST_BACKOFF = timedelta(hours=2)
_MOST_DOUBLINGS = 5  # enough to reach that from any start
_MARGIN = timedelta(minutes=1)  # a stated time is rounded down

_OVERLOAD = re.compile(r"server_error|overloaded|\b529\b|high demand", re.I)
_USAGE_LIMIT = re.compile(r"usage limit|hit your|(?<!rate )limit reached", re.I)
_UNPAID = re.compile(r"quota|spend(ing)? (limit|cap)|out of .*(usage|credits)", re.I)
_EPOCH = re.compile(r"\|(\d{10})\b")
_PART = r"(\d{1,6}(?:\.\d+)?) ?(d|h|m(?!s)|s)[a-z]*"
_SPAN = re.compile(rf"(?:try again|retry|resets?) (?:in|after) ((?:{_PART},? ?)+)", re.I)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    rf"(?:resets?|try again)(?: at| on)? (?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)[a-z]*,?(?: \d{{4}},?)?"
    r"(?: at)? )?(?P<hour>1[0-2]|0?[1-9])(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap])m(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)


@dataclass(frozen=True)
class Failure:
    agent_id: str
    turn_id: str
    failed_at: datetime
    error: str = ""
    message: str = ""
    run: int = 0  # failures with no completed turn between them share it


def record_limits(engine: Engine) -> None:
    """Writes each turn that a limit ended into `facts.limits`."""
    failures = read_facts(engine, Failure, builtin_sql("live/failures.sql"))
    rows = [
        {"agent_id": failure.agent_id, "turn_id": failure.turn_id, "ends_at": naive(ends_at)}
        for _, run in groupby(failures, lambda failure: (failure.agent_id, failure.run))
        for failure, ends_at in with_backoff(run)
    ]
    engine.insert("facts.limits", rows)


def with_backoff(run: Iterable[Failure]) -> Iterator[tuple[Failure, datetime]]:
    """Gives each limit in a run of failures its end. The wait doubles whenever a limit outlasts the one before."""
    doublings, ends_at = 0, None
    for failure in run:
        if ends_at and failure.failed_at >= ends_at:
            doublings = min(doublings + 1, _MOST_DOUBLINGS)
        if ends_at := limit_ends(failure.error, failure.message, failure.failed_at, doublings=doublings):
            yield failure, ends_at


def limit_ends(
    error: str, message: str, failed_at: datetime, local: tzinfo | None = None, *, doublings: int = 0
) -> datetime | None:
    """Returns when a limit lifts, or None where waiting is not known to help, as with a bad key or no credit.

    A time of day with no zone is in `local`, which is this machine's zone unless given.
    """
    if "rate_limit" in error:
        wait = _AFTER_USAGE_LIMIT if _USAGE_LIMIT.search(message) else _AFTER_RATE_LIMIT
    elif _OVERLOAD.search(message if error == "api_error" else error):
        wait = _AFTER_OVERLOAD
    else:
        return None
    if stated := _stated_end(message, failed_at, local):
        # A service that keeps saying "in a second" is backed off from too.
        least = _backed_off(_AFTER_OVERLOAD, doublings - 1) if doublings else timedelta()
        return max(stated + _MARGIN, failed_at + least)
    return None if _UNPAID.search(message) else failed_at + _backed_off(wait, doublings)


def _backed_off(wait: timedelta, doublings: int) -> timedelta:
    return min(wait * (1 << doublings), _LONGEST_BACKOFF)


def _stated_end(message: str, failed_at: datetime, local: tzinfo | None) -> datetime | None:
    if found := _EPOCH.search(message):
        return datetime.fromtimestamp(int(found[1]), UTC)
    try:
        if found := _SPAN.search(message):
            parts = re.findall(_PART, found[1].lower())
            return failed_at + timedelta(seconds=sum(float(number) * _SECONDS[unit] for number, unit in parts))
        return _on_the_clock(found, failed_at, local) if (found := _CLOCK.search(message)) else None
    except (ZoneInfoNotFoundError, ValueError, OSError, OverflowError):
        return None


def _on_the_clock(found: re.Match[str], failed_at: datetime, local: tzinfo | None) -> datetime | None:
    """Resolves the time of day that a limit names.

    None for a time that has only just gone by: that limit is late in lifting, and does not last another day.
    """
    then = failed_at.astimezone(ZoneInfo(found["zone"]) if found["zone"] else local)
    hour = int(found["hour"]) % 12 + 12 * (found["half"].lower() == "p")
    end = then.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        end = end.replace(year=then.year + (month < then.month - 6), month=month, day=int(found["day"]))
    elif end + _AFTER_RATE_LIMIT < then:
        end += timedelta(days=1)
    return end.astimezone(UTC) if end + _MARGIN > then else None
