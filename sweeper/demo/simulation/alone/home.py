"""A person's `~/.claude` and `~/.codex`."""

from datetime import datetime
from pathlib import Path

from sweeper.demo.simulation.alone.session import Session
from sweeper.demo.simulation.alone.thread import Thread
from sweeper.demo.simulation.install import Install


class Home(Install):
    def __init__(self, folder: Path, start: datetime, seed: int = 7) -> None:
        super().__init__(start, seed)
        self.folder, self.claude_home, self.codex_home = folder, folder / "claude", folder / "codex"

    def session(self, project: str) -> Session:
        return Session(self.claude_home, f"/srv/work/{project}", self.clock, self.ids)

    def thread(self, project: str) -> Thread:
        return Thread(self.codex_home, f"/srv/work/{project}", self.clock, self.ids)

    def close(self) -> None:
        """Does nothing, since it has no database."""
