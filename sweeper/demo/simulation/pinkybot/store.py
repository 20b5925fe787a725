"""PinkyBot's SQLite files, with the tables and columns of one era."""

from pathlib import Path

from sweeper.demo.simulation.database import Database, Journal, sections
from sweeper.demo.simulation.pinkybot.terms import Era

_SCHEMA = Path(__file__).with_name("schema.sql")


class Store:
    """PinkyBot's databases. With no `journal`, each file is in the mode that its era uses."""

    def __init__(self, folder: Path, era: Era, journal: Journal | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._databases: list[Database] = []

        def create(name: str, suffix: str, usual: Journal = Journal.WAL) -> Database:
            self._databases.append(Database(folder / f"conversations{suffix}.db", _schema(name, era), journal or usual))
            return self._databases[-1]

        self.agents = create("agents", "_agents", Journal.WAL if era is Era.APR else Journal.ROLLBACK)
        self.comms = create("comms", "_agent_comms")
        self.tasks = create("tasks", "_tasks")
        self.activity = create("activity", "_activity")
        self.sessions = create("sessions", "_sessions")
        self.chat = create("chat", "")
        self.trace = create("trace", "_agents.db.fire-trace", Journal.ROLLBACK) if era is Era.LATE else None

    def close(self) -> None:
        for database in self._databases:
            database.close()


def _schema(database: str, era: Era) -> str:
    return "".join(sql for (name, since), sql in sections(_SCHEMA) if name == database and Era[since] <= era)
