"""Times and durations, as people type and read them. Every time in sweeper is UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86400, "w": 604800}
_SECONDS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_PART = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*")
_LONGEST = timedelta(days=36500)


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_duration(text: str) -> timedelta:
    """Reads `90s`, `1h30m` or `2 days`."""
    parts = [(float(n), _SECONDS.get(u) or _SECONDS.get(u.removesuffix("s"))) for n, u in _PART.findall(text.lower())]
    seconds = [count * unit for count, unit in parts if unit]
    if not parts or len(seconds) < len(parts) or _PART.sub("", text.lower()):
        raise ValueError(f"{text!r} is not a duration; write it like 90s, 5m, 1h30m or 7d")
    return timedelta(seconds=min(sum(seconds), _LONGEST.total_seconds()))


def parse_time(text: str) -> datetime:
    """Reads an ISO time. One with no zone is UTC."""
    try:
        moment = datetime.fromisoformat(re.sub(r"\s*(UTC|Z)$", "Z", text.strip().upper()))
    except ValueError:
        raise ValueError(f"{text!r} is not a time; write it like 2026-07-10T13:13:00Z") from None
    return as_utc(moment)


def as_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def naive(moment: datetime) -> datetime:
    """The form that the model's TIMESTAMP columns hold."""
    return as_utc(moment).replace(tzinfo=None)


def show_time(moment: datetime) -> str:
    return f"{as_utc(moment):%Y-%m-%d %H:%M:%S} UTC"


def show_duration(span: timedelta) -> str:
    """At most two units: `45 s`, `12 min`, `3 h 5 min`, `2 d 4 h`."""
    seconds = max(0, round(span.total_seconds()))
    if seconds < 120:
        return f"{seconds} s"
    hours, minutes = divmod(seconds // 60, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h")] if days else [(hours, "h"), (minutes, "min")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)
