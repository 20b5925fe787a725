import pytest

from tests.command import SAMPLE, SAMPLE_NOW, sweeper


@pytest.mark.parametrize(
    ("command", "flag"), [("incidents", "--state"), ("alert status", "--config"), ("sweep", "--now")]
)
def test_a_second_value_is_refused_where_one_is_taken(command, flag):
    run = sweeper(*command.split(), flag, "a", f"{flag}=b")
    assert (run.status, run.out) == (2, "")
    assert run.err == f"error: {flag} is given 2 times, and `sweeper {command}` takes one\n"


def test_a_switch_and_a_repeatable_option_may_come_twice(tmp_path):
    sweeper("sweep", SAMPLE / "PinkyBot", SAMPLE / "claude", "--state", tmp_path, "--now", SAMPLE_NOW)
    run = sweeper("incidents", "--state", tmp_path, "--all", "--all", "--agent", "quill", "--agent", "nobody")
    assert (run.status, run.err) == (0, "")
    assert "stalled_assignment" in run.out
