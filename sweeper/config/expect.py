"""The `[[expect]]` table: what must exist, and by when."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from cronsim import CronSim, CronSimError

from sweeper.config.values import Name
from sweeper.core.documents import Duration, Table
from sweeper.core.times import as_utc, parse_zone, system_clock

_ARTIFACTS = ("file", "commit", "message_to", "database")
_GOES_WITH = {
    "timezone": ("cron",),
    "contains": ("file", "message_to"),
    "branch": ("commit",),
    "sql": ("database",),
    "database": ("sql",),
}


class Artifact(Table, kw_only=True, frozen=True):
    file: Path | None = None  # a glob
    contains: str | None = None
    commit: Path | None = None
    branch: str | None = None
    message_to: str | None = None
    database: Path | None = None
    sql: str | None = None

    @property
    def wording(self) -> str:
        holding = f" that holds {self.contains!r}" if self.contains else ""
        if self.file:
            return f"a file {self.file}{holding}"
        if self.commit:
            return f"a commit in {self.commit}" + (f" on {self.branch}" if self.branch else "")
        return f"a row in {self.database}" if self.database else f"a message to {self.message_to}{holding}"


class ExpectConfig(Artifact, kw_only=True, frozen=True):
    name: Name
    agent: str
    within: Duration
    schedule: str | None = None
    cron: str | None = None
    timezone: str | None = None  # the machine's own when left out

    def __post_init__(self) -> None:
        if blank := [key for key in self.__struct_fields__ if getattr(self, key) == ""]:
            raise ValueError(f"{blank[0]} is empty; give it a value")
        for keys in (("schedule", "cron"), _ARTIFACTS):
            if sum(getattr(self, key) is not None for key in keys) != 1:
                raise ValueError(f"expectation {self.name} needs exactly one of {', '.join(keys)}")
        for key, others in _GOES_WITH.items():
            if getattr(self, key) and not any(getattr(self, other) for other in others):
                raise ValueError(f"{key} goes with {' or '.join(others)}; add that, or remove it")
        if self.within.total_seconds() < 1:
            raise ValueError("within leaves no time; write it like 30m")
        if self.sql and ":since" not in self.sql:
            raise ValueError("sql does not use :since or :since_epoch, so an old row would pass; add one")
        try:
            parse_zone(self.timezone or "local")
        except ValueError as error:
            raise ValueError(f"timezone: {error}") from None
        try:
            next(self.times(system_clock()), None)
        except CronSimError as error:
            raise ValueError(f"cron is not a cron line ({str(error).lower()}); write it like 0 6 * * *") from None

    def times(self, start: datetime, *, backwards: bool = False) -> Iterator[datetime]:
        """Yields the cron line's times after `start`. As in cron, a fixed time comes once when the clocks change."""
        if self.cron:
            local = start.astimezone(parse_zone(self.timezone or "local"))
            times = map(as_utc, CronSim(self.cron, local, reverse=backwards))
            # From inside autumn's repeated hour, cronsim gives a time in the first of the two.
            yield from (time for time in times if backwards or time > start)
