"""`trace` against what the READMEs of the captured fleets say truly happened."""

import shutil
from pathlib import Path

import pytest

from sweeper.core.times import parse_time
from sweeper.forensics.trace import Search, trace
from tests.forensics.looking import copy_of, fate_of, steps_of, story_of

CAPTURES = Path(__file__).parents[3] / "shared" / "captures"
pytestmark = pytest.mark.skipif(not CAPTURES.is_dir(), reason="the captured fleets are not in ../shared/captures")
DONE = "delivered done"

BB = dict.fromkeys(("M01", "M02", "M03", "M04", "M05", "M07", "M10-try", "M12", "M18"), (DONE, "completed")) | {
    "M06": ("lost died", "restart of the daemon"),
    "M08": ("lost undelivered", "host daemon was down"),
    "M13": ("delivered running", "still running"),
    "M14": ("waiting queued", "still running"),
    "M15": ("lost died", "rate limit"),
    "M16": ("lost stranded", "thread in error"),
    "M17": ("delivered stopped", "on purpose"),
    "M19": ("waiting blocked", "approval"),
    "M20": ("waiting queued", "approval"),
    "M21": ("lost empty", "no work and no reply"),
    "M22": ("lost undelivered", "refused"),
    "M24": ("delivered stopped", "on purpose"),
    "M25": ("waiting held", "archive"),
    "M26": ("lost stranded", "environment was destroyed"),
}


@pytest.fixture
def capture(tmp_path):
    def opened(name, now):
        folder = shutil.copytree(CAPTURES / name, tmp_path / "copy", copy_function=shutil.copyfile)
        homes = [folder / home for home in ("claude", "codex") if (folder / home).is_dir()]
        return copy_of(folder, *homes, now=parse_time(now))

    return opened


def labelled(model):
    """Every message, under the label that it begins with."""
    stories = trace(model, Search("M", phrase_only=True, most=1000)).stories
    return lambda label: [story for story in stories if story.text.startswith(label)]


def check(found, truths):
    for label, (fate, says) in truths.items():
        (story,) = found(label)
        assert fate_of(story) == fate and says in story.verdict.reason, label


def messages(model):
    stories = trace(model, Search("e", most=1000)).stories + trace(model, Search("a", most=1000)).stories
    found = {story.ref: story for story in stories if story.kind == "message"}
    assert len(found) == model.rows("SELECT count(*) AS n FROM messages")[0]["n"]
    return found


def test_bb_with_two_orphaned_claims(capture):
    with capture("bb-2026-05", "2026-12-25T10:06:21.839Z") as model:
        found = labelled(model)
        # These are still in their grace: nothing yet tells them from a turn that is slow to start.
        young = dict.fromkeys(("M22", "M23"), ("waiting handed", "No turn has taken it in"))
        young |= dict.fromkeys(("M16", "M26"), ("waiting queued", "waits for the fleet"))
        check(found, BB | young | {"M11-try": ("waiting orphaned", "frees it by itself at 2026-12-25 10:10:26")})
        row, by_hand = found("M09-try")
        assert (fate_of(row), fate_of(by_hand)) == ("waiting orphaned", DONE) and "twice" in row.verdict.reason
        assert story_of(model, "qmsg_xfqjytqtax") == found("M11-try")[0]
        assert story_of(model, "creq_56dx2kw4b5") == found("M08")[0]
        assert story_of(model, "pint_c2k6antyp2") == found("M19")[0]


def test_bb_four_minutes_later(capture):
    with capture("bb-2026-05/later", "2026-12-25T10:10:39.688Z") as model:
        found = labelled(model)
        check(found, BB | {"M23": ("lost undelivered", "no turn accepted it"), "M11-try": (DONE, "10:10:35")})
        assert [(fate_of(s), "delivered 2 times" in s.verdict.reason) for s in found("M09-try")] == [(DONE, True)] * 2
        assert "times" not in found("M10-try")[0].verdict.reason


def test_pinkybot_in_april(capture):
    with capture("pinkybot-2026-04", "2026-12-25T10:04:30Z") as model:
        found = messages(model)
        unusual = {"4": "lost undelivered", "5": "lost stranded", "6": "delivered recovered"}
        assert {ref: fate_of(s) for ref, s in found.items()} == {
            ref: unusual.get(ref, DONE) for ref in (*map(str, range(1, 11)), "chat-27")
        }
        assert steps_of(found["1"])[-3:] == ["acknowledged", "done", "replied"]
        assert "lost at first" in found["6"].verdict.reason and "died" in steps_of(found["6"])
        for schedule, outcome in (
            ("mail-sweep", "delivered"),
            ("nightly-audit", "withdrawn"),
            ("birch's reminder", "delivered"),
        ):
            fired = [story for story in trace(model, Search(schedule)).stories if story.steps[0].step == "fired"]
            assert {story.verdict.outcome for story in fired} == {outcome}
        assert fate_of(story_of(model, "task 1")) == "waiting claimed"


def test_pinkybot_ack_then_crash(capture):
    with capture("pinkybot-2026-04-ack-then-crash", "2026-12-25T10:12:37Z") as model:
        found = messages(model)
        assert {ref: fate_of(story) for ref, story in found.items()} == dict.fromkeys("1235", DONE) | {"4": "lost died"}
        assert steps_of(found["4"])[-3:] == ["acknowledged", "died", "doubt"] and "replied" in steps_of(found["1"])


def test_pinkybot_inbox_crash(capture):
    with capture("pinkybot-2026-07-inbox-crash", "2026-07-10T13:13:00Z") as model:
        found = messages(model)
        assert {ref: fate_of(story) for ref, story in found.items()} == {"1": "lost died", "2": DONE}
        assert "a turn fetched it from the inbox" in [step.text for step in found["1"].steps]


def test_pinkybot_replay_loop(capture):
    with capture("pinkybot-2026-07-replay-loop", "2026-07-02T04:24:44Z") as model:
        found = messages(model)
        killed = found.pop("1")
        assert fate_of(killed) == "lost died" and "watchdog" in killed.verdict.reason
        assert {fate_of(story) for story in found.values()} == {DONE}
        assert {ref for ref, story in found.items() if "delivered 4 times" in story.verdict.reason} == {"2", "3"}


def test_pinkybot_wakes_with_no_receipt(capture):
    with capture("pinkybot-2026-08-no-receipt", "2026-08-08T15:25:00Z") as model:
        assert [fate_of(story) for story in trace(model, Search("email-sweep")).stories] == ["lost undelivered"] * 11
        audit = story_of(model, "site-audit")
        assert fate_of(audit) == DONE and "although the fleet's record says: failed" in audit.verdict.reason
        assert fate_of(story_of(model, "digest")) == DONE
