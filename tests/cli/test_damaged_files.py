"""Whole sweeps of a fleet whose files are damaged, or saved as people really have them."""

import gzip
import json
import re
import shutil

import pytest
import zstandard

from sweeper.demo.simulation import Era, Fleet
from tests.command import SAMPLE, sweeper

pytestmark = pytest.mark.long

LOOP, NOW = SAMPLE.with_name("replay-loop"), "2026-07-21T06:45:00Z"


def verdict(fleet, state):
    run = sweeper("sweep", *sorted(fleet.iterdir()), "--state", state, "--now", NOW, "--json")
    incidents = json.loads(run.out)["incidents"]
    return run.status, run.err, [(i["title"], i["facts"], [item["text"] for item in i["items"]]) for i in incidents]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    found = verdict(LOOP, tmp_path_factory.mktemp("state"))
    assert (found[0], found[1], len(found[2])) == (1, "", 2)
    return found


@pytest.mark.parametrize(
    ("start", "before", "after"),
    [
        (b"\xef\xbb\xbf", b"", b"\r"),
        (b"\0" * 5000, b"\x1b[38:5:2m", b"\x1b(B\x1b[m"),
        (b"", b"Jul 21 06:00:01 pi python[812]: ", b""),
    ],
    ids=["windows", "nuls and colours", "journald"],
)
def test_every_line_dressed_another_way(tmp_path, clean, start, before, after):
    fleet = shutil.copytree(LOOP, tmp_path / "fleet")
    for path in [*fleet.rglob("*.log"), *fleet.rglob("*.jsonl")]:
        path.write_bytes(start + b"".join(before + line + after + b"\n" for line in path.read_bytes().splitlines()))
    assert verdict(fleet, tmp_path / "state") == clean


def test_three_rotations_between_sweeps_in_folders_with_odd_names(tmp_path, clean):
    odd = tmp_path / """it's a "[x]*?{a,b}" %41#é k=v"""
    fleet = shutil.copytree(LOOP, odd / "fleet")
    log = fleet / "PinkyBot" / "logs" / "api.log"
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[:20]))
    verdict(fleet, odd / "state")
    log.with_name("api.log.3.zst").write_bytes(zstandard.compress(b"".join(lines[:40])))
    log.with_name("api.log.2.gz").write_bytes(gzip.compress(b"".join(lines[40:80])))
    log.with_name("api.log.1").write_bytes(b"".join(lines[80:120]))
    log.write_bytes(b"".join(lines[120:]))
    assert verdict(fleet, odd / "state") == clean


def without_its_agents(pinkybot):
    (pinkybot / "data" / "conversations_agents.db").write_bytes(b"\xff" * 9000)


def test_a_loop_is_reported_once_when_the_list_of_agents_is_corrupt(tmp_path):
    fleet = shutil.copytree(LOOP, tmp_path / "fleet")
    without_its_agents(fleet / "PinkyBot")
    status, _, incidents = verdict(fleet, tmp_path / "state")
    loops = [title for title, _, _ in incidents if "replay loop" in title]
    assert (status, loops) == (3, ["bastian is in a replay loop: its messages were delivered up to 4 times"])


@pytest.mark.parametrize("transcripts", [True, False])
def test_so_is_a_stall_with_or_without_transcripts(tmp_path, transcripts):
    with Fleet(tmp_path, Era.LATE) as fleet:
        lead, reviewer = fleet.agent("lead"), fleet.agent("reviewer")
        reviewer.ack(lead.send(reviewer, "Review the refund branch."))
        fleet.wait(seconds=30)
        reviewer.watchdog_restart()
        fleet.wait(minutes=50)
    without_its_agents(fleet.root)
    sources = [fleet.root, *[fleet.claude_home] * transcripts]
    run = sweeper("sweep", *sources, "--state", tmp_path / "state", "--now", fleet.now.isoformat(), "--json")
    found = [(i["rule"], i["agent"], i["remedy"]["action"]) for i in json.loads(run.out)["incidents"]]
    assert sorted(found) == [("blind_source", None, "notify"), ("stalled_assignment", "reviewer", "notify")]


def test_work_whose_prompt_lies_under_a_zeroed_block_is_not_proven_lost(tmp_path):
    with Fleet(tmp_path, Era.LATE) as fleet:
        lead, reviewer = fleet.agent("lead"), fleet.agent("reviewer")
        for branch in ("first", "second", "third", "fourth"):
            lead.send(reviewer, f"Review the {branch} branch.")
            fleet.wait(seconds=30)
            reviewer.finish()
            fleet.wait(minutes=10)
    [path] = fleet.claude_home.glob("projects/*reviewer/*.jsonl")
    data = path.read_bytes()
    prompts = [at.end() for at in re.finditer(rb'"role":"user","content":"[^"]*Review the', data)]
    start, end = prompts[0], prompts[2]
    path.write_bytes(data[:start] + bytes(end - start) + data[end:])
    now = fleet.now.isoformat()
    run = sweeper("sweep", fleet.root, fleet.claude_home, "--state", tmp_path / "state", "--now", now, "--json")
    found = json.loads(run.out)
    assert {(i["certainty"], i["remedy"]["action"]) for i in found["incidents"]} == {("suspected", "ask")}
    assert [source["bad_lines"] for source in found["sources"]] == [0, 1]


@pytest.mark.parametrize(
    ("suffix", "pack"), [(".1", bytes), (".gz", gzip.compress), ("-20260819.zst", zstandard.compress)]
)
def test_a_server_start_in_an_archive_of_bbs_log_still_proves_an_orphan(tmp_path, suffix, pack):
    def orphans():
        run = sweeper("sweep", bb, "--state", tmp_path / "state", "--now", "2026-08-19T10:16:00Z", "--json")
        return [(i["rule"], i["certainty"], i["remedy"]["action"]) for i in json.loads(run.out)["incidents"]]

    bb = shutil.copytree(SAMPLE.with_name("orphaned-claim") / "bb", tmp_path / "bb")
    log = bb / "logs" / "server.1.log"
    log.with_name(log.name + suffix).write_bytes(pack(log.read_bytes()))
    log.rename(log.with_name("server.2.log")).write_bytes(b"")
    assert orphans() == [("orphaned_claim", "proven", "resend")]


def test_a_codex_session_that_was_archived_and_gzipped(tmp_path, clean):
    fleet = shutil.copytree(LOOP, tmp_path / "fleet")
    [rollout] = fleet.rglob("rollout-*")
    (fleet / "codex" / "archived_sessions").mkdir()
    (fleet / "codex" / "archived_sessions" / f"{rollout.name}.gz").write_bytes(gzip.compress(rollout.read_bytes()))
    rollout.unlink()
    assert verdict(fleet, tmp_path / "state") == clean


@pytest.mark.parametrize("kept", [slice(120, None), slice(None)], ids=["gzip", "gzip --keep"])
def test_a_log_that_was_gzipped_under_its_own_name_beside_the_live_one(tmp_path, clean, kept):
    fleet = shutil.copytree(LOOP, tmp_path / "fleet")
    log = fleet / "PinkyBot" / "logs" / "api.log"
    lines = log.read_bytes().splitlines(keepends=True)
    log.with_name("api.log.gz").write_bytes(gzip.compress(b"".join(lines[:120])))
    log.write_bytes(b"".join(lines[kept]))
    assert verdict(fleet, tmp_path / "state") == clean
