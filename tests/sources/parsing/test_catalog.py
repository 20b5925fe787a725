import re
import shutil

import pytest
from msgspec import structs
from msgspec.structs import replace

from sweeper.core.errors import UsageError
from sweeper.core.resources import builtin_folder
from sweeper.sources.parsing.catalog import load_parsers

PARSER = r"""
description = "A small fleet"
recognise = ["small.log"]

[envelopes.mail]
header = 'Mail (?P<ref>\d+) from (?P<sender>\w+)'
example = "Mail 4 from finch"

[logs.main]
files = ["small.log"]
lines.started = { pattern = "started {agent:word}", example = "started wren" }

[tables.jobs]
database = "small.db"
table = "jobs"
needs = ["agent"]
columns = { id = "int", agent = "text" }

[records.events]
files = ["*.jsonl"]
keep = [{ type = ["job"] }]
fields = { type = "type" }
"""


@pytest.fixture
def write(tmp_path):
    def write(name, text, **how):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, **how)
        return tmp_path / name

    return write


def test_an_own_folder_adds_a_kind_whose_steps_run_in_the_order_of_their_names(write, tmp_path):
    write("small/parser.toml", PARSER)
    second, first = write("small/20-b.sql", ""), write("small/10-a.sql", "")
    write("small/notes.txt", "")
    parsers = load_parsers(tmp_path)
    assert set(parsers) == {*load_parsers(), "small"}
    assert parsers["small"].steps == (first, second)
    assert list(parsers["small"].spec.streams) == ["main", "jobs", "events"]


def test_an_own_step_replaces_the_built_in_one_of_its_name_and_leaves_the_rest(write, tmp_path):
    builtin = load_parsers()["codex"]
    mended, added = write(f"codex/{builtin.steps[0].name}", ""), write("codex/99-more.sql", "")
    parser = load_parsers(tmp_path)["codex"]
    assert parser.spec == structs.replace(builtin.spec, windowed=False)
    assert parser.steps == ((mended, *builtin.steps[1:], added))


def test_an_own_description_replaces_the_built_in_one_and_keeps_its_steps(write, tmp_path):
    write("codex/parser.toml", PARSER)
    parser = load_parsers(tmp_path)["codex"]
    assert (parser.spec.description, parser.steps) == ("A small fleet", load_parsers()["codex"].steps)


def test_a_mended_copy_keeps_its_own_words_and_gains_what_it_lacks(write, tmp_path):
    builtin = load_parsers()["codex"].spec
    copy = 'description = "Mine"\nrecognise = ["x"]\n[records.rows]\nfiles = ["*.jsonl"]\nfields = { type = "kind" }'
    write("codex/parser.toml", copy)
    spec = load_parsers(tmp_path)["codex"].spec
    assert (spec.records["rows"].files, spec.reading_tools) == (("*.jsonl",), builtin.reading_tools)
    assert spec.records["rows"].fields == builtin.records["rows"].fields | {"type": "kind"}


def test_a_parser_saved_on_windows_is_the_same(write, tmp_path):
    write("plain/parser.toml", PARSER)
    write("windows/parser.toml", PARSER, encoding="utf-8-sig", newline="\r\n")
    parsers = load_parsers(tmp_path)
    assert parsers["windows"].spec == parsers["plain"].spec


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("recognise", "recognize", "did you mean 'recognise'"),
        ('"started wren"', '"stopped wren"', "'started' does not match its example"),
        ("{agent:word}", "{agent:name}", "bad hole"),
        ("{agent:word}", "{agent", "the pattern of 'started'"),
        ("started {agent:word}", "{agent}", "literal characters"),
        ("?P<sender>", "", "sender"),
        ('"Mail 4 from finch"', '"Mail from finch"', "match its example"),
        ("Mail (?P", "Mail ((?P", "unterminated"),
        ('needs = ["agent"]', 'needs = ["owner"]', "'owner', which is not among its columns"),
        ("{ type = [", "{ kind = [", "'kind', which is not among their fields"),
        ('id = "int"', 'id = "integer"', "integer"),
        ('{ type = "type" }', """{ type = 'a."b.c"' }""", "the path of the field type holds '\"'"),
        ('{ type = "type" }', r"{ type = { path = ['a', 'b\.c'] } }", "the path of the field type holds"),
        ('{ type = "type" }', r'{ type = "a\tb" }', "the path of the field type holds"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_file_and_the_cause(write, tmp_path, old, new, cause):
    path = write("small/parser.toml", PARSER.replace(old, new))
    with pytest.raises(UsageError) as caught:
        load_parsers(tmp_path)
    assert str(caught.value).startswith(str(path))
    assert cause in str(caught.value)
    assert "\n" not in str(caught.value)


def test_sql_in_a_misnamed_folder_is_not_passed_over(write, tmp_path):
    write("claude/10-rows.sql", "")
    with pytest.raises(UsageError, match=r"there is no parser\.toml"):
        load_parsers(tmp_path)


def test_a_missing_folder_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="parsers_dir is not a folder"):
        load_parsers(tmp_path / "gone")


def test_a_hidden_file_is_no_step(write, tmp_path):
    write("codex/._10-rows.sql", "what macOS adds to a copy")
    write(".git/hook.sql", "")
    assert load_parsers(tmp_path) == load_parsers()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("tables.jobs", "tables.main", "two streams are named 'main'"),
        ("{agent:word}", "{text}", "a hole is named 'text'"),
    ],
)
def test_a_name_that_is_already_taken_is_refused(write, tmp_path, old, new, cause):
    write("small/parser.toml", PARSER.replace(old, new))
    with pytest.raises(UsageError, match=cause):
        load_parsers(tmp_path)


def test_the_built_in_parsers_pass_the_checks_that_an_operators_copy_gets(tmp_path):
    shutil.copytree(builtin_folder("parsers"), tmp_path / "parsers")
    assert load_parsers(tmp_path / "parsers").keys() == load_parsers().keys()


def test_suffixes_may_be_in_capitals(write, tmp_path):
    builtin = load_parsers()["codex"]
    step = write(f"codex/{builtin.steps[0].stem}.SQL", "")
    write("codex/PARSER.TOML", 'description = "Mine"')
    parser = load_parsers(tmp_path)["codex"]
    assert (parser.spec.description, parser.steps) == ("Mine", (step, *builtin.steps[1:]))


def test_one_pattern_is_changed_in_its_place_and_a_new_one_goes_first(write, tmp_path):
    builtin = load_parsers()["pinkybot"].spec
    log = builtin.logs["api"]
    name = list(log.lines)[3]
    lines = f'{name}.pattern = "moved {{agent}}"\n{name}.example = "moved a"\n'
    write("pinkybot/parser.toml", f'[logs.api.lines]\n{lines}mine = {{ pattern = "mine", example = "mine" }}')
    spec = load_parsers(tmp_path)["pinkybot"].spec
    assert list(spec.logs["api"].lines) == ["mine", *log.lines]
    assert spec.logs["api"].lines[name].pattern == "moved {agent}"
    assert replace(spec.logs["api"], lines=log.lines) == log and replace(spec, logs=builtin.logs) == builtin


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n[tables.agents]\nchange = true", "line 3: unknown key 'change'"),
        ('[logs.api.lines.nonesuch]\npattern = "some text"', "the key 'example' is missing"),
        ("logs = 3", "write a table"),
    ],
)
def test_a_mistake_in_a_small_change_names_its_own_file(write, tmp_path, text, cause):
    path = write("pinkybot/parser.toml", text)
    with pytest.raises(UsageError, match=cause) as caught:
        load_parsers(tmp_path)
    assert str(caught.value).startswith(str(path))


def test_what_a_whole_copy_switches_off_stays_off(write, tmp_path):
    text = (builtin_folder("parsers") / "pinkybot" / "parser.toml").read_text()
    write("pinkybot/parser.toml", re.sub(r"(?m)^(route|archives|changes) = .*", "", text))
    spec = load_parsers(tmp_path)["pinkybot"].spec
    assert (spec.route, spec.logs["api"].archives, spec.tables["agents"].changes) == (None, (), False)


def test_the_manuals_example_changes_one_pattern(write, tmp_path):
    page = (builtin_folder("parsers").parent / "docs/reference/parsers.md").read_text()
    write("pinkybot/parser.toml", re.search(r"(?s)```toml\n(.*?)```", page)[1])
    own, builtin = (parsers["pinkybot"].spec.logs["api"].lines for parsers in (load_parsers(tmp_path), load_parsers()))
    assert [name for name in own if own[name] != builtin[name]] == ["wake_handed"]
