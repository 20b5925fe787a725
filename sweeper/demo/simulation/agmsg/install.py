"""A whole agmsg install."""

import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path

from sweeper.demo.simulation.agmsg.site import Site
from sweeper.demo.simulation.agmsg.stores import EventStore, Generation
from sweeper.demo.simulation.agmsg.team import Team
from sweeper.demo.simulation.database import Journal

_START = datetime(2026, 8, 25, 9, 0, tzinfo=UTC)
_CONFIG = "delivery:\n  monitor:\n    poll_interval: 5\n  turn:\n    check_interval: 60\n"


class Agmsg(Site):
    """An agmsg install, in `<folder>/agmsg`.

    A `live` one has real processes, `send.sh` and `history.sh`, and its agents' projects in `<folder>/projects`.
    Any other is like a copy from another machine. A live one starts at the real time, unless it is told otherwise.
    """

    def __init__(
        self,
        folder: Path,
        generation: Generation = Generation.EVENTS,
        start: datetime | None = None,
        *,
        live: bool = False,
        seed: int = 0,
        journal: Journal = Journal.WAL,
    ) -> None:
        start = start or (datetime.now(UTC) if live else _START)
        super().__init__(folder, generation, start, live=live, seed=seed, journal=journal)
        self.teams: dict[str, Team] = {}
        self._install()

    def at(self, moment: datetime) -> None:
        super().at(moment)
        self._write_scripts()

    def team(self, name: str, *, id_keyed: bool = False) -> Team:
        """Makes a team. `id_keyed` names its locks by team and member id, as later releases do."""
        self.teams[name] = Team(self, name, id_keyed=id_keyed)
        return self.teams[name]

    def upgrade(self) -> None:
        """Upgrades from 1.1 to 1.2, which swallows whatever is unread."""
        self.generation = Generation.EVENTS
        self._install()
        store = self.store()
        assert isinstance(store, EventStore)
        store.adopt()

    def _install(self) -> None:
        self.store()
        (self.root / ".agmsg").touch()
        (self.root / "VERSION").write_text("1.1.13\n" if self.generation is Generation.LEGACY else "1.2.1\n")
        (self.root / "db" / "config.yaml").write_text(_CONFIG)
        self._write_scripts()

    def _write_scripts(self) -> None:
        """Writes the scripts of a live install.

        They carry the simulated time, so they are written again whenever that moves.
        """
        for name in ("send", "history") if self.live else ():
            program = (sys.executable, "-m", f"sweeper.demo.simulation.agmsg.{name}")
            command = shlex.join([*program, str(self.root), self.generation.name, self.now.isoformat()])
            script = self.root / "scripts" / f"{name}.sh"
            script.parent.mkdir(exist_ok=True)
            script.write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
            script.chmod(0o755)
