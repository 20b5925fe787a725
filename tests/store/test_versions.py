import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.store.actions import load_attempts
from sweeper.store.state import open_state, read_state
from sweeper.store.sweeps import load_sources
from sweeper.store.versions import FORMAT_VERSION, upgrade
from sweeper.sweep.run import sweep
from tests.command import sweeper
from tests.store.freeze import START, thaw

each_version = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def shape(ledger):
    """Tables, columns and indexes, however the SQL that made them was written."""
    objects = ledger.execute("SELECT type, name FROM sqlite_master").fetchall()
    pragmas = {"table": "table_info", "view": "table_info", "index": "index_info"}
    return {
        name: ledger.execute(f"SELECT * FROM pragma_{pragmas[kind]}(?)", (name,)).fetchall() if kind in pragmas else []
        for kind, name in objects
    }


@each_version
def test_each_format_upgrades_to_the_schema_of_a_new_state(tmp_path, version):
    with open_state(thaw(version, tmp_path / "old")) as old, open_state(tmp_path / "new") as new:
        assert shape(old.ledger) == shape(new.ledger), "the schema changed: sweeper/store/versions.py says what to do"


@each_version
def test_each_format_can_be_queried(tmp_path, version):
    sql = """
        SELECT (SELECT count(*) FROM messages
                WHERE agent = 'quill' AND body LIKE '%304%' AND sender <> 'sweeper') AS messages,
               (SELECT list(DISTINCT agent) FROM actions) AS sent_to,
               (SELECT count(*) FROM incidents WHERE rule = 'replay_amplification') AS loops,
               (SELECT count(*) FROM turns) AS turns
    """
    run = sweeper("query", sql, "--state", thaw(version, tmp_path), "--format", "json")
    assert json.loads(run.out) == [{"messages": 2, "sent_to": ["quill"], "loops": 1, "turns": 49}]


@each_version
def test_a_sweep_goes_on_from_each_format_and_forgets_nothing(tmp_path, version):
    with read_state(thaw(version, tmp_path)) as state:
        sources = tuple(SourceConfig(path=path) for _, _, path in load_sources(state))
        sends = [(attempt.send_id, attempt.item_id) for attempt in load_attempts(state)]
    result = sweep(Config(state=str(tmp_path), source=sources), clock=lambda: START + timedelta(minutes=46))
    (loop,) = [incident for incident in result.incidents if incident.rule == "replay_amplification"]
    assert loop.opened_at < result.now
    with read_state(tmp_path) as state:
        assert [(attempt.send_id, attempt.item_id) for attempt in load_attempts(state)] == sends != []


@pytest.fixture
def ledger(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)) as ledger:
        ledger.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1); PRAGMA user_version = 1;")
        (tmp_path / "2.sql").write_text("ALTER TABLE t ADD b DEFAULT 2;")
        yield ledger


def test_migrations_run_in_order(ledger, tmp_path):
    (tmp_path / "3.sql").write_text("UPDATE t SET a = b + 1; -- no newline follows")
    upgrade(ledger, tmp_path, newest=3, migrations=tmp_path)
    assert not ledger.in_transaction
    assert ledger.execute("SELECT * FROM t, pragma_user_version").fetchall() == [(3, 2, 3)]


def test_a_migration_that_fails_leaves_the_old_format_whole(ledger, tmp_path):
    (tmp_path / "3.sql").write_text("UPDATE no_such_table SET a = 0;")
    with pytest.raises(sqlite3.OperationalError):
        upgrade(ledger, tmp_path, newest=3, migrations=tmp_path)
    assert ledger.execute("SELECT * FROM t, pragma_user_version").fetchall() == [(1, 1)]
