"""A user's parser that knows no window. It reads a table whose rows change in place."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.model import build
from tests.model.twin import built_at, checked_sweep

pytestmark = pytest.mark.long
START = datetime(2026, 9, 1, 9, tzinfo=UTC)
SPEC = """
description = "A job runner"
recognise = ["jobs.db"]

[tables.jobs]
database = "jobs.db"
table = "jobs"
key = ["id"]
changes = true
columns = { id = "int", agent = "text", queued = "float", handover = "text", started = "float", outcome = "text" }
"""
FACTS = """
CREATE TABLE agents AS SELECT DISTINCT agent, true AS gives_receipts FROM raw_jobs;
CREATE TABLE messages AS
SELECT agent, id::VARCHAR AS ref, 'lead' AS sender, 'Run job ' || id AS body, from_epoch(queued) AS sent_at, handover,
       true AS untraced, cite(place, sent_at, body) AS evidence
FROM raw_jobs WHERE gone_at IS NULL;
CREATE TABLE runs AS
SELECT *, from_epoch(started) AS started_at, cite(place, started_at, outcome) AS evidence
FROM raw_jobs WHERE started IS NOT NULL AND gone_at IS NULL;
CREATE TABLE sessions AS SELECT agent AS session_id, agent, min(started_at) AS started_at FROM runs GROUP BY ALL;
CREATE TABLE turns AS
SELECT agent AS session_id, 'run ' || id AS turn_id, started_at, started_at + INTERVAL 1 MINUTE AS ended_at, outcome,
       evidence
FROM runs;
CREATE TABLE deliveries AS
SELECT agent, id::VARCHAR AS ref, 'run ' || id AS turn_id, started_at AS delivered_at, evidence FROM runs;
"""


class Runner:
    def __init__(self, folder):
        self.now, self.path = START, folder / "runner/jobs.db"
        self.path.parent.mkdir()
        (parser := folder / "parsers/runner").mkdir(parents=True)
        (parser / "parser.toml").write_text(SPEC)
        (parser / "10-facts.sql").write_text(FACTS)
        source = SourceConfig(path=str(self.path.parent))
        self.config = Config(state=str(folder / "state"), source=(source,), parsers_dir=str(parser.parent))
        self.run("CREATE TABLE jobs (id INTEGER PRIMARY KEY, agent, queued, handover, started, outcome)")

    def run(self, sql):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute(sql, {"now": self.now.timestamp()})

    def sweep(self, **span):
        self.now += timedelta(**span)
        self.run("INSERT INTO jobs VALUES (NULL, 'porter', :now, 'handed', :now, 'completed')")
        self.now += timedelta(minutes=10)
        result = checked_sweep(self.config, lambda: self.now)
        assert result.complete
        return result


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """Job 1 was handed over and never started, and job 2 is done. Both are in the archive."""
    monkeypatch.setattr(build, "LARGE_ROWS", 0)
    runner = Runner(tmp_path)
    runner.run("INSERT INTO jobs VALUES (1, 'builder', :now, 'finished', NULL, NULL)")
    runner.run("INSERT INTO jobs VALUES (2, 'builder', :now, 'handed', :now, 'completed')")
    assert not runner.sweep(days=2).incidents
    return runner


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE jobs SET started = :now + 3600, outcome = 'died' WHERE id = 1",
        "UPDATE jobs SET handover = 'dropped' WHERE id = 1",
        "UPDATE jobs SET outcome = 'died' WHERE id = 2",
        "UPDATE jobs SET queued = :now, started = :now, outcome = 'died' WHERE id = 2",
    ],
    ids=["a late receipt", "a message changes", "a turn changes", "a job is queued anew"],
)
def test_news_of_an_archived_job_is_judged(runner, change):
    runner.run(change)
    assert runner.sweep(hours=2).incidents
    built = built_at(runner.config)
    runner.sweep(hours=1)
    assert built_at(runner.config) == built


def test_a_calm_fleet_keeps_its_archive(runner):
    built = built_at(runner.config)
    for hours in (1, 30, 1):
        runner.sweep(hours=hours)
    assert built_at(runner.config) == built
