import pytest

from sweeper.config import Config
from sweeper.core.errors import UsageError
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import with_waits_waived

RULE = """/*
id = "mine"
severity = "warning"
meaning = "It is mine."
advice = "Keep it."
[settings]
limit = { default = "5m", about = "How long" }
*/
CREATE TABLE findings AS SELECT 'k' AS key, 'Mine' AS title;
"""


def test_no_built_in_rule_is_broken(book):
    assert book.broken == {}


def test_an_own_rule_is_added_and_one_of_a_built_in_name_replaces_it(book, tmp_path):
    (tmp_path / "mine.sql").write_text(RULE)
    (tmp_path / "lost_wake.sql").write_text(RULE.replace('"mine"', '"lost_wake"'))
    (tmp_path / ".#mine.sql").write_text("an editor's lock file")
    own = load_rules(tmp_path)
    assert (set(own.rules), own.broken) == ({*book.rules, "mine"}, {})
    assert own.rules["lost_wake"].path == tmp_path / "lost_wake.sql"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rule_saved_on_windows_is_the_same(tmp_path, encoding):
    (tmp_path / "mine.sql").write_text(RULE, encoding=encoding, newline="\r\n")
    assert load_rules(tmp_path).rules["mine"].header.meaning == "It is mine."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("/*", "--", "does not begin with a /* header */"),
        ('"mine"', '"yours"', "same name"),
        ("advice", "advise", "did you mean 'advice'?"),
        ('"warning"', '"grave"', "severity"),
        ('"Keep it."', "Keep it.", "line 5"),
        ('"5m"', '"soon"', "not a duration"),
        ("[settings]", 'waived_when_asked = ["limt"]\n[settings]', "'limt', which is no duration"),
        ("[settings]", '[display]\npictures = ["pie"]\n[settings]', "pie"),
    ],
)
def test_a_bad_header_costs_only_its_own_rule(book, tmp_path, old, new, cause):
    (tmp_path / "mine.sql").write_text(RULE.replace(old, new))
    own = load_rules(tmp_path)
    assert set(own.rules) == set(book.rules)
    assert own.broken["mine"].startswith(str(tmp_path / "mine.sql"))
    assert cause in own.broken["mine"]


def test_a_missing_folder_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="rules_dir is not a folder"):
        load_rules(tmp_path / "gone")


def test_a_suffix_may_be_in_capitals_but_one_rule_may_not_have_two_files(tmp_path):
    (tmp_path / "mine.SQL").write_text(RULE)
    assert load_rules(tmp_path).rules["mine"].path == tmp_path / "mine.SQL"
    if not (tmp_path / "mine.sql").exists():  # a Mac's disk takes them for one
        (tmp_path / "mine.sql").write_text(RULE)
        with pytest.raises(UsageError, match="only in case"):
            load_rules(tmp_path)


@pytest.mark.parametrize("name", ["daemon_down", "replay_amplification", "stalled_assignment"])
@pytest.mark.parametrize("text", [RULE, "broken"], ids=["sound", "broken"])
def test_a_replacement_inherits_what_its_header_leaves_out(book, tmp_path, name, text):
    (tmp_path / f"{name}.sql").write_text(text.replace('"mine"', f'"{name}"'))
    own, builtin = load_rules(tmp_path).headers[name], book.headers[name]
    assert own.probes or own.waived_when_asked or own.display.pictures
    assert (own.probes, own.waived_when_asked, own.display) == (
        builtin.probes,
        builtin.waived_when_asked,
        builtin.display,
    )


def test_a_replacement_keeps_what_its_header_says(tmp_path):
    for name, key in {"daemon_down": "probes = false", "lost_wake": "[display]"}.items():
        (tmp_path / f"{name}.sql").write_text(
            RULE.replace('"mine"', f'"{name}"\n').replace("[settings]", f"{key}\n[settings]")
        )
    own = load_rules(tmp_path).rules
    assert (own["daemon_down"].header.probes, own["lost_wake"].header.display.pictures) == (False, ())


def test_an_own_rule_may_waive_a_wait_for_an_agent_that_asks(tmp_path):
    (tmp_path / "mine.sql").write_text(RULE.replace("[settings]", 'waived_when_asked = ["limit"]\n[settings]'))
    config = Config(rules={"mine": {"limit": "1h", "enabled": False}})
    assert with_waits_waived(config, load_rules(tmp_path)).rules == {
        "mine": {"limit": "0s", "enabled": False},
        "stalled_assignment": {"grace": "0s"},
    }
