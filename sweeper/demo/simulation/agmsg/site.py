"""What the parts of an agmsg install share: its folders, its processes and its stores."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sweeper.demo.simulation.agmsg.run import Run
from sweeper.demo.simulation.agmsg.stores import Generation, Store, open_store
from sweeper.demo.simulation.database import Journal
from sweeper.demo.simulation.install import Install


class Site(Install):
    """An install, without its teams."""

    def __init__(
        self, folder: Path, generation: Generation, start: datetime, *, live: bool, seed: int, journal: Journal
    ) -> None:
        super().__init__(start, seed)
        self.generation, self.folder, self.live, self._journal = generation, folder, live, journal
        self.root = folder / "agmsg"
        self.shown_root = self.root if live else Path("/srv/agmsg")
        self.projects = folder / "projects" if live else Path("/srv/projects")
        self.run = Run(self.root / "run", self.clock, live=live)

    def close(self) -> None:
        """Ends the processes. No store is ever left open."""
        self.run.close()

    def store(self, team: str = "") -> Store:
        return open_store(self.root, self.generation, team, self.clock, self.ids, self._journal)


@dataclass(eq=False)
class TeamBase:
    """A team, without its members."""

    agmsg: Site
    name: str
    id: str | None
    id_keyed: bool

    @property
    def store(self) -> Store:
        return self.agmsg.store(self.name)
