"""docs/reference/rules.md and docs/reference/parsers.md leave out nothing that a rule, a case or a parser can use."""

import inspect
import re
from pathlib import Path

import msgspec
import pytest

from sweeper.authoring.cases import CaseKeys, Expected, fact_columns, load_cases
from sweeper.authoring.rule_tests import run_cases
from sweeper.config import load_config
from sweeper.detect import rules
from sweeper.detect.settings import check_settings
from sweeper.model.build import PARSER_TABLES
from sweeper.model.engine import builtin_sql
from sweeper.sources.parsing import spec
from tests.docs.references import DOCS, REFERENCES, up_to_date

RULES, PARSERS = ((DOCS / name).read_text(encoding="utf-8") for name in ("rules.md", "parsers.md"))
SPECS = [shape for _, shape in inspect.getmembers(spec, inspect.isclass) if shape.__module__ == spec.__name__]
SECTIONS = {
    "LineSpec": "Text logs",
    "LogSpec": "Text logs",
    "TableSpec": "SQLite tables",
    "RecordsSpec": "JSON lines",
    "FieldSpec": "JSON lines",
    "FilesSpec": "Small files",
    "EnvelopeSpec": "Envelopes",
}


def section(page, heading):
    return re.search(rf"(?ms)^#+ {re.escape(heading)}\b.*?(?=^#|\Z)", page)[0]


def missing(names, text):
    return [name for name in names if not re.search(rf"`{name}[`(]", text)]


def keys(shape):
    return [field.encode_name for field in msgspec.structs.fields(shape)]


@pytest.mark.parametrize("page", REFERENCES)
def test_the_generated_part_is_up_to_date(page):
    assert (DOCS / page).read_text(encoding="utf-8") == up_to_date(page), "run: python -m tests.docs.references"


@pytest.mark.parametrize("shape", SPECS, ids=lambda shape: shape.__name__)
def test_every_key_of_a_parser_is_explained(shape):
    assert missing(keys(shape), section(PARSERS, SECTIONS.get(shape.__name__, "parser.toml"))) == []


@pytest.mark.parametrize("table", PARSER_TABLES)
def test_every_column_that_a_parser_can_give_is_listed(table):
    assert missing(fact_columns()[table], section(PARSERS, table)) == ["source"]


def test_every_macro_is_explained():
    assert missing(re.findall(r"CREATE MACRO (\w+)", builtin_sql("macros.sql")), section(PARSERS, "Macros")) == []


def test_every_key_and_column_of_a_rule_is_explained():
    columns = re.findall(
        r'(?m)(?:^    |\(|, )"?(\w+)"? (?:[A-Z]{4,}|citation)',
        Path(rules.__file__).with_name("findings.sql").read_text(),
    )
    assert {"title", "owed", "evidence"} <= set(columns)
    names = {*keys(rules.Header), *keys(rules.Display), *keys(rules.SettingSpec), *columns} - {"label", "value"}
    assert missing(names, section(RULES, "The rule file")) == []


def test_every_key_of_a_case_is_explained():
    assert missing([*keys(CaseKeys), *keys(Expected)], section(RULES, "The test file")) == []


def test_the_examples_of_settings_and_of_cases_work(tmp_path):
    settings, cases = re.findall(r"(?s)```toml\n(.*?)```", RULES)
    (tmp_path / "config.toml").write_text(settings)
    (tmp_path / "stalled_assignment.test.toml").write_text(cases)
    book = rules.load_rules()
    check_settings(load_config(tmp_path / "config.toml"), book)
    results = run_cases(load_cases(tmp_path / "stalled_assignment.test.toml"), book, ())
    assert [result.problems for result in results] == [(), ()]
