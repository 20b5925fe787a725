import pytest

from sweeper.config import SourceConfig
from sweeper.core.errors import UsageError
from sweeper.sources.finding import find_sources
from sweeper.sources.parsing.catalog import load_parsers

PARSERS = load_parsers()
MARKS = {
    "agmsg": "db/messages.db",
    "bb": "bb.db",
    "claude-code": "projects/-srv-wren/one.jsonl",
    "codex": "sessions/2026/07/01/rollout-one.jsonl",
    "pinkybot": "data/conversations_agents.db",
}


def install(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def identify(folder, kind=None, known=None):
    (source,) = find_sources([SourceConfig(path=str(folder), kind=kind)], PARSERS, known or {})
    return source


@pytest.mark.parametrize("kind", sorted(PARSERS))
def test_each_kind_is_recognised_by_its_content(tmp_path, kind):
    source = identify(install(tmp_path, MARKS[kind]))
    assert (source.kind, source.problem) == (kind, None)


def test_claude_codes_own_teams_are_not_taken_for_agmsg(tmp_path):
    assert identify(install(tmp_path, MARKS["claude-code"], "teams/docks/config.json")).kind == "claude-code"


def test_a_cli_that_has_never_run_is_no_fault_when_its_kind_is_given(tmp_path):
    (tmp_path / "sessions").mkdir()
    assert identify(tmp_path, "codex").problem is None
    assert "is not a folder that sweeper knows" in identify(tmp_path).problem


def test_an_empty_folder_is_a_fault_whatever_its_kind(tmp_path):
    assert "is not a codex folder" in identify(tmp_path, "codex").problem


def test_the_wrong_kind_is_named_with_the_right_one(tmp_path):
    assert "is a bb folder, not a codex one" in identify(install(tmp_path, "bb.db", "config.toml"), "codex").problem


def test_a_mistyped_kind_gets_the_nearest(tmp_path):
    with pytest.raises(UsageError, match="did you mean 'pinkybot'"):
        identify(tmp_path, "pinkbot")


def test_a_source_that_vanished_keeps_its_name_and_kind(tmp_path):
    before = identify(install(tmp_path / "bb", "bb.db"))
    (tmp_path / "bb").rename(tmp_path / "moved")
    after = identify(tmp_path / "bb", known={str(before.path): "bb"})
    assert (after.name, after.kind) == (before.name, "bb")
    assert "no such folder" in after.problem


def test_two_installs_have_two_names_and_a_link_to_one_is_that_one(tmp_path):
    one, two = install(tmp_path / "one", "bb.db"), install(tmp_path / "two", "bb.db")
    (tmp_path / "link").symlink_to(one)
    sources = find_sources([SourceConfig(path=str(path)) for path in (one, two, tmp_path / "link")], PARSERS, {})
    assert [source.path for source in sources] == [one, two]
    assert sources[0].name != sources[1].name


def test_an_agents_own_cli_home_is_found_inside_its_fleet(tmp_path):
    install(tmp_path, MARKS["pinkybot"], f"data/agents/wren/.codex/{MARKS['codex']}")
    assert [s.kind for s in find_sources([SourceConfig(path=str(tmp_path))], PARSERS, {})] == ["pinkybot", "codex"]
