"""What every route offers."""

from dataclasses import dataclass
from typing import Protocol

from sweeper.incidents import SendStatus
from sweeper.recovery.letter import Letter


@dataclass(frozen=True)
class Receipt:
    """What the route knows. When in doubt it says UNKNOWN, since only FAILED is ever tried again."""

    status: SendStatus
    detail: str


class Route(Protocol):
    name: str

    def send(self, letter: Letter) -> Receipt: ...
