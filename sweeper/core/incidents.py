"""What a sweep finds. The field names here are the field names of `--json`."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Certainty(StrEnum):
    PROVEN = "proven"
    SUSPECTED = "suspected"


class Action(StrEnum):
    RESEND = "resend"
    ASK = "ask"  # its sender, whether it is still wanted
    CONTAIN = "contain"
    NOTIFY = "notify"
    WAIT = "wait"
    NONE = "none"


class Status(StrEnum):
    OPEN = "open"
    RESOLVED = "resolved"
    MERGED = "merged"  # taken in by the incident of its cause
    EXPIRED = "expired"  # left the look-back window with no evidence either way


class SendStatus(StrEnum):
    INTENDED = "intended"  # stored, and about to be sent
    SENT = "sent"  # the fleet took it; no transcript shows it yet
    UNKNOWN = "unknown"  # it may have arrived, so it is looked for and never repeated
    FAILED = "failed"  # it did not arrive
    STRANDED = "stranded"  # it failed, but the fleet kept a copy that may yet arrive
    CONFIRMED = "confirmed"  # a turn took it in
    COMPLETED = "completed"  # and that turn finished
    DIED = "died"  # and that turn died too


@dataclass(frozen=True)
class Evidence:
    source: str  # the file
    locator: str  # "line 211", "messages id 4"
    time: datetime | None  # None for a log line that has only bounds
    excerpt: str
    note: str = ""  # what it shows
    earliest: datetime | None = None
    latest: datetime | None = None


@dataclass(frozen=True)
class Item:
    """One piece of work that an incident concerns."""

    id: str
    text: str
    kind: str = "message"  # message, wake, claim, source
    agent: str | None = None
    agent_id: str | None = None
    sender: str | None = None  # for a wake, its schedule
    time: datetime | None = None
    note: str = ""  # what became of it
    owed: bool = False  # the rule proposes to send it again


@dataclass(frozen=True)
class Fact:
    label: str
    value: str


@dataclass(frozen=True)
class Remedy:
    action: Action
    reason: str


@dataclass(frozen=True)
class Attempt:
    """One try at re-sending one item. Items that left in one message share `send_id`."""

    send_id: str
    incident_id: str
    item_id: str
    agent: str
    agent_id: str
    route: str
    marker: str  # empty where the fleet was made to send its own queue row
    number: int  # 1 for the item's first try
    status: SendStatus
    detail: str
    created_at: datetime
    confirmed_at: datetime | None = None
    ended_at: datetime | None = None


class DecisionKind(StrEnum):
    REFUSAL = "refusal"  # an acting sweep did not send it
    NOTICE = "notice"  # a message that informs an agent, and re-sends nothing
    ASK = "ask"  # a question to the sender of work that is not re-sent
    NUDGE = "nudge"  # a message that only starts a turn
    CONTAINMENT = "containment"
    UNDO = "undo"  # a person had a contained agent enabled again
    RELEASE = "release"  # a person had a task released
    DONE = "done"  # someone closed an item
    PAUSE = "pause"
    RESUME = "resume"


@dataclass(frozen=True)
class Decision:
    """Anything but a re-send that was done, or declined."""

    key: str  # the same decision has the same key, which is how it is taken only once
    kind: DecisionKind
    created_at: datetime
    detail: str
    incident_id: str = ""
    item_id: str = ""
    agent: str = ""
    agent_id: str = ""
    route: str = ""
    status: SendStatus | None = None


@dataclass(frozen=True)
class Incident:
    id: str
    rule: str
    severity: Severity
    certainty: Certainty
    system: str | None
    agent: str | None  # several are joined by ", "; None where a source is at fault
    title: str
    items: tuple[Item, ...]
    evidence: tuple[Evidence, ...]
    remedy: Remedy
    since: datetime  # when the trouble began in the fleet
    last_at: datetime  # its latest sign
    opened_at: datetime  # when a sweep first saw it
    facts: tuple[Fact, ...] = ()
    meaning: str = ""  # what this rule finds
    advice: str = ""  # what a person does about it
    sources: tuple[str, ...] = ()  # names of the sources that the verdict rests on
    agent_ids: tuple[str, ...] = ()
    status: Status = Status.OPEN
    closed_at: datetime | None = None
    resolution: str = ""
    actions: tuple[Attempt, ...] = ()
    report: str | None = None  # path of the HTML report
    next_try_at: datetime | None = None  # set while only a limit, or the fleet's own retry, holds its work up

    @property
    def agents(self) -> list[str]:
        return self.agent.split(", ") if self.agent else []


@dataclass(frozen=True)
class Tracked:
    key: str  # the rule's name for it, which may change while its id does not
    incident: Incident


@dataclass(frozen=True)
class Gravity:
    severity: Severity
    certainty: Certainty

    @staticmethod
    def of(incident: Incident) -> "Gravity":
        return Gravity(incident.severity, incident.certainty)

    def exceeds(self, other: "Gravity") -> bool:
        proven, was_proven = (gravity.certainty is Certainty.PROVEN for gravity in (self, other))
        return (self.severity.rank, proven) > (other.severity.rank, was_proven)
