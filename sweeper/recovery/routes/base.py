"""What every route offers. One is made for one agent, and making it does nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

from sweeper.config.recovery import AgentRecovery, RecoveryConfig
from sweeper.core.checks import Outcome
from sweeper.core.facts import AgentFacts, WorkFacts
from sweeper.core.incidents import SendStatus
from sweeper.recovery.message import Message
from sweeper.recovery.plan import PlannedSend
from sweeper.sources.finding import Source


@dataclass(frozen=True)
class Setup:
    agent: AgentFacts
    fleet: Source | None = None  # None for an agent that is known from transcripts alone
    settings: AgentRecovery = field(default_factory=AgentRecovery)  # the agent's own, laid over the shared ones
    recovery: RecoveryConfig = field(default_factory=RecoveryConfig)  # for `sender` and `timeout`
    environment: Mapping[str, str] = field(default_factory=dict)


class Condition(StrEnum):
    READY = "ready"
    BUSY = "busy"  # it sees a turn, a dialog or a draft, so no other route is tried either
    LATER = "later"  # it should work again by itself; the next route is tried, and failing that the send waits
    DOWN = "down"  # it does not work now; the next route is tried
    UNSET = "unset"  # the config lacks something that it needs; the next route is tried
    UNFIT = "unfit"  # it is not for this kind of agent, which is no fault


@dataclass(frozen=True)
class Readiness:
    condition: Condition
    detail: str  # a phrase with no full stop: the cause and the fix, or what it found


@dataclass(frozen=True)
class Receipt:
    """A route's word on a send: SENT, FAILED, STRANDED or UNKNOWN.

    When in doubt it says UNKNOWN, since only FAILED is ever tried again.
    """

    status: SendStatus
    detail: str


@dataclass(frozen=True)
class KeyProof:
    outcome: Outcome  # FAIL if a re-send would not be taken
    text: str


class Registrar(ABC):
    """Sets sweeper up in a fleet that takes only signed calls, from a sender that it knows."""

    fleet: ClassVar[str]  # as people name it
    key_step: ClassVar[str]  # `init` prints it before the path of the key file
    register_step: ClassVar[str]  # and this before the command

    @abstractmethod
    def command(self, root: Path) -> str:
        """Writes the `sweeper register` command for the install in that folder."""

    @abstractmethod
    def register(self, url: str, key: str, recovery: RecoveryConfig, signer: str | None) -> str:
        """Registers `recovery.sender`, and says what was done. It is safe to repeat."""

    @abstractmethod
    def prove_key(self, source: Source, sender: str, environment: Mapping[str, str], *, registered: bool) -> KeyProof:
        """Tests the signing key. `registered` says whether the fleet's store has an agent named `sender`."""


class Route(ABC):
    name: ClassVar[str]
    shares: ClassVar[str]  # with the fleet's own delivery, as in "the daemon, not the scheduler"
    most_items: ClassVar[int] = 10  # in one message; the rest wait for a later sweep
    most_bytes: ClassVar[int] = 100_000  # likewise, though a longer item is still tried, alone
    registrar: ClassVar[Registrar | None] = None  # for a route that needs a signing key
    without_url: ClassVar[str] = ""  # what `init` says of a source at {path} whose server it could not find
    mcp_step: ClassVar[str] = ""  # `init` prints it before the JSON that gives the fleet's agents the MCP server

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def check(self) -> Readiness:
        """Tells whether a send would work now. It changes nothing. A UsageError from it is read as UNSET."""

    @abstractmethod
    def send(self, message: Message) -> Receipt:
        """Sends a message. The intent is already stored. An exception from here is read as UNKNOWN."""

    def together(self, sends: Sequence[PlannedSend]) -> int:
        """Counts how many of the first sends may share a message, whatever their size."""
        return len(sends)

    def how_to_answer(self, work: WorkFacts) -> str:
        """Says how to answer, in a sentence with no full stop.

        A message has that of the agent's fleet, whichever route carries it.
        """
        return f"Send your answer to {work.sender}"


class QueueRoute(Route):
    """The route of a fleet that holds messages in a queue. No other route is used for work that it still holds."""

    @abstractmethod
    def release(self, work: WorkFacts) -> Receipt:
        """Has the fleet send the unclaimed row `work.held_ref` as it is."""

    @abstractmethod
    def withdraw(self, work: WorkFacts) -> Receipt:
        """Deletes the row `work.held_ref`. SENT means that this call deleted it, and FAILED that it did not."""


class ContainingRoute(Route):
    """The route of a fleet that can stop an agent which is in a replay loop."""

    @abstractmethod
    def contain(self) -> Receipt:
        """Stops the agent. It is safe to repeat."""

    @abstractmethod
    def undo(self) -> str:
        """Says how a person starts the agent again."""

    @abstractmethod
    def restore(self) -> Receipt:
        """Undoes `contain`."""

    @abstractmethod
    def release_task(self, ref: str) -> Receipt:
        """Frees a task, whoever holds it."""
