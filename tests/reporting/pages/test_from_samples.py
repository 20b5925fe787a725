"""The pages of real models, built from the samples."""

import html
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.core.incidents import Status, Tracked
from sweeper.core.times import parse_time
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.reporting.context import ReportContext
from sweeper.reporting.html import render_incident
from sweeper.reporting.markdown import render_context
from sweeper.reporting.pages.activity import find_activity, read_activity
from sweeper.reporting.pages.after_sweep import redraw, with_reports
from sweeper.reporting.pages.reproduce import reproducing_sql
from sweeper.store.records import save_incidents
from sweeper.store.state import open_state
from sweeper.sweep.run import sweep
from tests.command import SAMPLE, SAMPLE_NOW, sweeper
from tests.reporting.page import Page


def config_of(sample, state):
    return Config(
        host=sample,
        state=str(state),
        source=tuple(SourceConfig(path=str(p)) for p in (SAMPLE.parent / sample).iterdir()),
    )


def contexts(model):
    incidents = [entry.incident for entry in model.hosts[0].incidents]
    found = find_activity(model.engine, incidents)
    return [ReportContext(incident, model.now, activity=read_activity(found[incident.id])) for incident in incidents]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    config = config_of(SAMPLE.name, tmp_path_factory.mktemp("it's a state"))
    result = sweep(config, as_of=parse_time(SAMPLE_NOW))
    with open_model(Scope((config,))) as model:
        yield config, result, model


@pytest.fixture
def write(swept, tmp_path):
    """Ends a live sweep in a state of its own, and returns the names of the pages that it wrote."""
    config, result, model = swept

    def inodes():
        return {(path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in tmp_path.glob("reports/*.html")}

    def end_sweep(*closed, later=0, engine=model.engine, **changes):
        before, now = inodes(), result.now + timedelta(minutes=later)
        with open_state(tmp_path) as state:
            save_incidents(state, [Tracked(incident.id, incident) for incident in closed])
            ended = with_reports(replace(result, now=now, live=True, **changes), config, state, engine, recorded=True)
        assert ended.errors == ()
        return {name for name, *_ in inodes() - before}

    return end_sweep


@pytest.mark.parametrize(
    ("sample", "now", "section", "words"),
    [
        ("replay-loop", "2026-07-21T06:45:00Z", "depths", "depth 6, with 5 queued again"),
        ("no-receipt", "2026-08-06T11:15:00Z", "fires", "mailbox-guard for ferris: 48 lost, 2 delivered"),
        ("orphaned-claim", "2026-08-19T10:12:00Z", "claims", "Still claimed 10:12:00 Due to be freed 10:14:00"),
        ("lock-skip", "2026-08-26T16:40:00Z", "timeline", "dock/osric wrote to dock/linnet, and it was not seen"),
    ],
)
def test_each_sample_gets_its_picture_and_a_query_that_returns_rows(tmp_path, sample, now, section, words):
    with open_model(Scope((config_of(sample, tmp_path),), direct=True, as_of=parse_time(now))) as model:
        found = contexts(model)
        assert words in Page(render_incident(found[0])).sections[section]
        for context in found:
            assert len(context.incident.title) <= 100 and len(context.headline[0]) <= 60
            assert model.rows(reproducing_sql(context))
            assert model.rows(reproducing_sql(replace(context, activity=None)))
            if burnt := [fact.value for fact in context.incident.facts if fact.label.startswith("Tokens")]:
                assert burnt == [f"{context.impact.tokens_replayed:,}"] == ["58,650"]


def test_an_expectation_is_not_told_as_a_message(tmp_path):
    config = SAMPLE.parent / "missed-report" / "sweeper.toml"
    run = sweeper("sweep", "--config", config, "--state", tmp_path, "--now", "2026-08-12T06:45:00Z", "--json")
    [incident] = json.loads(run.out)["incidents"]
    timeline = Page(Path(incident["report"]).read_text()).sections["timeline"]
    assert "Expected of dana from then on: a file" in timeline and "wrote to" not in timeline


def test_the_queries_of_other_rules_run_whatever_a_name_holds(swept, build):
    model = swept[2]
    (context,) = contexts(model)
    blind = replace(context.incident, rule="blind_source", sources=(*context.incident.sources, build.hostile_text))
    assert len(model.rows(reproducing_sql(replace(context, incident=blind)))) == 2
    model.engine.insert("waits", [{"agent_id": blind.agent_ids[0], "wait_id": "w", "since": "2026-07-16 14:00:00"}])
    asking = replace(context.incident, rule="blocked_on_human", items=(build.item(id="w", kind="wait"),))
    activity = read_activity(find_activity(model.engine, [asking])[asking.id])
    assert "ended_at" in model.rows(reproducing_sql(ReportContext(asking, model.now, activity=activity)))[0]


def test_the_command_on_a_sweeps_page_can_be_pasted_into_a_shell(swept):
    page = Path(swept[1].incidents[0].report).read_text(encoding="utf-8")
    command = html.unescape(re.findall(r'(?s)"paste"><pre>(.*?)</pre>', page)[-1])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(["sh", "-c", command], env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "marlow" in ran.stdout and "died" in ran.stdout


def test_a_lane_with_too_much_to_draw_says_so(swept):
    model = swept[2]
    (quiet,) = contexts(model)
    sql = """INSERT INTO turns BY NAME SELECT $agent AS agent_id, 'busy' || n AS turn_id, 'completed' AS outcome,
                    sweep_now() - to_seconds(n) AS started_at, started_at AS ended_at FROM range(500) AS r(n)"""
    model.rows(sql, agent=quiet.incident.agent_ids[0])
    (busy,) = contexts(model)
    model.rows("DELETE FROM turns WHERE turn_id LIKE 'busy%'")
    assert len(busy.activity.marks) < 150
    assert "quill did more than is drawn" in Page(render_incident(busy)).sections["timeline"]
    assert "more than is drawn" not in render_incident(quiet)


def test_markdown_gives_the_impact_and_the_query(swept):
    text = render_context(*contexts(swept[2]))
    assert "**Who waited:** `marlow, tamsin`, for up to 34 min" in text
    assert "```sql\nSELECT" in text


def test_only_pages_with_news_are_written_again(swept, write):
    (incident,) = swept[1].incidents
    both = {"index.html", f"{incident.id}.html"}
    assert write(engine=None) == set()
    assert write() == both
    assert write(later=5) == set()
    assert write(later=6, incidents=(replace(incident, advice="Other advice."),)) == {f"{incident.id}.html"}
    assert write(later=7, incidents=(replace(incident, title="Worse"),)) == both
    assert write(later=70, incidents=(replace(incident, title="Worse"),)) == both


def test_a_closed_page_is_drawn_once_and_removed_by_retention(swept, write, tmp_path):
    result, folder = swept[1], tmp_path / "reports"
    closed = replace(result.incidents[0], status=Status.RESOLVED, closed_at=result.now)
    page = folder / f"{closed.id}.html"
    with open_state(tmp_path) as state:  # as `sweeper resolve` does, where no sweep has left it anything to draw from
        save_incidents(state, [Tracked(closed.id, closed)])
        assert redraw(state, [closed.id], result.now) == []
    assert "timeline" not in Page(page.read_text(encoding="utf-8")).sections
    (folder / "notes.html").write_text("mine")
    assert page.name in write(closed, incidents=())
    assert "timeline" in Page(page.read_text(encoding="utf-8")).sections
    assert write(later=29 * 1440, incidents=()) == {"index.html"}
    assert page.exists()
    write(later=31 * 1440, incidents=())
    assert {path.name for path in folder.iterdir()} == {"index.html", "notes.html"}


def test_ack_and_resolve_show_on_both_pages_with_no_sweep(swept, write, tmp_path):
    (incident,) = swept[1].incidents

    def after(*words):
        assert sweeper(*words, incident.id, "--state", tmp_path, "--by", "dana").status == 0
        names = ("index", incident.id)
        return [Page((tmp_path / f"reports/{name}.html").read_text(encoding="utf-8")).sections for name in names]

    write(incident)
    fleet, own = after("ack")
    assert "acknowledged by dana" in fleet["open"] and "dana acknowledged it" in own["remedy"]
    assert "dana" not in str(after("ack", "--undo"))
    fleet, own = after("resolve")
    assert "open" not in fleet and "Resolved" in fleet["recent"] and "quill" in fleet["health"]
    assert "Resolved by dana" in own["closing"] and "timeline" in own
    assert "Waiting" not in str(own)
    assert "As of 2026-07-16 14:35:00 UTC" in fleet["header"]


def test_a_proven_loss_that_expired_is_a_warning_until_a_person_resolves_it(swept, write, tmp_path):
    expired = replace(swept[1].incidents[0], status=Status.EXPIRED, closed_at=swept[1].now)

    def header():
        return Page((tmp_path / "reports/index.html").read_text(encoding="utf-8")).sections["header"]

    write(expired, incidents=())
    assert header().startswith("Warning") and "1 proven incident expired, and the work may still be undone" in header()
    assert sweeper("resolve", expired.id, "--state", tmp_path).out.startswith("Resolved")
    assert header().startswith("Clear")


def test_a_page_that_cannot_be_written_is_an_error_and_spares_the_rest(swept, tmp_path):
    config, result, model = swept
    with open_state(tmp_path) as state:
        (state.reports / f"{result.incidents[0].id}.html").mkdir()
        ended = with_reports(result, config, state, model.engine, recorded=True)
    assert "a report could not be written" in ended.errors[0]
    assert ended.incidents[0].report is None
    assert (state.reports / "index.html").is_file()


def test_report_joins_hosts_in_every_form(swept, tmp_path):
    other, out = config_of("lock-skip", tmp_path / "other"), tmp_path / "out"
    sweep(other, as_of=parse_time("2026-08-26T16:40:00Z"))
    forms = ("--format", "html", "--format", "markdown", "--format", "json")
    run = sweeper("report", "--out", out, "--state", swept[0].state, "--state", other.state, *forms)
    assert (run.status, run.out.splitlines()[0]) == (0, "Reported on 2 incidents, 2 open:")
    incidents = json.loads((out / "report.json").read_text())["incidents"]
    assert incidents[0]["impact"]["waiters"] == ["marlow", "tamsin"]
    pages = {f"{incident['host']}-{incident['id']}.html" for incident in incidents}
    assert set(re.findall(r'href="([^"#]+\.html)"', (out / "index.html").read_text(encoding="utf-8"))) == pages
    assert all((out / page).is_file() and (out / page).with_suffix(".md").is_file() for page in pages)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "add --out DIR"),
        (["--json", "--format", "markdown"], "only one form"),
        (["--json", "--since", "soon"], "--since: 'soon' is not a time"),
        (["--json", "--incident", "zzz"], "there is no incident 'zzz'"),
        (["--out", SAMPLE / "PinkyBot" / "pages"], "is inside a source"),
        (["--out", "."], "is not a page of sweeper's"),
    ],
)
def test_report_refuses_and_says_why(swept, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    Path("index.html").write_text("mine")
    run = sweeper("report", "--state", swept[0].state, *arguments)
    assert run.status == 2
    assert words in " ".join(run.err.split())
    assert Path("index.html").read_text() == "mine"
