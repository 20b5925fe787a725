import pytest

from sweeper.core.errors import UsageError
from sweeper.sources.discover import Found, discover
from sweeper.sources.parsing.catalog import load_parsers


def parsers_with(folder, toml):
    (folder / "own" / "bb").mkdir(parents=True)
    (folder / "own" / "bb" / "parser.toml").write_text(toml)
    return load_parsers(folder / "own")


def test_an_operators_parser_says_where_its_fleet_and_its_port_are(tmp_path):
    root = tmp_path / "fleets" / "one"
    root.mkdir(parents=True)
    (root / "bb.db").touch()
    (root / "out.log").write_text("up at 4001\nup at 4002\n")
    toml = "install.places = ['fleets/*']\nport = { logs = '*.log', pattern = 'up at (\\d+)' }"
    assert discover(tmp_path, {}, load_parsers()) == []
    assert discover(tmp_path, {}, parsers_with(tmp_path, toml)) == [Found("bb", root, "http://127.0.0.1:4002", "bb")]


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("port.pattern = '('", "not a regex"),
        ("port.pattern = '(a{99999999999999999999})'", "not a regex"),
        ("processes = ['a{99999999999999999999}']", "in processes is not a regex"),
        ("envelopes.note = { header = 'a{99999999999999999999}', example = 'a' }", "header is not a regex"),
        ("port.pattern = 'up'", "one group"),
        ("install.places = ['/srv/*']", "places"),
    ],
)
def test_a_bad_pattern_or_place_is_named(tmp_path, toml, said):
    with pytest.raises(UsageError, match=said):
        parsers_with(tmp_path, toml)
