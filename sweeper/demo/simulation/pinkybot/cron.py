"""When a schedule is due. Enough of cron for the simulated fleets: numbers, lists, ranges and steps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sweeper.demo.simulation.pinkybot.terms import Schedule

_LIMITS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_MINUTE = timedelta(minutes=1)


def due_times(schedule: Schedule, after: datetime, until: datetime) -> Iterator[datetime]:
    """Yields each whole minute later than `after`, and no later than `until`, that the cron line names."""
    fields = [_values(field, *limits) for field, limits in zip(schedule.cron.split(), _LIMITS, strict=True)]
    zone = ZoneInfo(schedule.timezone)
    moment = after.replace(second=0, microsecond=0)
    while (moment := moment + _MINUTE) <= until:
        local = moment.astimezone(zone)
        parts = (local.minute, local.hour, local.day, local.month, local.isoweekday() % 7)
        if all(part in field for part, field in zip(parts, fields, strict=True)):
            yield moment


def _values(field: str, lowest: int, highest: int) -> set[int]:
    values: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        first, _, last = (f"{lowest}-{highest}" if span == "*" else span).partition("-")
        values.update(range(int(first), int(last or first) + 1, int(step or 1)))
    return values
