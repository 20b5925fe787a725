from datetime import timedelta
from pathlib import Path

import pytest

from sweeper.config import Config, load_config
from sweeper.core.errors import UsageError
from sweeper.core.machine import machine_name

TEXT = """\
# Zoë's fleet
state = "state"
lookback = "36h"

[recovery]
retry_after = "1h30m"

[[source]]
path = "~/Pinky Bot é"
key_file = "../keys/signing.key"

[[peer]]
state = "peers/birch"
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "sweeper.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(tmp_path / "sweeper.toml")

    return load


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_means_the_same_however_it_was_saved(load, tmp_path, encoding, newline):
    config = load(TEXT.replace("\n", newline).encode(encoding))
    assert config.state_path == tmp_path / "state"
    assert config.lookback == timedelta(hours=36)
    assert config.recovery.retry_after == timedelta(minutes=90)
    assert config.source[0].path == str(Path.home() / "Pinky Bot é")


def test_a_legacy_encoding_is_refused_with_its_line(load):
    with pytest.raises(UsageError, match="line 1 is not UTF-8; save the file as UTF-8"):
        load(TEXT.encode("cp1252"))


def test_relative_paths_follow_the_file_and_not_the_working_directory(load, tmp_path, monkeypatch):
    load(TEXT)
    monkeypatch.chdir(tmp_path.parent)
    config = load_config(Path(tmp_path.name, "sweeper.toml"))
    assert Path(config.source[0].key_file).resolve() == tmp_path.parent / "keys/signing.key"
    assert config.peer[0].state == tmp_path / "peers/birch"


@pytest.mark.parametrize("written", ["~/x", "$HOME/x", "${HOME}/x"])
def test_the_home_folder_is_expanded(load, written):
    assert load(f'state = "{written}"').state_path == Path.home() / "x"


@pytest.mark.parametrize("written", ["$HOMEWORK/x", "~nobody-of-this-name/x"])
def test_nothing_else_is_expanded(load, tmp_path, written):
    assert load(f'state = "{written}"').state_path == tmp_path / written


@pytest.mark.parametrize(
    ("written", "seconds"), [("90s", 90), ("1h30m", 5400), ("1h 30m", 5400), ("2 days", 172_800), ("1.5H", 5400)]
)
def test_durations(load, written, seconds):
    assert load(f'time_limit = "{written}"').time_limit == timedelta(seconds=seconds)


def test_an_empty_file_gives_the_defaults(load):
    assert load("") == Config()


def test_the_host_is_this_machine_unless_it_is_named(load):
    assert load("").host == machine_name().split(".")[0]
    assert load('host = "birch"').host == "birch"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('lookbak = "1d"', "unknown key 'lookbak'; did you mean 'lookback'?"),
        ('[[sources]]\npath = "x"', "unknown key 'sources'; did you mean 'source'?"),
        ("[recovery]\nEnabled = true", "unknown key 'Enabled' in [recovery]; did you mean 'enabled'?"),
        ('[[source]]\npath = "x"\nkey-file = "k"', "unknown key 'key-file' in [[source]]; did you mean 'key_file'?"),
        ('[[source]]\npath = "x"\nlookback = "1d"', "in [[source]]; move it up, above the first table"),
        ("max_tries = 2", "unknown key 'max_tries'; it belongs in [recovery]"),
        ("[watch]\nzzz = 1", "use one of: interval, max_load, max_skip"),
        ('[source]\npath = "x"', "source: is a list of tables; head each with [[source]]"),
        ('[[source]]\npath = "x"\n[[source]]\nkind = "bb"', "source #2: the key 'path' is missing; add it"),
        ("lookback = 7", "lookback: '7' is not a duration; write it like 90s"),
        ("lookback = 7d", "line 1, column 13); put text, paths and durations in quotes"),
        ("state = “x”", "retype the left double quotation mark there"),
        ('state =\u00a0"x"', "retype the no-break space there"),
        ('[recovery]\nenabled = "yes"', "recovery.enabled: has the wrong kind of value; write true or false"),
        ("[recovery]\nmax_tries = -1", "recovery.max_tries: is out of range; write a number >= 0"),
        ('host = "my pi"', "host: is not a valid name; write one word"),
        ('state = "a\\u0000"', "a path holds a NUL character"),
        ('retention = "1d"', "retention is shorter than lookback"),
        ('time_limit = "0s"', "time_limit is under a second"),
        ('[watch]\ninterval = "0s"', "watch: interval is under a second"),
        ('[[source]]\npath = " "', "a source has an empty path"),
        ('[[source]]\npath = "x"\nurl = "localhost:8888"', "is not an address; write it like http://"),
        ('[[source]]\npath = "x"\nkey_env = "A"\nkey_file = "b"', "has both key_env and key_file"),
        ('[[source]]\npath = "x"\nname = "a"\n[[source]]\npath = "y"\nname = "a"', "two sources are named 'a'"),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_fix(load, tmp_path, text, message):
    with pytest.raises(UsageError) as raised:
        load(text)
    (line,) = str(raised.value).splitlines()
    assert line.startswith(f"{tmp_path / 'sweeper.toml'}: ")
    assert message in line


@pytest.mark.parametrize("line", ['key = "hunter2222"', "key_env = hunter2222", 'url = "hunter2222"'])
def test_a_secret_in_the_wrong_place_is_not_repeated(load, line):
    with pytest.raises(UsageError) as raised:
        load(f'[[source]]\npath = "x"\n{line}')
    assert "hunter2222" not in str(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.toml: cannot be read \(No such file"):
        load_config(tmp_path / "gone.toml")


def test_a_code_fence_that_was_copied_with_it_is_named(load):
    with pytest.raises(UsageError, match="remove the backticks"):
        load('```toml\nhost = "birch"\n```\n')
