"""What the policy needs to know of an agent and of a piece of work."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


@dataclass(frozen=True)
class OwnCli:
    """A running CLI that may be given an agent's work."""

    session_id: str | None = None
    pid: int | None = None
    sure: bool = True  # else it may be a neighbour's, and only `tmux_target` can say


@dataclass(frozen=True)
class AgentFacts:
    agent_id: str
    agent: str
    fleet: str | None = None  # the name of its fleet's source
    working_dir: str | None = None
    session_id: str | None = None  # of its newest session, as are the next two
    cli: str | None = None  # claude-code or codex
    cli_home: str | None = None  # the source that holds the transcript, such as ~/.codex
    witnessed: bool = True  # a send to it can be timed and confirmed
    hindrance: str | None = None  # disabled, stopped, unreachable or failing
    error: str | None = None
    limit_ends_at: datetime | None = None  # of the rate limit or overload that ended its last turn
    busy_at: datetime | None = None  # the last sign of life of its open turn
    unreadable_at: datetime | None = None
    watchdog_restart_at: datetime | None = None
    watchdog_period_s: float | None = None
    sources: tuple[str, ...] = ()
    last_turn_started_at: datetime | None = None
    last_completed_started_at: datetime | None = None
    idle_since: datetime | None = None
    ready: bool = False  # seen alive and able to take work
    cli_started_at: datetime | None = None
    blocked_since: datetime | None = None  # a dialog or a question waits for a person
    seen_working: bool = False  # its CLI says so, whatever the transcript shows
    seen_dead: bool = False  # the CLI of its newest session is gone, and no other is seen
    refuses_turns: bool = False  # the last turn that its bridge tried to start was refused
    transcript: str | None = None  # the file of its newest session
    read_up_to: datetime | None = None  # what was written to that after this time has not been read
    clis: tuple[OwnCli, ...] = ()


@dataclass(frozen=True)
class Origin:
    stream: str
    file: str
    key: str
    column: str | None = None
    path: str | None = None  # into the JSON that is stored there


@dataclass(frozen=True)
class Later:
    id: str
    sent_at: datetime
    body: str


class WorkState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    LOST = "lost"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class WorkFacts:
    """A row of the model's `work`, with what a route needs in order to send it."""

    id: str
    marker_ref: str
    time: datetime
    agent_id: str = ""
    sender: str | None = None  # for a wake, its schedule
    sender_id: str | None = None  # where the sender is an agent of the same fleet
    body: str = ""  # as the evidence has it, with secrets masked
    kind: str = "message"
    state: WorkState = WorkState.LOST
    stage: str = ""
    note: str = ""
    since: datetime | None = None  # in this state
    until: datetime | None = None  # when the fleet will act on it by itself
    failed: bool = True  # a record shows that its turn died, or that its delivery failed
    doubt: str | None = None
    doubt_note: str | None = None
    behind: str | None = None  # the lost work that it was queued behind
    newer_copy: str | None = None  # the message that stands for it
    tried_at: datetime | None = None  # when the last turn that had it began
    own_timer: bool = False  # a CLI's timer or automation, which only that CLI may fire
    rate_limited: bool = False  # that is what ended the last turn that had it
    ref: str | None = None  # the fleet's id for a message
    origin: Origin | None = None
    cited_file: str | None = None  # where the evidence for it is
    cited_place: str | None = None
    unread: bool = False
    vanished: bool = False  # its row left the fleet's queue, and the fleet did not send it
    held: str | None = None  # queued or claimed, while it is a row of the fleet's queue
    held_ref: str | None = None  # that row's id
    send_options: str | None = None  # JSON: what it was sent with, such as its model and permission mode
    watchdog_kills: int = 0
    pending_copies: int = 0  # sent again by anyone, and not yet delivered
    copies: int = 0  # sweeper's own, as the fleet's store shows them; it knows them even if the ledger is lost
    limited_tries: int = 0  # the re-sends that a limit turned away before the agent had done anything
    last_copy_at: datetime | None = None
    will_replay: bool = False
    pending_since: datetime | None = None  # of the oldest fire for its agent that the fleet may still replay
    later: tuple[Later, ...] = ()  # what its sender has written to that agent since

    @property
    def is_settled(self) -> bool:
        """Whether it was done or withdrawn, or a later fire ran in its place."""
        return self.state in (WorkState.DONE, WorkState.WITHDRAWN) or self.stage == "replaced"

    @property
    def is_missing(self) -> bool:
        """Whether it is lost and still wanted, or a re-send of it has not arrived yet."""
        return (self.state is WorkState.LOST and not self.is_settled) or self.stage == "resent"


@dataclass(frozen=True)
class Sighting:
    """A re-sent item, found in a transcript or among the fleet's receipts."""

    send_id: str
    item_id: str
    delivered_at: datetime
    outcome: str | None = None
    ended_at: datetime | None = None
