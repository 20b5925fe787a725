"""A SQLite file, written as a fleet writes it."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from enum import Enum
from pathlib import Path
from typing import Any


class Journal(Enum):
    WAL = "WAL"
    ROLLBACK = "TRUNCATE"


class Database:
    """A connection that stays open, as a daemon's do, so that in WAL mode the rows sit in the `-wal` file."""

    def __init__(self, path: Path, schema: str, journal: Journal) -> None:
        self.path = path
        # The server's thread writes too, though never at the same time as the caller's.
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
        # Small pages keep the sample fleets small.
        pragmas = f"PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = {journal.value};"
        # SQLite waits for another writer only at the start of a transaction, not once that has read.
        self._connection.executescript(f"{pragmas} BEGIN IMMEDIATE; {schema} COMMIT;")

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def rows(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        cursor = self._connection.execute(sql, parameters)
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]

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


def sections(schema: Path) -> Iterator[tuple[list[str], str]]:
    """Yields the parts of a schema file, each with the words of the `-- @` line above it."""
    parts = re.split(r"^-- @ (.+)$", schema.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return ((words.split(), sql) for words, sql in zip(parts[::2], parts[1::2], strict=True))


def _matching(key: Mapping[str, object]) -> str:
    return " AND ".join(f"{column} = ?" for column in key)
