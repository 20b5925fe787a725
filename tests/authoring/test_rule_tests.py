"""The harness itself: it must fail a wrong case, and say why."""

import pytest

from sweeper.authoring.cases import load_cases
from sweeper.authoring.rule_tests import find_test_files, run_cases
from sweeper.core.errors import UsageError
from sweeper.detect.rules import load_rules

STALL = """
[[case]]
name = "a stall"
messages = [{ at = "-20m", body = "Review", turn = "died" }]
turns = [{ at = "-10m" }]
expect = [{ severity = "critical", certainty = "proven", items = ["Review"], remedy = "resend" }]
"""
COUNTS_AGENTS = """/*
id = "crowd"
severity = "info"
meaning = "It looks across fleets."
advice = "None."
*/
CREATE TABLE findings AS SELECT 'all' AS key, count(*) || ' agents' AS title FROM agents HAVING count(*) > 1;
"""


@pytest.fixture
def run(tmp_path):
    def run(text, rule="stalled_assignment"):
        (tmp_path / f"{rule}.test.toml").write_text(text)
        return run_cases(load_cases(tmp_path / f"{rule}.test.toml"), load_rules(tmp_path), ())

    return run


def test_every_built_in_rule_has_a_case_that_fires_and_one_that_must_not():
    files = find_test_files()
    assert set(files) == set(load_rules().rules)
    for rule, path in files.items():
        assert {any(one.rule == rule for one in case.expect) for case in load_cases(path)} == {True, False}, rule


def test_a_failure_has_its_line_and_an_answer_that_can_be_pasted_in(run):
    expected = STALL.partition("expect = ")[2]
    right, wrong = run(STALL + STALL.replace(expected, "[]\n"))
    assert (right.problems, wrong.line) == ((), 8)
    [got] = wrong.problems
    [pasted] = run(STALL.replace(expected, f"[{got.removeprefix('but got')}]\n"))
    assert pasted.problems == ()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("body", "bodi", "messages has no column 'bodi'; did you mean 'body'?"),
        ('"-20m"', '"20m"', 'write a time like "-5m"'),
        ('"-20m"', '"-soon"', "not a duration"),
        ('body = "Review"', 'unread = "yes"', "write true or false"),
        ('"died"', '"dead"', "outcome is 'dead'"),
        ('"died"', "3", "is not a turn"),
        ("turns =", 'settings = { grase = "1m" }\nturns =', "did you mean 'grace'?"),
        ("turns =", 'also = ["lost_wakes"]\nturns =', "did you mean 'lost_wake'?"),
    ],
)
def test_a_mistake_in_a_case_is_named(run, old, new, cause):
    [result] = run(STALL.replace(old, new))
    assert cause in result.problems[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STALL.replace("turns =", "turn ="), "did you mean 'turns'"),
        (STALL.partition("expect")[0], "expect"),
        (f"[defaults]\nmesages = {{}}\n{STALL}", "did you mean 'messages'"),
        ("", "holds no"),
    ],
)
def test_a_mistake_in_a_file_is_named(run, text, cause):
    with pytest.raises(UsageError, match=rf"stalled_assignment\.test\.toml.*{cause}"):
        run(text)


def test_the_cases_beside_it_do_not_fail_a_rule_that_looks_across_fleets(run, tmp_path):
    (tmp_path / "crowd.sql").write_text(COUNTS_AGENTS)
    results = run('[[case]]\nname = "one agent"\nagents = [{}]\nexpect = []\n' * 2, "crowd")
    assert [result.problems for result in results] == [(), ()]
