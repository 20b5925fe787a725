"""The outcome of one sweep: what `--json` prints and the terminal shows."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from sweeper.incidents import Attempt, Incident, Severity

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

    @property
    def complete(self) -> bool:
        return not self.errors and not any(source.problems for source in self.sources)

    @property
    def exit_status(self) -> ExitStatus:
        if not self.complete:
            return ExitStatus.INCOMPLETE
        loud = any(incident.severity is not Severity.INFO for incident in self.incidents)
        return ExitStatus.INCIDENTS if loud else ExitStatus.CLEAR
