"""An all clear says what it covered, and what it did not."""

import json
import shutil
from types import SimpleNamespace

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.demo.simulation import Era, Fleet
from sweeper.reporting.as_json import sweep_json
from sweeper.reporting.coverage import say_names
from sweeper.sweep.run import sweep
from tests.command import sweeper
from tests.reporting.test_terminal import words


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    with Fleet(folder, Era.JUL, auto_reply=False) as fleet:
        lead, calm, unseen, gone = map(fleet.agent, ("lead", "calm", "unseen", "gone"))
        lead.send(gone, "This was before the look-back.", answer="Done.")
        fleet.wait(days=8)
        since = fleet.now
        lead.send(calm, "Check the changelog.", answer="It is fine.")
        lead.begin("Write the notes.")
        lead.finish()
        fleet.scheduler.fire(fleet.scheduler.add(calm, "digest", "0 0 1 1 *", "Write the daily digest."))
        lead.send(unseen, "Count the stock.", answer="Counted.")
        unseen.begin()
        unseen.check_inbox()
        unseen.finish()
        fleet.wait(minutes=10)
        lead.send(calm, "Run the soak suite.")
        fleet.wait(minutes=1)
    shutil.rmtree(next(fleet.claude_home.glob("projects/*unseen")))
    (folder / "home/.codex/sessions/2026").mkdir(parents=True)
    (folder / "home/.claude").symlink_to(fleet.claude_home)
    sources = tuple(SourceConfig(path=str(path)) for path in (fleet.root, fleet.claude_home))
    config = Config(state=str(folder / "state"), source=sources, rules={"lost_wake": {"enabled": False}})
    result = sweep(config, clock=fleet.clock, environment={"HOME": str(folder / "home")})
    return SimpleNamespace(result=result, folder=folder, since=since)


def test_the_json_counts_the_work_and_names_the_gaps(calm):
    coverage = json.loads(sweep_json(calm.result))["coverage"]
    assert calm.result.coverage.since >= calm.since and coverage["agents"] == ["calm", "lead"]
    work = {tally.pop("kind"): {k: n for k, n in tally.items() if n} for tally in coverage["work"]}
    assert work == {
        "message": {"total": 3, "done": 1, "under_way": 1, "unknown": 1},
        "prompt": {"total": 1, "done": 1},
        "wake": {"total": 1, "done": 1},
    }
    assert {gap["kind"]: gap["names"] for gap in coverage["gaps"]} == {
        "not_a_source": [str(calm.folder / "home/.codex")],
        "no_transcript": ["unseen"],
        "rule_off": ["lost_wake"],
        "no_outcome": [],
    }


def test_every_form_says_so(calm):
    page = (calm.folder / "state/reports/index.html").read_text()
    markdown = sweeper("report", "--format", "markdown", "--state", calm.folder / "state").out
    assert words(calm.result).startswith("All clear")
    for text in (words(calm.result), page, markdown):
        assert "3 messages, 1 prompt and 1 wake since" in text and "3 done, 1 under way, 1 unknown" in text
        assert "2 active agents: calm and lead." in text and "unseen: no transcript was found" in text


def test_a_long_list_of_names_is_cut():
    assert say_names(list("abcdefghij"), {"a": "First"}) == "a (First), b, c, d, e, f, g, h and 2 more"
