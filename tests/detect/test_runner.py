"""Small rules of an operator's own, run over one model with two agents."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from sweeper.config import Config, load_config
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Action, Certainty, Severity
from sweeper.detect.rules import RuleBook, load_rules
from sweeper.detect.runner import run_rules
from sweeper.detect.settings import check_settings, thresholds
from sweeper.model.build import link
from sweeper.model.engine import Engine

HEADER = """/*
id = "{name}"
severity = "critical"
meaning = "A test."
advice = "None."
[settings]
wait = {{ default = "5m", about = "A duration" }}
count = {{ default = 3, about = "A number" }}
*/
"""
SHOWS_SETTINGS = """
CREATE TABLE findings AS SELECT agent_id AS key, agent_id, say_span(wait) || ' ' || count AS title FROM settings;
"""


@pytest.fixture(scope="module")
def engine():
    with closing(Engine(datetime(2026, 5, 4, 12, tzinfo=UTC), live=True)) as engine:
        engine.insert("facts.sources", [{"source": "home", "kind": "fleet", "path": "/fleet"}])
        engine.insert("facts.agents", [{"source": "home", "agent": name} for name in ("wren", "o'brien")])
        link(engine, (), "sweeper", thresholds(Config(), load_rules()))
        yield engine


@pytest.fixture
def run(engine, tmp_path):
    def run(config="", **rules):
        for name, sql in rules.items():
            (tmp_path / f"{name}.sql").write_text(HEADER.format(name=name) + sql)
        (tmp_path / "config.toml").write_text(config)
        book, loaded = load_rules(tmp_path), load_config(tmp_path / "config.toml")
        check_settings(loaded, book)
        engine.db.execute("DROP SCHEMA IF EXISTS found CASCADE")
        findings = run_rules(engine, RuleBook({name: book.rules[name] for name in rules}, {}), loaded)
        return [tracked.incident for tracked in findings.found], findings.failed

    return run


def one_finding(columns=""):
    return f"CREATE TABLE findings AS SELECT 'k' AS key, 'home/wren' AS agent_id, 'Title' AS title, {columns};\n"


@pytest.mark.parametrize(
    ("config", "titles"),
    [
        ("", {"wren": "5 min 3", "o'brien": "5 min 3"}),
        ("rules.mine.wait = '1h'", {"wren": "60 min 3", "o'brien": "60 min 3"}),
        ("rules.mine.count = 4\nagents.wren.rules.mine.wait = '90s'", {"wren": "90 s 4", "o'brien": "5 min 4"}),
        ('rules.mine.count = 4\nagents."o\'brien".rules.mine.count = 9', {"wren": "5 min 4", "o'brien": "5 min 9"}),
        ("agents.'home/wren'.rules.mine.count = 9", {"wren": "5 min 9", "o'brien": "5 min 3"}),
        ("rules.mine.enabled = false", {}),
        ("agents.wren.rules.mine.enabled = false", {"o'brien": "5 min 3"}),
        ("rules.mine.enabled = false\nagents.wren.rules.mine.enabled = true", {"wren": "5 min 3"}),
    ],
)
def test_an_agents_setting_beats_the_configs_which_beats_the_default(run, config, titles):
    incidents, _ = run(config, mine=SHOWS_SETTINGS)
    assert {incident.agent: incident.title for incident in incidents} == titles


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("rules.mien.count = 1", "did you mean 'mine'"),
        ("agents.wren.rules.mine.wiat = '1m'", r"\[agents.wren.rules.mine\]; did you mean 'wait'"),
        ("rules.mine.wait = 90", "not a duration"),
        ("rules.mine.count = '3; DROP TABLE agents'", "not a number"),
        ("rules.mine.count = -1", "not a number from 0 up"),
        ("rules.mine.count = nan", "not a number"),
        ("rules.mine.enabled = 0", "true or false"),
    ],
)
def test_a_bad_setting_is_refused_before_any_rule_runs(run, config, cause):
    with pytest.raises(UsageError, match=cause):
        run(config, mine=SHOWS_SETTINGS)


@pytest.mark.parametrize(
    ("columns", "severity", "certainty", "owed"),
    [
        ("true AS proven", Severity.CRITICAL, Certainty.PROVEN, True),
        ("false AS proven", Severity.WARNING, Certainty.SUSPECTED, False),
        ("", Severity.WARNING, Certainty.SUSPECTED, False),
    ],
)
def test_only_what_is_proven_is_critical_or_owed(run, columns, severity, certainty, owed):
    [incident], _ = run(mine=one_finding(columns) + "CREATE TABLE items AS SELECT 'k' AS key, 'a' AS id, true AS owed")
    assert (incident.severity, incident.certainty, incident.items[0].owed) == (severity, certainty, owed)
    assert (incident.system, incident.sources, incident.remedy.action) == ("fleet", ("home",), Action.NOTIFY)


@pytest.mark.parametrize(("days", "shown"), [(6, 1), (8, 0)])
def test_a_finding_is_shown_only_within_the_look_back(run, days, shown):
    incidents, _ = run(mine=one_finding(f"sweep_now() - INTERVAL {days} DAYS AS last_at"))
    assert len(incidents) == shown


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("CREATE TABLE a AS SELECT 1;\n\n-- Next\nCREATE TABLE findings AS SELECT nope FROM agents;", "line 13: "),
        ("SELECT 1;", "findings"),
        (one_finding("'soon' AS since"), "soon"),
        (one_finding("'grave' AS severity"), "grave"),
        (one_finding("'resend' AS action"), "only the recovery policy"),
    ],
)
def test_a_broken_rule_is_reported_and_the_next_still_runs(run, tmp_path, sql, cause):
    incidents, failed = run(broken=sql, sound=one_finding())
    assert [incident.rule for incident in incidents] == ["sound"]
    assert list(failed) == ["broken"]
    assert failed["broken"].startswith(str(tmp_path / "broken.sql"))
    assert cause in failed["broken"]
    assert "\n" not in failed["broken"]


def test_a_syntax_error_is_reported_with_its_line(run):
    _, failed = run(broken="CREATE TABLE a AS SELECT 1;\nCREATE TABLE findings AS\nSELEC 1;")
    assert "broken.sql, line 12: " in failed["broken"]


def test_a_mistyped_column_is_reported_though_the_rule_finds_nothing(run):
    _, failed = run(broken="CREATE TABLE findings AS SELECT 'k' AS key, 'Title' AS titel WHERE false;")
    assert "did you mean 'title'" in failed["broken"]


def test_one_rules_steps_never_meet_anothers(run):
    incidents, failed = run(first="CREATE TABLE agents AS SELECT 1;" + one_finding(), second=SHOWS_SETTINGS)
    assert (len(incidents), failed) == (3, {})


@pytest.mark.parametrize(("needs", "found"), [('["waits"]', 0), ('["waits", "agents"]', 2)])
def test_a_rule_is_not_run_while_the_tables_that_it_needs_are_empty(engine, tmp_path, needs, found):
    header = HEADER.format(name="picky").replace("[settings]", f"needs = {needs}\n[settings]")
    (tmp_path / "picky.sql").write_text(header + SHOWS_SETTINGS)
    engine.db.execute("DROP SCHEMA IF EXISTS found CASCADE")
    findings = run_rules(engine, RuleBook({"picky": load_rules(tmp_path).rules["picky"]}, {}), Config())
    assert (len(findings.found), findings.failed) == (found, {})
