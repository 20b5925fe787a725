"""`sweeper rules` and `sweeper parsers`, over an operator's own folders."""

import json

import pytest

from tests import command

HEADER = '/*\nid = "{}"\nseverity = "info"\nmeaning = "Mine."\nadvice = "None."\n*/\n'
FINDS_NOTHING = "CREATE TABLE findings AS SELECT 'k' AS key, 'Title' AS title WHERE false;"
QUIET_CASE = '[[case]]\nname = "quiet"\nexpect = []\n'
PARSER = """
description = "A small fleet"
recognise = ["small.log"]
[logs.main]
files = ["small.log"]
lines.started = { pattern = "started {agent:word}", example = "started wren" }
[records.events]
files = ["*.jsonl"]
keep = [{ type = ["job"] }]
fields = { type = "event.type" }
"""
TOKEN, KEY = "123456789:" + "x" * 35, "correcthorsebattery"


@pytest.fixture
def sweeper(tmp_path):
    def run(*words, files=(), config=""):
        usual = {"parsers/small/parser.toml": PARSER, "rules/.keep": "", "fleet/small.log": ""}
        usual["parsers/small/10.sql"] = "CREATE TABLE agents AS SELECT DISTINCT agent FROM raw_main;"
        usual["config.toml"] = f'rules_dir = "rules"\nparsers_dir = "parsers"\n{config}'
        for name, text in (usual | dict(files)).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return command.sweeper(*words, "--config", tmp_path / "config.toml")

    return run


def test_rules_are_listed_with_their_origin_and_a_broken_one_with_its_line(sweeper, tmp_path):
    files = {f"rules/{name}.sql": HEADER.format(name) + FINDS_NOTHING for name in ("mine", "lost_wake")}
    files["rules/broken.sql"] = HEADER.format("broken") + "\nCREATE TABLE findings AS FROM nowhere;"
    result = sweeper("rules", "list", "--json", files=files)
    rules = {rule["id"]: rule for rule in json.loads(result.out)["rules"]}
    assert [rules[name]["origin"] for name in ("mine", "lost_wake", "blind_source")] == ["own", "replaced", "built-in"]
    assert [name for name, rule in rules.items() if rule["problem"]] == ["broken"]
    assert rules["broken"]["problem"].startswith(f"{tmp_path / 'rules/broken.sql'}, line 8: ")
    assert result.status == 1


def test_a_rule_is_shown_with_the_settings_in_force(sweeper):
    config = "rules.lost_wake.grace = '9m'\nagents.wren.rules.lost_wake.grace = '1h'"
    result = sweeper("rules", "show", "lost_wake", config=config)
    assert 'grace = "9m"  (default "5m"; "1h" for wren)' in result.out
    assert result.status == 0


def test_an_unknown_rule_or_parser_gets_a_suggestion(sweeper):
    assert "did you mean 'lost_wake'?" in sweeper("rules", "test", "lostwake").err
    assert "did you mean 'small'?" in sweeper("parsers", "test", "--kind", "smal").err


def test_a_broken_rule_or_test_file_is_one_failure_and_the_others_run(sweeper):
    names = ("sound", "untested", "bad_cases", "broken")
    files = {f"rules/{name}.sql": HEADER.format(name) + FINDS_NOTHING for name in names}
    files |= {"rules/broken.sql": "no header", "rules/bad_cases.test.toml": "[[case]"}
    files |= dict.fromkeys(("rules/sound.test.toml", "rules/broken.test.toml"), QUIET_CASE)
    result = sweeper("rules", "test", *names, files=files)
    verdicts = [line.partition(":")[0].split() for line in result.out.splitlines() if line[:1].isalpha()]
    assert verdicts == [["FAIL", "bad_cases"], ["FAIL", "broken"], ["ok", "sound"], ["none", "untested"]]
    assert (result.status, result.out.splitlines()[-1]) == (1, "1 passed, 2 failed")


def test_parsers_are_listed_with_their_origin(sweeper):
    result = sweeper("parsers", "list", files={"parsers/codex/99-more.sql": ""})
    assert {"small (own)", "codex (mended)", "pinkybot (built-in)"} <= set(result.out.splitlines())


def test_every_built_in_parser_passes(sweeper):
    result = sweeper("parsers", "test", "--json")
    assert {check["kind"]: check["problems"] for check in json.loads(result.out)["parsers"] if check["problems"]} == {}
    assert result.status == 0


def test_a_hidden_pattern_an_unusable_regex_and_faulty_sql_are_each_reported(sweeper):
    hidden = 'lines.again = { pattern = "started {agent:word} again", example = "started wren again" }\n[records'
    envelope = "[envelopes.mail]\nheader = '(?<=From )(?P<sender>.+)'\nexample = 'From finch'"
    files = {"parsers/small/parser.toml": PARSER.replace("[records", hidden) + envelope}
    result = sweeper("parsers", "test", "--kind", "small", files=files | {"parsers/small/20.sql": "\nFROM nowhere;"})
    assert "20.sql, line 2: " in result.out
    assert "the example of 'again' is taken by the earlier pattern 'started'" in result.out
    assert "'mail' has a regex that DuckDB cannot run" in result.out
    assert result.status == 1


def test_unmatched_lines_are_grouped_by_shape_with_secrets_masked(sweeper, tmp_path):
    log = [f"old line {n}" for n in range(9)] + ["started wren", "started finch", f"bot {TOKEN}", f"signed with {KEY}"]
    log += [f"\x1b[32m{name} took {n}.5s for 'job {n}'\r" for n, name in enumerate(["wren", "finch", "wren"])]
    events = [json.dumps({"event": {"type": kind}}) for kind in ("job", "ping", "ping")] + ["{broken"]
    files = {"fleet/small.log": "\n".join([*log, ""]), "fleet/a.jsonl": "\n".join([*events, ""]), "key": KEY}
    config = "[[source]]\npath = 'fleet'\nkey_file = 'key'"
    result = sweeper("parsers", "test", "--kind", "small", "--lines", 7, "--json", files=files, config=config)
    [source] = json.loads(result.out)["sources"]
    main, records = source["streams"]
    assert (source["facts"], main["lines"], main["events"]) == ({"agents": 2}, 16, {"started": 2})
    assert [(one["count"], one["shape"], one["line"]) for one in main["unmatched"]] == [
        (3, "{agent} took {_} for '{_}'", 16),
        (1, "bot [masked]", 12),
        (1, "signed with [masked]", 13),
    ]
    assert [(one["count"], one["shape"]) for one in records["unmatched"]] == [(2, "type=ping"), (1, "(not JSON)")]
    assert sorted(path.name for path in (tmp_path / "fleet").iterdir()) == ["a.jsonl", "small.log"]


def test_a_missing_folder_fails_and_the_others_are_still_tried(sweeper, tmp_path):
    result = sweeper("parsers", "test", tmp_path / "gone", tmp_path / "fleet", files={"fleet/small.log": "started a\n"})
    assert "no such folder" in result.out
    assert "main: 1 of 1 line matched" in result.out
    assert result.status == 1


@pytest.mark.parametrize(
    ("right", "wrong", "says"),
    [("meaning", "meening", "line 4: unknown key 'meening'"), ('"info"', '"grave"', "line 3: severity")],
)
def test_a_mistake_in_a_rules_header_is_given_with_its_line(sweeper, right, wrong, says):
    files = {"rules/mine.sql": HEADER.format("mine").replace(right, wrong) + FINDS_NOTHING}
    assert says in sweeper("rules", "show", "mine", files=files).prose


def test_a_parser_that_cannot_be_loaded_does_not_hide_the_others(sweeper):
    files = {"parsers/bad/parser.toml": "# keep = 1\n" + PARSER + "[logs.other]\nkeep = 1\n"}
    result = sweeper("parsers", "list", "--json", files=files)
    problems = {parser["kind"]: parser["problem"] for parser in json.loads(result.out)["parsers"]}
    assert result.status == 1 and problems["small"] is None and "line 13: unknown key 'keep'" in problems["bad"]
    assert sweeper("parsers", "test", "--kind", "small", files=files).status == 0
    result = sweeper("parsers", "test", "--kind", "bad", files=files)
    assert result.status == 1 and "FAIL bad" in result.prose
