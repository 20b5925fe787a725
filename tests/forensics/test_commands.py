"""The commands as they are typed, on samples and with no config."""

import csv
import io
import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from sweeper.cli.query import read_sql
from tests.command import SAMPLE, SAMPLE_NOW, sweeper
from tests.forensics.looking import fingerprint

CLAIM = (SAMPLE.with_name("orphaned-claim") / "bb", "--now", "2026-08-19 10:12")
BRIDGE = (SAMPLE.with_name("lock-skip") / "agmsg", "--now", "2026-08-26 16:40")


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Its sources are gone, so that all which is told comes from the state."""
    folder = tmp_path_factory.mktemp("commands")
    copy = shutil.copytree(SAMPLE, folder / "copy")
    sweeper("sweep", copy / "PinkyBot", copy / "claude", "--now", SAMPLE_NOW, "--state", folder / "state")
    shutil.rmtree(copy)
    return folder / "state"


def suggested(run, command):
    return [command, *shlex.split(run.out.partition(f"sweeper {command} ")[2].partition("\n")[0])]


def test_a_suggested_command_works_as_printed_on_copied_folders(tmp_path):
    copy = shutil.copytree(CLAIM[0], tmp_path / "Ann's copy")
    showing = suggested(sweeper("trace", "on staging", copy, "--now", "2026-08-19 12:12", "--tz", "+02:00"), "show")
    command, incident, *scope = suggested(sweeper(*showing), "trace")
    assert "frees it by itself" in sweeper(command, incident[:-1], *scope).prose


def test_undated_lines_do_not_push_the_dated_events_out_of_a_timeline():
    run = sweeper("timeline", "linnet", *BRIDGE, "--limit", "20", "--json")
    events = [event["event"] for event in json.loads(run.out)["events"]]
    assert len(events) == 20 and events.count("message") == 3 and events[-1] == "log"


def test_the_status_does_not_pass_a_suspicion_off_as_a_loss():
    said = sweeper("status", *BRIDGE).prose
    assert "2 pieces of work (2 only suspected)" in said and "2 LOST?" in said


def test_copied_folders_need_no_config_and_leave_no_state():
    before = fingerprint(Path.home()), fingerprint(CLAIM[0])
    run = sweeper("status", *CLAIM, "--json")
    assert run.status == 0 and [wait["verdict"]["state"] for wait in json.loads(run.out)["waits"]] == ["orphaned"]
    assert (fingerprint(Path.home()), fingerprint(CLAIM[0])) == before


def test_trace_then_show(state):
    run = sweeper("trace", "review pull request 304", "--state", state, "--tz", "+02:00")
    assert run.status == 0 and "Times are UTC+02:00" in run.prose and "LOST" in run.out
    shown = sweeper(*suggested(run, "show"))
    assert "judged as a copy" in shown.prose and "the file is gone" in shown.prose


def test_trace_exits_with_1_when_nothing_matches(state):
    run = sweeper("trace", "no such words", "--state", state)
    assert run.status == 1 and "UNKNOWN" in run.out and "Not seen:" in run.out


def test_a_relative_time_counts_back_from_the_copys_own_now(state):
    merged = json.loads(sweeper("timeline", "quill", "--since", "2h", "--state", state, "--json").out)
    assert merged["since"] == "2026-07-16T12:35:00Z" and "died" in [event["event"] for event in merged["events"]]


def test_now_looks_into_the_past_of_a_state(state):
    run = sweeper("trace", "review pull request 304", "--state", state, "--now", "2026-07-16 14:01:30", "--json")
    (story,) = json.loads(run.out)["stories"]
    assert "died" not in [step["step"] for step in story["steps"]] and not story["incidents"]


def test_a_named_query_on_folders_is_written_as_its_files_name_says(tmp_path):
    loop = SAMPLE.with_name("replay-loop")
    folders = (loop / "PinkyBot", loop / "codex", "--now", "2026-07-21T06:45:00Z")
    assert sweeper("query", "tokens_burnt_by_replay", *folders, "--out", tmp_path / "burnt.csv").status == 0
    (row,) = csv.DictReader((tmp_path / "burnt.csv").read_text().splitlines())
    assert row["agent"] == "bastian" and int(row["replays"]) > 5 and int(row["tokens"]) > 0


def test_no_result_is_written_into_the_state(state):
    before = fingerprint(state)
    run = sweeper("query", "FROM agents", "--state", state, "--format", "parquet", "--out", state / "ledger.db")
    assert run.status == 2 and "is inside the state" in run.err and fingerprint(state) == before


def test_sql_comes_from_a_file_or_standard_input_however_it_was_saved(tmp_path, monkeypatch):
    (file := tmp_path / "mine.sql").write_bytes(b"\xef\xbb\xbfSELECT 1;\r\n")
    assert read_sql(None, file, None) == read_sql(str(file), None, None) == ("SELECT 1;\n", str(file))
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ufeffSELECT 2"))
    assert read_sql("-", None, None) == ("SELECT 2", "standard input")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("status",), "holds no sweep yet; give the fleet's folders"),
        (("status", "/no/such/folder"), "no such folder"),
        (("trace", "x", "--tz", "Mars/Olympus"), "--tz: 'Mars/Olympus' is not a time zone"),
        (("timeline", "quill", "--since", "teatime"), "--since: 'teatime' is not a time"),
        (("timeline", "quill", "--since", "1h", "--until", "2h"), "swap them"),
        (("query", "restarts_by_agnet"), "restarts_by_agent"),
        (("query", "SELECT 1", "--format", "parquet"), "add --out FILE"),
        (("query", "SELECT 1", "-p", "name"), "is not NAME=VALUE"),
        (("query", "SELECT '\udcff'"), "is not UTF-8"),
        (("query", "--file", "/no/such.sql"), "cannot be read"),
    ],
)
def test_bad_usage_gets_one_line(state, arguments, says):
    run = sweeper(*arguments, *(("--state", state) if arguments[0] == "timeline" else ()))
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1) and says in run.err


def test_the_named_queries_are_listed_and_printed():
    assert "handoff_latency" in sweeper("query", "--list").out
    assert "FROM messages" in sweeper("query", "--list", "handoff_latency").out
