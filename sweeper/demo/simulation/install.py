"""What every simulated install has: a clock of its own, seeded ids, and databases to close."""

from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from typing import Self

from sweeper.demo.simulation.clock import Clock, Ids


class Install(ABC):
    """A simulated install.

    Time moves only by `at` and `wait`, and by 2 ms for each write. `clock` can be handed to a sweep.
    """

    def __init__(self, start: datetime, seed: int) -> None:
        self.clock, self.ids = Clock(start), Ids(seed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Closes the databases, which folds each WAL into its main file."""

    @property
    def now(self) -> datetime:
        return self.clock.now

    def at(self, moment: datetime) -> None:
        self.clock.move_to(moment)

    def wait(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0, days: float = 0) -> None:
        self.at(self.now + timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds))
