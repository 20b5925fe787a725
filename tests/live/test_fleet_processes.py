import subprocess

import pytest

from sweeper.core.errors import UsageError
from sweeper.live.fleet_processes import fleet_processes
from sweeper.sources.parsing.catalog import load_parsers


def parsers_with(folder, toml):
    (folder / "bb").mkdir()
    (folder / "bb/parser.toml").write_text(toml)
    return load_parsers(folder).values()


def test_a_process_counts_only_if_a_parser_names_it(tmp_path):
    own = parsers_with(tmp_path, "processes = ['^relayd ']")
    with subprocess.Popen(["Relayd", "600"], executable="sleep") as process:
        seen = [process.pid in dict(fleet_processes(parsers)) for parsers in (own, load_parsers().values())]
        process.kill()
    assert seen == [True, False]


def test_a_name_that_is_no_regex_is_refused(tmp_path):
    with pytest.raises(UsageError, match="in processes is not a regex"):
        parsers_with(tmp_path, "processes = ['(']")
