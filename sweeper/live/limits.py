"""When an agent whose last turn failed can be expected to work again. An idle CLI looks the same under a limit."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sweeper.times import parse_duration

_COOL_DOWN = timedelta(minutes=10)  # after an error that passes by itself
_MARGIN = timedelta(minutes=1)  # a stated time is rounded down
_PASSING = re.compile(r"rate_limit|server_error|overloaded")
_QUOTA = re.compile(r"usage limit|hit your|limit reached|quota|out of .*(usage|credits)", re.I)
_EPOCH = re.compile(r"\|(\d{10})\b")
_SPAN = re.compile(r"try again in ((?:\d+ (?:day|hour|minute|second)s? ?)+)", re.I)
_CLOCK = re.compile(r"(?:resets?|try again)(?: at)? (1[0-2]|0?[1-9])(?::([0-5]\d))? ?([ap])m(?: \(([\w/+-]+)\))?", re.I)


def limit_ends(error: str, message: str, failed_at: datetime, local: tzinfo | None = None) -> datetime | None:
    """None where waiting is not known to help: a bad key, an empty account, a quota with no end that can be read.

    A time of day with no zone is in `local`, which is this machine's zone unless given.
    """
    if not _PASSING.search(error):
        return None
    if stated := _stated_end(message, failed_at, local):
        return stated + _MARGIN
    return None if _QUOTA.search(message) else failed_at + _COOL_DOWN


def _stated_end(message: str, failed_at: datetime, local: tzinfo | None) -> datetime | None:
    if found := _EPOCH.search(message):
        return datetime.fromtimestamp(int(found[1]), UTC)
    try:
        if found := _SPAN.search(message):
            return failed_at + parse_duration(found[1])
        if not (found := _CLOCK.search(message)):
            return None
        then = failed_at.astimezone(ZoneInfo(found[4]) if found[4] else local)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
    hour = int(found[1]) % 12 + 12 * (found[3].lower() == "p")
    end = then.replace(hour=hour, minute=int(found[2] or 0), second=0, microsecond=0)
    return (end if end + _MARGIN > then else end + timedelta(days=1)).astimezone(UTC)
