import sqlite3
import threading
from contextlib import closing

from sweeper.demo.simulation.database import Database, Journal

SCHEMA = "CREATE TABLE IF NOT EXISTS notes (text TEXT PRIMARY KEY); INSERT OR IGNORE INTO notes VALUES ('first');"


def test_opening_waits_for_another_writer(tmp_path):
    """A team's watchers and senders are separate processes, and each opens the one store again and again."""
    path = tmp_path / "store.db"
    Database(path, SCHEMA, Journal.WAL).close()
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as other:
        other.executescript("BEGIN IMMEDIATE; INSERT INTO notes VALUES ('second');")
        commit = threading.Timer(0.2, other.execute, ["COMMIT"])
        commit.start()
        try:
            with closing(Database(path, SCHEMA, Journal.WAL)) as database:
                assert database.execute("SELECT text FROM notes ORDER BY text") == [("first",), ("second",)]
        finally:
            commit.join()
