import json

import pytest

from tests.command import SAMPLE, SAMPLE_NOW, sweeper


@pytest.fixture
def expect(tmp_path):
    sweeper("sweep", SAMPLE / "PinkyBot", SAMPLE / "claude", "--state", tmp_path, "--now", SAMPLE_NOW)
    return lambda *words: sweeper("expect", *words, "--state", tmp_path, "--json")


def expectations(run):
    assert (run.status, run.err) == (0, "")
    return json.loads(run.out)["expectations"]


def test_a_one_off_is_added_listed_and_dropped(expect):
    [added] = expectations(expect("quill", "--message-to", "marlow", "--due", "2h"))
    assert (added["agent"], added["message_to"]) == ("quill", "marlow")
    assert expectations(expect("--list")) == [added]
    assert expectations(expect("--drop", added["id"]))[0]["dropped_at"]
    assert expectations(expect("--list")) == []


def test_a_misspelt_agent_is_refused_and_nothing_is_kept(expect):
    for agent, recipient in (("qiull", "marlow"), ("quill", "qiull")):
        run = expect(agent, "--message-to", recipient, "--due", "2h")
        assert run.status == 2 and "no source has an agent named 'qiull'" in run.err
    assert expectations(expect("--list")) == []
