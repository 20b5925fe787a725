"""The outcome of one sweep: what `--json` prints and the terminal shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum, StrEnum

from sweeper.core.incidents import Attempt, Decision, Incident, Severity

# Called while files are read, with the source's name, the bytes done and the bytes to do.
Progress = Callable[[str, int, int], None]


class ExitStatus(IntEnum):
    CLEAR = 0
    INCIDENTS = 1
    USAGE = 2
    INCOMPLETE = 3


@dataclass(frozen=True)
class SourceReport:
    name: str
    kind: str | None  # None for a path that no parser recognises
    path: str
    files: int = 0
    bytes_read: int = 0  # in this sweep, as are the next two
    lines_read: int = 0
    rows_stored: int = 0
    bad_lines: int = 0  # in all the files that are still there
    problems: tuple[str, ...] = ()  # each makes the sweep incomplete
    notes: tuple[str, ...] = ()  # worth knowing, such as where the bad lines are
    last_event_at: datetime | None = None


def add_reads(reads: Sequence[Sequence[SourceReport]]) -> tuple[SourceReport, ...]:
    """Returns the reports of the last read, with the counts of all the reads added up."""

    def total(last: SourceReport) -> SourceReport:
        own = [report for read in reads for report in read if report.name == last.name]
        return replace(
            last,
            bytes_read=sum(report.bytes_read for report in own),
            lines_read=sum(report.lines_read for report in own),
            rows_stored=sum(report.rows_stored for report in own),
        )

    return tuple(map(total, reads[-1]))


@dataclass(frozen=True)
class WorkTally:
    """How the work of one kind stands."""

    kind: str
    total: int
    done: int = 0
    withdrawn: int = 0
    lost: int = 0
    under_way: int = 0
    unknown: int = 0  # nothing shows whether it arrived, or how its turn ended


class GapKind(StrEnum):
    NOT_A_SOURCE = "not_a_source"
    NO_TRANSCRIPT = "no_transcript"
    RULE_OFF = "rule_off"
    NO_OUTCOME = "no_outcome"
    BAD_LINES = "bad_lines"
    COPY = "copy"


@dataclass(frozen=True)
class Gap:
    """Something that a sweep did not cover, though nothing failed."""

    kind: GapKind
    count: int
    names: tuple[str, ...] = ()  # of the folders, agents, rules or files


@dataclass(frozen=True)
class Coverage:
    since: datetime | None = None  # when the oldest work within the look-back was given; None if there is none
    agents: tuple[str, ...] = ()  # those that were active within it, and whose turns can be seen
    work: tuple[WorkTally, ...] = ()
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True)
class SweepResult:
    now: datetime
    live: bool  # False under --now
    acting: bool
    state: str
    agents: int
    sources: tuple[SourceReport, ...]
    incidents: tuple[Incident, ...]  # the open ones, gravest first
    closed: tuple[Incident, ...] = ()  # those that this sweep closed
    sent: tuple[Attempt, ...] = ()  # the tries that this sweep made
    errors: tuple[str, ...] = ()  # a broken rule, route or report; each makes the sweep incomplete
    host: str = ""
    paused: bool = False  # by `sweeper pause`, so nothing was sent
    notices: tuple[Decision, ...] = ()  # the questions, nudges and news that this sweep sent
    contained: tuple[Decision, ...] = ()  # its tries at stopping an agent in a replay loop
    full_look_at: datetime | None = None  # set if nothing has changed since that time, whose verdict stands
    coverage: Coverage = Coverage()
    titles: dict[str, str] = field(default_factory=dict)  # by name, for the agents whose names are ids
    undone: tuple[str, ...] = ()  # the ids of the proven losses that expired, with work that may still be undone

    def after(self, earlier: "SweepResult") -> "SweepResult":
        """Joins two rounds of a sweep that waits into one result: how things stand now, and all that either did."""
        known = {(a.send_id, a.item_id): a for i in (*self.closed, *self.incidents) for a in i.actions}
        return replace(
            self,
            sources=add_reads([earlier.sources, self.sources]),
            closed=earlier.closed + self.closed,
            sent=tuple(known.get((a.send_id, a.item_id), a) for a in earlier.sent) + self.sent,
            notices=earlier.notices + self.notices,
            contained=earlier.contained + self.contained,
        )

    @property
    def complete(self) -> bool:
        return not self.errors and not any(source.problems for source in self.sources)

    @property
    def exit_status(self) -> ExitStatus:
        if not self.complete:
            return ExitStatus.INCOMPLETE
        loud = any(incident.severity is not Severity.INFO for incident in self.incidents)
        return ExitStatus.INCIDENTS if loud else ExitStatus.CLEAR
