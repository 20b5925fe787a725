"""Groups attempts into the messages that carried them.

The ledger has a row for each item; a person thinks of the message that carried them.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from sweeper.core.incidents import Attempt, SendStatus
from sweeper.core.send_statuses import ACCEPTED
from sweeper.core.times import as_utc


@dataclass(frozen=True)
class Send:
    attempts: tuple[Attempt, ...]

    @property
    def first(self) -> Attempt:
        """Stands for them all in agent, route, time and status."""
        return self.attempts[0]

    @property
    def number(self) -> int:
        return max(attempt.number for attempt in self.attempts)

    @property
    def accepted(self) -> bool:
        """Whether the fleet is known to have taken it."""
        return self.first.status in ACCEPTED


def group_sends(attempts: Iterable[Attempt]) -> list[Send]:
    """Groups attempts by message, oldest first. Items of one message that fared differently are kept apart."""
    groups: dict[tuple[str, SendStatus], list[Attempt]] = {}
    for attempt in sorted(attempts, key=lambda attempt: as_utc(attempt.created_at)):
        groups.setdefault((attempt.send_id, attempt.status), []).append(attempt)
    return [Send(tuple(group)) for group in groups.values()]
