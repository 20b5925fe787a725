import pytest

from sweeper.detect.blocking import blocked_agents
from sweeper.detect.rules import load_rules


def blocked(folder, name, text):
    (folder / f"{name}.sql").write_text(text)
    book = load_rules(folder)
    assert name in book.broken
    return blocked_agents(["fleet/birch"], [], book, book.broken, folder)


@pytest.mark.parametrize(("name", "text"), [("replay_amplification", "oops"), ("own", "/* blocks_sends = true, */")])
def test_a_broken_rule_that_guards_sends_stops_them_all_and_says_so(tmp_path, name, text):
    reason = blocked(tmp_path, name, text)["fleet/birch"]
    assert f"until the rule {name} is mended" in reason and "loop" not in reason


@pytest.mark.parametrize("name", ["own", "duplicate_delivery"])
def test_any_other_broken_rule_stops_none(tmp_path, name):
    assert blocked(tmp_path, name, "oops") == {}


def test_a_guarding_rule_whose_sql_fails_stops_them_all():
    assert blocked_agents(["fleet/birch"], [], load_rules(), {"replay_amplification": "no such column"}, None)
    assert not blocked_agents(["fleet/birch"], [], load_rules(), {"lost_wake": "no such column"}, None)
