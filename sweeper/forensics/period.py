"""A stretch of time, open at either end."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sweeper.core.times import naive


@dataclass(frozen=True)
class Period:
    since: datetime | None = None
    until: datetime | None = None

    @property
    def bounds(self) -> dict[str, datetime]:
        """The values of $since and $until."""
        return {
            "since": naive(self.since or datetime.min.replace(tzinfo=UTC)),
            "until": naive(self.until or datetime.max.replace(tzinfo=UTC)),
        }
