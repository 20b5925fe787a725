"""The choices that a simulated bb offers, and the records that it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any

# A message is a list of parts: text, images and files.
Parts = Sequence[Mapping[str, Any]]


class Era(IntEnum):
    MAY = auto()
    AUG = auto()  # queue rows have a sender and a sort key
    NEW = auto()  # they say what they wait for, and why they failed


class Fate(Enum):
    """What becomes of a request once its event is written."""

    ACCEPTED = auto()  # it starts a turn, or joins the running one
    REFUSED = auto()  # the provider refuses it, and the thread goes to `error`
    SILENT = auto()  # the thread goes `active`, and no turn starts
    LOST = auto()  # nothing at all, as when the host is away


@dataclass(frozen=True)
class Execution:
    model: str = "gpt-5.4"
    permission_mode: str = "full"
    reasoning_level: str = "medium"
    service_tier: str = "default"

    def as_json(self) -> dict[str, str]:
        return {
            "model": self.model,
            "serviceTier": self.service_tier,
            "reasoningLevel": self.reasoning_level,
            "permissionMode": self.permission_mode,
        }


@dataclass(frozen=True)
class Request:
    id: str
    sequence: int
    parts: Parts  # as stored, so with the header of a message between threads
    sender: str | None
    execution: Execution

    @property
    def text(self) -> str:
        return "".join(part.get("text", "") for part in self.parts)


def as_parts(content: str | Parts, era: Era) -> Parts:
    if not isinstance(content, str):
        return content
    return [{"type": "text", "text": content, **({"mentions": []} if era > Era.MAY else {})}]
