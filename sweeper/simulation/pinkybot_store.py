"""PinkyBot's SQLite files, with the tables and columns of one era."""

import re
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweeper.simulation.terms import Era, Journal

_SCHEMA = Path(__file__).with_name("pinkybot_schema.sql")


class Database:
    """Stays open, as the daemon's connections do, so that in WAL mode the rows sit in the `-wal` file."""

    def __init__(self, path: Path, schema: str, journal: Journal) -> None:
        self.path = path
        # The server's thread writes too, though never at the same time as the caller's.
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
        # Small pages keep the sample fleets small.
        pragmas = f"PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = {journal.value};"
        self._connection.executescript(f"{pragmas} BEGIN; {schema} COMMIT;")

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def insert(self, table: str, **row: object) -> int:
        sql = f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self._connection.execute(sql, tuple(row.values())).lastrowid or 0

    def update(self, table: str, key: Mapping[str, object], **changes: object) -> None:
        columns = ", ".join(f"{column} = ?" for column in changes)
        self.execute(f"UPDATE {table} SET {columns} WHERE {_matching(key)}", *changes.values(), *key.values())

    def delete(self, table: str, key: Mapping[str, object]) -> None:
        self.execute(f"DELETE FROM {table} WHERE {_matching(key)}", *key.values())

    def close(self) -> None:
        self._connection.close()


class Store:
    """With no `journal`, each file is in the mode that its era uses."""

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


def _matching(key: Mapping[str, object]) -> str:
    return " AND ".join(f"{column} = ?" for column in key)


def _schema(database: str, era: Era) -> str:
    parts = re.split(r"^-- @ (\w+) (\w+)$", _SCHEMA.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    sections = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return "".join(sql for name, since, sql in sections if name == database and Era[since] <= era)
