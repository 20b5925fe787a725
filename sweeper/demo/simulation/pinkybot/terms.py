"""The choices that a simulation offers, and the records that it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, IntEnum, auto


class Era(IntEnum):
    """PinkyBot's generations, oldest first."""

    APR = auto()  # SDK sessions only; the inbox is a real queue
    JUL = auto()  # tmux, Codex, the inflight watchdog, auto-routed replies
    AUG1 = auto()  # wake receipts, and an outbox of failed fires
    AUG2 = auto()  # a ledger of every fire; the inbox is retired
    LATE = auto()  # paste markers, the fire trace, access.log


class Cli(Enum):
    CLAUDE = auto()
    CODEX = auto()  # a paginated rollout
    CODEX_LEGACY = auto()


class Transport(Enum):
    SDK = "sdk"
    TMUX = "tmux"


class Delivery(Enum):
    """What becomes of a message once it is stored."""

    LIVE = auto()  # starts a turn, or is pasted behind the open one; a sleeping agent is woken first
    HELD = auto()  # the same, but behind an open turn it waits in the daemon's memory, unseen by the CLI
    UNREAD = auto()  # the agent is not connected and is not woken: queued until AUG2, lost from then on
    HANDOFF_FAILED = auto()
    VANISHED = auto()  # reported as delivered, and never shown


class Outcome(Enum):
    """What becomes of a fire."""

    DELIVERED = auto()  # at once, or when the open turn ends
    NO_RECEIPT = auto()  # fails at once; before AUG1, which has no receipts, it is skipped
    SKIPPED = auto()
    RAISED = auto()
    PENDING = auto()  # nothing yet: follow it with the scheduler's `time_out`, `abandon`, `drop_stale` or `replay`
    RAN_UNCONFIRMED = auto()  # the agent gets it and the scheduler never hears so


@dataclass(frozen=True)
class Message:
    id: int
    sender: str
    recipient: str
    text: str
    time: datetime
    delivered: bool  # as the daemon reported it


@dataclass(frozen=True)
class Schedule:
    id: int
    agent: str
    name: str
    cron: str
    prompt: str
    timezone: str
    one_shot: bool


@dataclass(frozen=True)
class Fire:
    schedule: Schedule
    time: datetime


@dataclass(frozen=True)
class Prompt:
    """Text on its way into a session."""

    text: str
    reply_to: str | None = None  # who gets the turn's final text
    answer: str | None = None  # ends the turn at once with this text; None leaves it open
    held: bool = False  # kept out of a busy CLI
    on_accept: Callable[[], None] | None = None
