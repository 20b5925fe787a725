"""A source with a log and a database."""

import sqlite3
from contextlib import closing

import pytest

from sweeper.config import SourceConfig
from sweeper.core.masking import Masker
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.spec import ParserSpec
from sweeper.sources.readers import sqlite_rows
from sweeper.sources.readers.batches import Reading
from sweeper.sources.readers.sqlite_open import open_database
from sweeper.store import ingest as ingesting
from sweeper.store.evidence import Stream
from sweeper.store.state import open_state
from tests.sources.readers.harness import LOG, START, TABLE, append, jobs


@pytest.mark.parametrize("long_log", [0, 1 << 30], ids=["side by side", "in turn"])
def test_no_line_is_stored_before_its_row_though_the_fleet_writes_on(tmp_path, monkeypatch, long_log):
    monkeypatch.setattr(ingesting, "_LONG_LOG", long_log)
    spec = ParserSpec(description="", recognise=(), logs={"log": LOG}, tables={"rows": TABLE})
    source = Source("fleet", tmp_path, Parser("made-up", spec, ()), SourceConfig(path=str(tmp_path)))
    written = []

    def write(*_):
        """Called for each chunk of the log that is read."""
        written.append(number := len(written) + 1)
        with closing(sqlite3.connect(tmp_path / "fleet.db")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, text TEXT)")
            database.execute("INSERT INTO jobs VALUES (?, 'job')", (number,))
        append(tmp_path / "api.log", jobs(number))

    def stored(state, name, column):
        return [int(value) for part in Stream(state, "fleet", name).segments() for value in part.read()[column]]

    write()
    with open_state(tmp_path / "state") as state:
        for sweeps in (1, 2, 3):
            report = ingesting.ingest(source, state, Reading(tmp_path, lambda: START, True, Masker(), write))
            lines, rows = stored(state, "log", "job"), stored(state, "rows", "id")
            assert (report.problems, report.files, lines) == ((), 2, written[:sweeps])
            assert rows[:sweeps] == lines and rows == written[: len(rows)]


def test_a_locked_database_is_waited_for_once_and_read_by_the_next_sweep(tmp_path, monkeypatch):
    spec = ParserSpec(description="", recognise=(), tables=dict.fromkeys("abc", TABLE))
    source = Source("fleet", tmp_path, Parser("made-up", spec, ()), SourceConfig(path=str(tmp_path)))
    opened = []

    def impatiently(path, scratch):
        opened.append(path)
        return open_database(path, scratch, patience=0.01)

    def sweep(state):
        return ingesting.ingest(source, state, Reading(tmp_path, lambda: START, True, Masker(), lambda *_: None))

    monkeypatch.setattr(sqlite_rows, "open_database", impatiently)
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as writer, open_state(tmp_path / "state") as state:
        writer.executescript(
            "CREATE TABLE jobs (id INTEGER PRIMARY KEY, text TEXT); INSERT INTO jobs VALUES (1, 'job')"
        )
        writer.execute("BEGIN EXCLUSIVE")
        (problem,) = sweep(state).problems
        assert ("stayed locked" in problem, opened) == (True, [tmp_path / "fleet.db"])
        writer.rollback()
        report = sweep(state)
    assert (report.problems, report.rows_stored) == ((), 3)
