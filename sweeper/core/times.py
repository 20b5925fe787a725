"""Parses and formats times and durations, as people type and read them. Every time in sweeper is UTC."""

import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

Clock = Callable[[], datetime]
CLOCK_SLACK = timedelta(minutes=5)  # two times that disagree by more were not read from one steady clock

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86400, "w": 604800}
_SECONDS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_PART = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-zA-Z]+)\s*")
_LONGEST = timedelta(days=36500)

# Only abbreviations with one common meaning: CST, IST and BST each have several.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])([01]?\d)(?::?([0-5]\d))?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WHEN = re.compile(
    rf"(?P<day>\d{{4}}[-/]\d\d?[-/]\d\d?|today|yesterday|{'|'.join(_WEEKDAYS)})?(?:t| at |,? )?"
    r"(?:(?P<hour>\d\d?)(?=:| ?[ap]m)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)? ?(?P<half>[ap]m\b)?)?"
    r" ?(?P<zone>[a-z+-][^ ]*)?",
    re.IGNORECASE,
)
_EPOCH = re.compile(r"@?(\d{9,10}(?:\.\d+)?)|@?(\d{12,13})")


def system_clock() -> datetime:
    return datetime.now(UTC)


def is_ahead(moment: datetime, now: datetime) -> bool:
    """Tells whether a stored time has not come yet, so that it was read from a clock that has since been put back."""
    return moment > now + CLOCK_SLACK


def is_within(span: timedelta, moment: datetime, now: datetime) -> bool:
    """Tells whether a wait of `span` that began at `moment` is still on. A time far ahead begins no wait."""
    return -max(span, CLOCK_SLACK) < now - moment < span


def true_order(moment: datetime, now: datetime) -> tuple[bool, datetime]:
    """Makes a key that sorts stored times as they happened: those from a clock that was ahead come first."""
    return not is_ahead(moment, now), moment


class AmbiguousError(ValueError):
    """The text has two readings."""


def parse_duration(text: str) -> timedelta:
    """Reads `90s`, `1h30m` or `2 days`. A capital M may mean months, unless hours or seconds stand beside it."""
    parts = [(count, unit, _unit_seconds(unit.lower())) for count, unit in _PART.findall(text)]
    seconds = [float(count) * size for count, _, size in parts if size]
    if not parts or len(seconds) < len(parts) or _PART.sub("", text):
        raise ValueError(f"{text!r} is not a duration; write it like 90s, 5m, 1h30m or 7d")
    unclear = [count for count, unit, _ in parts if unit == "M"]
    if unclear and not any(size in (1, 3600) for *_, size in parts):
        raise AmbiguousError(f"{text!r} may mean minutes or months; write {unclear[0]}m for minutes, or give days")
    return timedelta(seconds=min(sum(seconds), _LONGEST.total_seconds()))


def _unit_seconds(unit: str) -> float | None:
    return _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s"))


def parse_zone(text: str) -> tzinfo:
    """Reads `UTC`, `local`, `Europe/Berlin`, `PDT` or `+02:00`."""
    name = text.strip().lower()
    if name == "local":
        return _local_zone()
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]), name.upper()) if _ZONE_HOURS[name] else UTC
    if offset := _OFFSET.fullmatch(name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    if "/" in name and name in _zone_names():
        return ZoneInfo(_zone_names()[name])
    raise ValueError(f"{text!r} is not a time zone with one meaning; write it like UTC, local, Europe/Berlin or +02:00")


@functools.cache
def _zone_names() -> dict[str, str]:
    return {key.lower(): key for key in available_timezones()}


def _local_zone() -> tzinfo:
    """Finds the local zone, by name if it can, so that a time from before the clocks changed gets its own offset."""
    named = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(re.sub(r".*/zoneinfo[^/]*/", "", named))
    return timezone(datetime.now().astimezone().utcoffset() or timedelta())


def parse_time(text: str, now: datetime | None = None, zone: tzinfo = UTC) -> datetime:
    """Reads `2h` (ago), `yesterday`, `monday 9am`, `12:38`, `2026-07-10 12:38 PDT`, an ISO time or a Unix time.

    One that names no zone is in `zone`. A weekday or a time of day alone is the latest one up to `now`.
    """
    typed, now = " ".join(text.split()), as_utc(now or system_clock())
    if typed.lower() == "now":
        return now
    if epoch := _EPOCH.fullmatch(typed):
        return datetime.fromtimestamp(0, UTC) + timedelta(
            milliseconds=float(epoch[2] or 0), seconds=float(epoch[1] or 0)
        )
    try:
        return now - parse_duration(re.sub(r"(?i)^-| ago$", "", typed))
    except AmbiguousError:
        raise
    except ValueError:
        return _parse_moment(text, now, zone)


def _parse_moment(text: str, now: datetime, zone: tzinfo) -> datetime:
    typed = " ".join(text.split())
    when = _WHEN.fullmatch(typed)
    if when and when["hour"] and when["zone"]:
        with suppress(ValueError, OverflowError):  # an abbreviation is clear where it is `zone`'s own
            for moment in (_moment(when, now.astimezone(zone)).replace(fold=fold) for fold in (0, 1)):
                if moment.tzname() == when["zone"].upper():
                    return as_utc(moment)
        zone = parse_zone(when["zone"])
    with suppress(ValueError, OverflowError):
        if when and (when["day"] or when["hour"]):
            return as_utc(_moment(when, now.astimezone(parse_zone(when["zone"]) if when["zone"] else zone)))
    with suppress(ValueError, OverflowError):  # ISO's rarer forms
        moment = datetime.fromisoformat(typed.upper())
        return as_utc(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    raise ValueError(f"{text!r} is not a time; write it like 2h, yesterday, 2026-07-10 12:38 or 2026-07-10T13:13:00Z")


def _moment(when: re.Match[str], now: datetime) -> datetime:
    hour, day = int(when["hour"] or 0), (when["day"] or "").lower()
    if when["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (when["half"].lower() == "pm")
    seconds, _, fraction = (when["second"] or "0").replace(",", ".").partition(".")
    clock = time(hour, int(when["minute"] or 0), int(seconds), int(fraction[:6].ljust(6, "0")), now.tzinfo)
    if day[:1].isdigit():
        return datetime.combine(date(*map(int, re.split("[-/]", day))), clock)
    back = (now.weekday() - _WEEKDAYS.index(day)) % 7 if day in _WEEKDAYS else int(day == "yesterday")
    moment = datetime.combine(now.date() - timedelta(days=back), clock)
    return moment - timedelta(days=7 if day else 1) if moment > now and day != "today" else moment


def as_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def naive(moment: datetime) -> datetime:
    """Converts to the form that the model's TIMESTAMP columns hold."""
    return as_utc(moment).replace(tzinfo=None)


def show_time(moment: datetime, zone: tzinfo = UTC) -> str:
    return f"{as_utc(moment).astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


def show_zone(zone: tzinfo) -> str:
    """Names a zone: `UTC`, `Europe/Berlin`, `UTC+02:00`."""
    return str(zone).removeprefix("Etc/")


def show_duration(span: timedelta) -> str:
    """Formats a span in at most two units: `45 s`, `12 min`, `3 h 5 min`, `2 d 4 h`."""
    seconds = max(0, round(span.total_seconds()))
    if seconds < 120:
        return f"{seconds} s"
    hours, minutes = divmod(seconds // 60, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h")] if days else [(hours, "h"), (minutes, "min")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)
