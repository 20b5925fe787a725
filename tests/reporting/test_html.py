import base64
import hashlib
import re
import stat
from dataclasses import replace
from datetime import timedelta, timezone

import pytest

from sweeper.core.incidents import Action, Certainty, Remedy, SendStatus, Severity, Status
from sweeper.reporting.context import ReportContext
from sweeper.reporting.html import render_incident
from sweeper.store.report_files import page_name, write_file
from tests.reporting.page import Page


def write_report(incident, now, folder):
    return write_file(folder / page_name(incident.id), render_incident(ReportContext(incident, now)))


@pytest.fixture
def page(build):
    return lambda **changes: Page(render_incident(ReportContext(build.incident(**changes), build.now)))


def test_the_report_is_a_private_file_named_after_the_incident(build, tmp_path):
    path = write_report(build.incident(), build.now, tmp_path / "reports")
    assert path == tmp_path / "reports" / "3f9a1c.html"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.read_text(encoding="utf-8").startswith("<!doctype html>")


def test_someone_reading_the_old_report_still_gets_all_of_it(build, tmp_path):
    path = write_report(build.incident(), build.now, tmp_path)
    old = path.read_bytes()
    with path.open("rb") as reader:
        write_report(build.incident(title="a new title"), build.now, tmp_path)
        assert reader.read() == old
    assert b"a new title" in path.read_bytes()
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_write_leaves_no_draft(build, tmp_path):
    (tmp_path / "3f9a1c.html").mkdir()
    with pytest.raises(IsADirectoryError):
        write_report(build.incident(), build.now, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["3f9a1c.html"]


def test_an_id_cannot_lead_out_of_the_folder(build, tmp_path):
    assert write_report(build.incident(id="../a\x00"), build.now, tmp_path / "reports").parent == tmp_path / "reports"


def test_it_reads_like_a_post_mortem(page):
    sections = page().sections
    assert list(sections) == [
        "header",
        "remedy",
        "brief",
        "impact",
        "items",
        "actions",
        "evidence",
        "query",
        "rule",
        "footer",
    ]
    assert sections["header"].startswith("Critical Open Proven wren took in a request from heron, then crashed")
    assert "This needs a person. Send the work again. wren is idle and can work." in sections["remedy"]
    assert "Waiting on it heron, finch" in sections["brief"]
    assert "Message from heron to wren Owed 2026-03-04 11:20:00 UTC has waited 40 min" in sections["items"]
    assert "11:21:00 UTC The turn died. wren: stream closed /fleet/logs/api.log, line 211" in sections["evidence"]
    assert "It re-sent nothing. It sends only with --act" in sections["actions"]
    assert "Waiting heron Longest wait 40 min and counting" in sections["impact"]
    assert "Work was taken in, and its turn died." in sections["rule"]


def test_the_policy_admits_its_own_style_and_script_and_nothing_else(page):
    report = page()
    (policy,) = (attrs["content"] for _, attrs in report.elements if "http-equiv" in attrs)
    assert policy.startswith("default-src 'none';")
    for kind in ("style", "script"):
        (code,) = re.findall(f"<{kind}>(.*?)</{kind}>", report.source, re.DOTALL)
        assert f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}';" in policy
    assert not re.search(r"https?:|url\((?!#)|@import| src=| style=", report.source)


@pytest.mark.parametrize("action", Action)
def test_act_is_suggested_only_where_it_would_send(page, action):
    suggested = "--act" in page(remedy=Remedy(action, "A reason.")).sections["remedy"]
    assert suggested == (action in (Action.RESEND, Action.ASK, Action.WAIT))


@pytest.mark.parametrize("severity", Severity)
def test_severity_and_certainty_are_given_in_words(page, severity):
    header = page(severity=severity, certainty=Certainty.SUSPECTED).sections["header"]
    assert header.startswith(f"{severity.capitalize()} Open Suspected")


def test_advice_keeps_its_paragraphs_lists_and_commands(page):
    source = page(advice="Run\n`grep <a>\nlog` first.\n\nThen:\n- one\n- a stray ` mark").source
    assert '<p class="prose">Run <code>grep &lt;a&gt; log</code> first.</p>' in source
    assert '<p class="prose">Then:\n- one\n- a stray ` mark</p>' in source


@pytest.mark.parametrize(
    ("earliest", "latest", "words"),
    [
        (50, 45, "between 11:10:00 UTC and 11:15:00 UTC"),
        (24 * 60, 45, "Tuesday 2026-03-03 between 12:00:00 UTC and 2026-03-04 11:15:00 UTC"),
        (50, None, "after 11:10:00 UTC"),
        (None, 45, "before 11:15:00 UTC"),
        (None, None, "time unknown"),
    ],
)
def test_a_line_with_no_timestamp_shows_only_its_bounds(build, page, earliest, latest, words):
    evidence = build.evidence(time=None, earliest=earliest and build.ago(earliest), latest=latest and build.ago(latest))
    assert f"{words} The turn died." in page(evidence=(evidence,)).sections["evidence"]


def test_a_time_in_another_zone_is_shown_in_utc(build, page):
    evidence = build.evidence(time=build.ago(39).astimezone(timezone(timedelta(hours=13))))
    assert "Wednesday 2026-03-04 11:21:00 UTC" in page(evidence=(evidence,)).sections["evidence"]


@pytest.mark.parametrize("status", SendStatus)
def test_each_try_is_listed(build, page, status):
    sections = page(actions=(build.attempt(status=status),)).sections
    assert "Route pinkybot Detail HTTP 200 Carried message:7 Marker sweeper-5d1e" in sections["actions"]
    assert "sent nothing" not in sections["remedy"]


def test_work_stops_waiting_when_its_re_send_is_taken_in(build, page):
    items = page(actions=(build.attempt(status=SendStatus.CONFIRMED, confirmed_at=build.ago(9)),)).sections["items"]
    assert "waited 31 min for the re-send" in items
    assert "Owed" not in items


def test_work_still_waits_if_the_turn_that_took_its_re_send_died(build, page):
    died = build.attempt(status=SendStatus.DIED, confirmed_at=build.ago(9), ended_at=build.ago(8))
    assert "has waited 40 min" in page(actions=(died,)).sections["items"]


@pytest.mark.parametrize("status", [Status.RESOLVED, Status.MERGED, Status.EXPIRED])
def test_a_closed_incident_says_how_it_closed_in_place_of_a_stale_remedy(build, page, status):
    sections = page(status=status, closed_at=build.ago(5), resolution="The reason.").sections
    assert sections["closing"].startswith(f"How it closed {status.capitalize()}")
    assert "The reason." in sections["closing"]
    assert "remedy" not in sections
    assert "has waited" not in sections["items"]


def test_long_text_folds_and_is_all_there(build, page):
    report = page(items=(build.item(text="line\n" * 50 + "the end"),))
    assert "the end Show the whole text" in report.sections["items"]


def test_short_text_does_not_fold(page):
    assert "Show" not in page().sections["items"]


def test_enormous_text_is_cut_and_says_so(build, page):
    report = page(items=(build.item(text="x" * 1_050_000),))
    assert len(report.source) < 100_000
    assert "the source has 1,000,000 more characters" in report.sections["items"]


def test_a_long_list_of_items_folds_and_is_all_there(build, page):
    items = page(items=tuple(build.item(id=f"wake:{number}") for number in range(11))).sections["items"]
    assert "wake:10 Show the other 8" in items


def test_owed_work_comes_before_the_fold(build, page):
    items = tuple(build.item(id=f"wake:{number}", owed=number == 10) for number in range(11))
    assert re.findall(r"wake:\d+", page(items=items).sections["items"])[:3] == ["wake:10", "wake:0", "wake:1"]


def test_an_incident_with_nothing_optional_shows_no_placeholder(build, page):
    bare = build.item(kind="source", agent=None, sender=None, time=None, note="", owed=False)
    report = page(agent=None, system=None, items=(bare,), evidence=(), facts=(), meaning="", advice="", sources=())
    assert "What sweeper cannot see" in report.sections["items"]
    assert "None" not in report.source


@pytest.mark.parametrize("status", Status)
def test_hostile_text_in_every_field_stays_text(build, tmp_path, status):
    attempt = build.attempt(status=SendStatus.DIED, confirmed_at=build.ago(9), ended_at=build.ago(8))
    incident = build.incident(status=status, actions=(attempt,))
    hostile = build.hostile(incident)
    report = Page(render_incident(ReportContext(hostile, build.now)))
    ordinary = Page(render_incident(ReportContext(incident, build.now)))

    def markup(page):
        return {(tag, name) for tag, attrs in page.elements for name in [None, *attrs]}

    assert markup(report) - markup(ordinary) <= {("wbr", None)}  # for long text
    assert report.source.replace("\n", "").isprintable()
    assert list(report.sections) == list(ordinary.sections)
    for name, words in report.sections.items():
        assert "<script>alert(1)</script>" in words
        if name in ("impact", "query"):  # one cuts long names, and the other gives odd characters by number
            continue
        assert "{{ 7*191 }}" in words
        assert r"\u202e\u2066\u2028\ud83d é漢🙂" in words
    assert "é漢🙂" in write_report(replace(hostile, id="a"), build.now, tmp_path).read_text(encoding="utf-8")
