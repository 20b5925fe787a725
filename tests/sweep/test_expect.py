import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

import sweeper
from sweeper.alerts.life_cycle import mends_itself
from sweeper.cli.options import configure_sources
from sweeper.config.expect import Artifact
from sweeper.config.load import parse_config
from sweeper.core.errors import SourceError, UsageError
from sweeper.demo.simulation import Era, Fleet, Server
from sweeper.demo.simulation.pinkybot.terms import Outcome
from sweeper.forensics.export import export_model
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.mcp.tools import query
from sweeper.model.expectations import check_agents
from sweeper.model.occurrences import Occurrence, observe
from sweeper.sources.artifacts import find_commits, find_files, find_rows
from sweeper.store.observations import Observations, Watch
from sweeper.store.state import edit_state, open_state, read_state
from sweeper.store.verdict import load_verdict
from sweeper.sweep.expect import add_one_off, drop_one_off, list_one_offs, parse_deadline
from sweeper.sweep.owed import find_owed
from sweeper.sweep.pipeline import open_pipeline
from sweeper.sweep.run import sweep
from sweeper.sweep.standing import current_verdict, repeat_verdict
from tests.agreement import check_views

SIX = datetime(2026, 8, 12, 6, tzinfo=UTC)
TABLE = '[[expect]]\nname = "report"\nagent = "dana"\nwithin = "30m"\n'


def at(minutes):
    return SIX + timedelta(minutes=minutes)


def write(path, minutes, text="total"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (at(minutes).timestamp(),) * 2)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ('cron = "61 * * * *"\nfile = "a"', "cron is not a cron line"),
        ('cron = "0 6 * * *"\ntimezone = "Mars"\nfile = "a"', "timezone"),
        ('file = "a"', "one of schedule, cron"),
        ('schedule = "s"\nfile = "a"\ncommit = "b"', "one of file, commit"),
        ('schedule = "s"\nfile = "a"\nbranch = "b"', "branch goes with commit"),
        ('schedule = "s"\ndatabase = "a"\nsql = "SELECT 1"', "sql does not use :since"),
        ('schedule = "s"\nfiel = "a"', "fiel"),
    ],
)
def test_a_mistake_names_its_key(keys, named):
    with pytest.raises(UsageError, match=named):
        parse_config(TABLE + keys, Path("/c.toml"))


@pytest.mark.parametrize("eve", [datetime(2026, 3, 27, 12, tzinfo=UTC), datetime(2026, 10, 23, 12, tzinfo=UTC)])
def test_a_clock_change_gives_one_occurrence_a_day(eve):
    [table] = parse_config(TABLE + 'cron = "30 2 * * *"\ntimezone = "Europe/Berlin"\nfile = "a"', Path("/c")).expect
    times = list(islice(table.times(eve), 3))
    assert [time.day - eve.day for time in times] == [1, 2, 3]
    assert next(table.times(times[1] + timedelta(minutes=40))) == times[2]


def look(path, minutes, book=None, live=True, **keys):
    book = book or Observations({}, {})
    hours = [Occurrence("six", at(0), at(30), at(60)), Occurrence("seven", at(60), at(90))]
    observe(Artifact(file=path, **keys), hours, Watch("", SIX, SIX), book, at(minutes), live=live)
    return book


def made(book):
    return {name: seen.made_at for name, seen in book.seen.items()}


def test_an_overwritten_file_rewrites_nothing_and_is_no_miss(tmp_path):
    write(report := tmp_path / "r.md", 10)
    book = look(report, 40)
    write(report, 70)
    assert made(look(report, 100, book)) == {"six": at(10), "seven": at(70)}
    assert made(look(report, 100)) == {"seven": at(70)}
    assert made(look(report, 100, live=False)) == {}


def test_an_old_file_or_one_without_the_text_is_a_miss(tmp_path):
    write(report := tmp_path / "r.md", -10)
    assert made(look(report, 40)) == {"six": None}
    write(report, 10, "error")
    assert made(look(report, 40, contains="total")) == {"six": None}


def test_globs_reach_below_and_a_lost_disk_is_not_empty(tmp_path):
    write(tmp_path / "a[1]" / "r.md", 0)
    assert len(find_files(tmp_path / "**" / "*.md", None, SIX)) == len(find_files(tmp_path / "a[1]/*", None, SIX)) == 1
    with pytest.raises(SourceError, match="cannot be read"):
        find_files(tmp_path / "disk" / "reports" / "*.md", None, SIX)


def test_commits_are_found_by_time_and_branch(tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=d", "-c", "user.email=d@example.com"]
    subprocess.run([*git, "init", "-qb", "main"], check=True)
    assert find_commits(tmp_path, None, SIX) == []
    dated = os.environ | {"GIT_COMMITTER_DATE": at(5).isoformat()}
    subprocess.run([*git, "commit", "-qm", "x", "--allow-empty"], check=True, env=dated)
    assert [found.made_at for found in find_commits(tmp_path, "main", SIX)] == [at(5)]
    assert find_commits(tmp_path, "other", SIX) == find_commits(tmp_path, None, at(6)) == []
    (tmp_path / "inside").mkdir()
    with pytest.raises(SourceError, match="git cannot read it"):
        find_commits(tmp_path / "inside", None, SIX)


def test_a_query_only_reads_and_is_bounded(tmp_path, monkeypatch):
    with closing(sqlite3.connect(path := tmp_path / "runs.db")) as db:
        db.executescript("CREATE TABLE runs (at); INSERT INTO runs VALUES ('2026-08-12 06:05:00')")
    assert find_rows(path, "SELECT count(*) FROM runs WHERE at >= :since", [SIX, at(6)]) == [True, False]
    monkeypatch.setattr("sweeper.sources.artifacts.PATIENCE", 0.05)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    for sql in ("DELETE FROM runs", f"VACUUM INTO '{tmp_path}/copy'", f"ATTACH '{tmp_path}/other' AS o", endless):
        with pytest.raises(SourceError, match="its sql failed"):
            find_rows(path, sql, [SIX])
    assert list(tmp_path.iterdir()) == [path]


def test_a_one_off_is_dropped_only_by_who_set_it(tmp_path):
    assert [parse_deadline(text, SIX) for text in ("2h", "17:00", "05:00")] == [at(120), at(660), at(23 * 60)]
    with open_state(tmp_path) as state:
        added = add_one_off(state, agent="quill", message_to="marlow", due_at=at(5), set_by="marlow", now=SIX)
        with pytest.raises(UsageError, match="was set by marlow"):
            drop_one_off(state, added.id, SIX, set_by="quill")
        assert list_one_offs(state) == [added]
        drop_one_off(state, added.id, SIX, set_by="marlow")
        assert list_one_offs(state) == []


class Story:
    def __init__(self, folder, fleet, server, keys):
        self.fleet, self.dana, self.now, self.report = fleet, fleet.agent("dana"), at(-20), folder / "out" / "r.md"
        if "schedule" in keys:
            self.nightly = fleet.scheduler.add(self.dana, "nightly", "0 6 * * *", "Write the report.")
        (folder / "key").write_text(server.key)
        text = f"""
            state = "state"
            full_look_every = "1d"
            source = [{{path = "fleet/PinkyBot", url = "{server.url}", key_file = "key"}}, {{path = "fleet/claude"}}]
        """
        (folder / "c.toml").write_text(text + TABLE + keys)
        self.config, self.requests = parse_config(text + TABLE + keys, folder / "c.toml"), server.requests

    def sweep(self, minutes, act=False):
        self.now = at(minutes)
        self.fleet.at(self.now)
        return sweep(self.config, act=act, clock=lambda: self.now)

    def fire(self, outcome=Outcome.DELIVERED):
        self.fleet.at(SIX)
        self.fleet.scheduler.fire(self.nightly, outcome)


@pytest.fixture
def story(tmp_path):
    begun = []

    def begin(keys='schedule = "nightly"\nfile = "out/*.md"'):
        begun.append(Story(tmp_path, fleet, server, keys))
        return begun[0]

    with (
        Fleet(tmp_path / "fleet", Era.AUG1, at(-300)) as fleet,
        Server(fleet, "k" * 20, clock=lambda: begun[0].now) as server,
    ):
        yield begin


@pytest.mark.long
def test_an_agent_that_made_nothing_is_told_once_and_a_late_file_resolves_it(story):
    story = story()
    story.sweep(-10)
    story.fire()
    told = story.sweep(31, act=True)
    assert [i.title for i in told.incidents] == ["dana missed report: its turn completed and made nothing"]
    assert mends_itself(told.incidents[0]), "nobody is paged while the agent has its hour"
    [still] = story.sweep(100, act=True).incidents
    assert still.remedy.action == "notify" and "not told again" in still.remedy.reason
    assert [request.agent for request in story.requests] == ["dana"]
    with open_pipeline(story.config, lambda: story.now) as pipeline:
        assert [item.kind for item in find_owed(pipeline, "dana", Path()).open_items] == ["expectation"]
    write(story.report, 101)
    assert repeat_verdict(story.config, act=True, clock=lambda: at(102)) is None
    [closed] = story.sweep(102).closed
    assert (closed.status, closed.resolution) == ("resolved", "Its artifact came 70 min late.")


@pytest.mark.long
def test_a_lost_wake_is_one_incident_with_its_miss_and_the_artifact_settles_both(story):
    story = story()
    story.sweep(-10)
    story.fire(Outcome.NO_RECEIPT)
    [incident] = story.sweep(31).incidents
    assert incident.title == "dana missed report: the wake was never delivered"
    assert {(item.kind, item.owed) for item in incident.items} == {("expectation", False), ("wake", True)}
    assert incident.remedy.action == "resend"
    check_views(story.config, lambda: story.now, ["dana"])
    write(story.report, 32)
    result = story.sweep(33, act=True)
    assert [i.status for i in result.closed] == ["resolved"] and not story.requests


@pytest.mark.long
@pytest.mark.parametrize("large", [False, True])
def test_no_verdict_outlasts_a_deadline_and_a_sleeping_machine_gets_time(story, monkeypatch, tmp_path, large):
    if large:
        monkeypatch.setattr("sweeper.model.build.LARGE_ROWS", 0)
    story = story('cron = "0 6 * * *"\ntimezone = "UTC"\nfile = "out/*.md"')
    story.sweep(-70)
    assert not story.sweep(-10).incidents
    with read_state(story.config.state_path) as state:
        assert load_verdict(state).until == at(0) and not current_verdict(story.config, state, at(0))
    assert not story.sweep(200).incidents
    [miss] = story.sweep(231).incidents
    assert miss.title == "dana missed report: no turn of dana is seen in that time"
    write(story.report, 232)
    assert "resolved" in [i.status for i in story.sweep(233).closed]
    for day in (1, 2):
        write(story.report, day * 1440 + 5)
        assert not [i for i in story.sweep(day * 1440 + 40).incidents if i.rule == "missing_artifact"]
    work = check_views(story.config, lambda: story.now).values()
    assert [row["stage"] for row in sorted(work, key=lambda row: row["given_at"]) if row["kind"] == "expectation"] == [
        "late",
        "done",
        "done",
    ]
    config, counts = tmp_path / "c.toml", "SELECT (SELECT count(*) FROM {}), (SELECT count(made_at) FROM {})"
    assert (story.config.state_path / "model").exists() == large
    with sweeper.connect(config=config, stored=True) as connection:
        assert connection.sql(counts.format("expectations", "occurrences")).fetchall() == [(1, 3)]
    with open_model(Scope((story.config,), fresh=True), lambda: story.now + timedelta(minutes=6)) as model:
        export_model(model, tmp_path / "export")
        with pytest.raises(UsageError, match="no source has an agent named 'dena'"):
            check_agents(model.engine, "dana", "dena")
    files = (f"'{tmp_path}/export/{table}/**/*.parquet'" for table in ("expectations", "occurrences"))
    assert duckdb.connect().sql(counts.format(*files)).fetchall() == [(1, 3)]
    call = SimpleNamespace(scope=Scope((story.config,), fresh=False))
    assert [list(row.values()) for row in query(call, counts.format("expectations", "occurrences")).rows] == [[1, 3]]


@pytest.mark.long
def test_a_one_off_waits_for_a_message_and_an_unreadable_place_is_blind(story):
    story = story('cron = "0 6 * * *"\ntimezone = "UTC"\ncommit = "nowhere"')
    marlow = story.fleet.agent("marlow")
    story.sweep(-20)
    with edit_state(story.config.state_path) as state:
        add_one_off(state, agent="dana", message_to="marlow", due_at=at(20), set_by="marlow", now=at(-15))
    result = story.sweep(40)
    found = {i.rule: [item.sender for item in i.items] for i in result.incidents}
    assert (found["missing_artifact"], "blind_source" in found, result.complete) == (["marlow"], True, False)
    story.dana.send(marlow, "The verdict is yes.", answer="Thanks.")
    assert [i.resolution for i in story.sweep(45).closed] == ["Its artifact came 20 min late."]


@pytest.mark.long
def test_a_busy_agent_is_told_later_and_a_streak_of_misses_reaches_a_person(story):
    story = story()
    story.sweep(-10)
    story.fire()
    story.fleet.at(at(30.5))
    story.dana.begin()
    [busy] = story.sweep(31, act=True).incidents
    assert mends_itself(busy) and not story.requests
    story.dana.finish()
    assert mends_itself(story.sweep(35, act=True).incidents[0])
    story.fleet.at(at(60))
    story.fleet.scheduler.fire(story.nightly)
    [again] = story.sweep(100, act=True).incidents
    assert (again.remedy.action, len(story.requests)) == ("notify", 1)


@pytest.mark.long
def test_a_schedule_that_cannot_fire_is_never_all_clear(story):
    misspelt = TABLE.replace("report", "other") + 'schedule = "nightyl"\nfile = "a"'
    story = story(f'schedule = "nightly"\nfile = "out/*.md"\n{misspelt}')
    [error] = story.sweep(-20).errors
    assert "expectation other: no schedule 'nightyl'" in error and "did you mean 'nightly'" in error
    story.fleet.scheduler.disable(story.nightly)
    result = story.sweep(-10)
    assert not result.complete and [i.rule for i in result.incidents] == ["blind_source"] * 2
    assert any("'nightly' is disabled" in error for error in result.errors)


@pytest.mark.long
def test_a_cron_line_needs_no_source(tmp_path):
    keys = 'cron = "0 6 * * *"\ntimezone = "UTC"\nfile = "out/*.md"'
    (path := tmp_path / "c.toml").write_text('state = "state"\n' + TABLE + keys)
    config = configure_sources(path, None, [])
    assert sweep(config, clock=lambda: at(-10)).complete
    [miss] = sweep(config, act=True, clock=lambda: at(31)).incidents
    assert (miss.title, miss.remedy.action) == ("dana missed report: its artifact is not there", "notify")
    write(tmp_path / "out" / "r.md", 32)
    result = sweep(config, clock=lambda: at(33))
    assert [i.status for i in result.closed] == ["resolved"] and [w.done for w in result.coverage.work] == [1]
