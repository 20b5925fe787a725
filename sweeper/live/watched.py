"""What the transcripts say of the agents to be looked for."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.core.facts import OwnCli

CLOCK_ERROR = timedelta(seconds=2)  # of a process's start time


@dataclass(frozen=True)
class Session:
    source: str
    cli: Cli
    session_id: str
    outcome: str  # of its last turn, as are the next two
    started_at: datetime
    last_at: datetime
    version: str | None = None
    working_dir: str | None = None
    file: str | None = None
    modified_at: datetime | None = None  # of the file, when it was read

    def ended_before(self, start: datetime) -> bool:
        """Tells whether a process that began then cannot have run its last turn."""
        return self.last_at + CLOCK_ERROR < start

    def has_moved_on(self) -> bool:
        """Tells whether the transcript has changed since it was read.

        The turn may have finished, and its CLI left, between the reading of its transcript and now.
        """
        try:
            modified = datetime.fromtimestamp(Path(self.file or "").stat().st_mtime, UTC)
        except OSError:
            return True
        return not self.modified_at or abs(modified - self.modified_at) > timedelta(milliseconds=1)


@dataclass(frozen=True)
class Agent:
    agent_id: str
    agent: str
    working_dir: str | None = None
    sessions: tuple[Session, ...] = ()  # the newest first
    clis: tuple[OwnCli, ...] = ()

    @property
    def cli(self) -> Cli | None:
        return self.sessions[0].cli if self.sessions else None

    @property
    def folder(self) -> str | None:
        return self.working_dir or next((session.working_dir for session in self.sessions), None)
