from sweeper.config import SourceConfig
from sweeper.sources.finding import find_sources
from sweeper.sources.parsing.catalog import load_parsers
from tests.parsers.pinkybot_install import Install

MARKS = {"claude-code": "projects/-work/a.jsonl", "codex": "sessions/2026/05/04/rollout-a.jsonl"}


def homes_found(root):
    sources = find_sources([SourceConfig(path=str(root))], load_parsers(), {})
    return {source.path: source.kind for source in sources[1:]}


def make_homes(homes):
    for home, kind in homes.items():
        (home / MARKS[kind]).parent.mkdir(parents=True)
        (home / MARKS[kind]).touch()
    return homes


def test_an_agents_cli_home_is_found_wherever_the_fleet_says_that_it_is(tmp_path):
    install, root = Install(), tmp_path / "fleet"
    install.agent("away", working_dir=str(tmp_path / "away [1]"), codex_home=str(tmp_path / "own"))
    install.agent("near", working_dir="crew/near")
    install.agent("odd", working_dir="no\0where", codex_home=7)
    install.agent("no_home", working_dir=str(tmp_path), codex_home=str(tmp_path))
    install.write(root)
    make_homes({tmp_path / "stranger/.claude-local": "claude-code"})
    homes = {
        tmp_path / "away [1]/.claude-container": "claude-code",
        tmp_path / "own": "codex",
        root / "crew/near/.claude-local": "claude-code",
    }
    assert make_homes(homes) == homes_found(root)


def test_a_damaged_database_leaves_the_homes_in_the_usual_place(tmp_path):
    root = Install().write(tmp_path)
    (root / "data/conversations_agents.db").write_text("not a database")
    assert make_homes({root / "data/agents/wren/.codex": "codex"}) == homes_found(root)
