"""What passes through the outbox."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, StrEnum, auto

from sweeper.core.incidents import Incident, Severity
from sweeper.core.titles import with_titles
from sweeper.store.report_files import INDEX, page_name


class Event(StrEnum):
    OPENED = "opened"
    WORSE = "worse"
    GAVE_UP = "gave_up"
    CONTAINMENT = "containment"
    REMINDER = "reminder"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"  # or merged, or expired: the incident's status says which


class Shape(Enum):
    """How a service holds what it is told."""

    STREAM = auto()  # messages, one after another
    THREADS = auto()  # a record for each, which is opened, added to and closed
    STATE = auto()  # the set of what is firing, which lapses unless it is repeated


@dataclass(frozen=True)
class Notice:
    """One piece of news about one incident."""

    event: Event
    incident: Incident  # as it stood then, with long lists and texts cut
    at: datetime
    item_count: int  # before the cut
    acting: bool = True  # whether a remedy of `resend` or `ask` will be carried out
    history: bool = False  # it was there before the channel's first sweep
    note: str = ""  # who acknowledged it, and what they said
    in_ledger: bool = True  # if not, no command knows the incident's id
    titles: dict[str, str] = field(default_factory=dict)  # of its agents, by name

    @property
    def shown(self) -> Incident:
        """The incident as people read it. Labels and JSON fields take `incident`."""
        return with_titles(self.incident, self.titles)


@dataclass(frozen=True)
class Message:
    id: str  # the same in every try
    host: str
    notices: tuple[Notice, ...]
    thread: str = ""  # for a THREADS service: the record that it goes to
    closes: bool = False  # every incident of that record is closed
    acknowledges: bool = False  # every open one is acknowledged
    test: bool = False
    repeat: bool = False  # an earlier try may have arrived
    reports_url: str = ""  # where the state's reports are served

    @property
    def link(self) -> str:
        """The address of its incident's report, or else of the fleet's page. Empty if the reports are not served."""
        if not self.reports_url or not self.notices[0].in_ledger:
            return ""
        incident, *others = (notice.incident for notice in self.latest)
        return f"{self.reports_url.rstrip('/')}/{page_name(incident.id) if incident.report and not others else INDEX}"

    @property
    def is_digest(self) -> bool:
        return len(self.notices) > 1

    @property
    def events(self) -> set[Event]:
        return {notice.event for notice in self.notices}

    @property
    def latest(self) -> list[Notice]:
        """The last word on each incident: the open ones first, and the gravest of those first."""
        last = {notice.incident.id: notice for notice in self.notices}
        return sorted(last.values(), key=lambda n: (n.event is Event.RESOLVED, -n.incident.severity.rank))

    @property
    def severity(self) -> Severity:
        """How loud it should be. Good news is quiet."""
        first = self.latest[0]
        return Severity.INFO if first.event is Event.RESOLVED else first.incident.severity
