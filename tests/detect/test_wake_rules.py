"""No setting of one wake rule hides a failure from both. Each agent has one setting, and one wake that failed."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

from sweeper.config import Config
from sweeper.config.schema import AgentConfig
from sweeper.core.times import naive
from sweeper.detect.rules import RuleBook, load_rules
from sweeper.detect.runner import run_rules
from sweeper.detect.settings import thresholds
from sweeper.model.build import link
from sweeper.model.engine import Engine

INSTANT, LOST = "instant_no_receipt_wake", "lost_wake"
NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)
# The rule, its setting, how many seconds the wake took to fail, and which rules report it.
CASES = [
    (INSTANT, {}, 3, [INSTANT]),
    (INSTANT, {"instant": "1s"}, 3, [LOST]),
    (INSTANT, {"instant": "1m"}, 30, [INSTANT, LOST]),
    (INSTANT, {"grace": "10m"}, 3, [INSTANT]),
    (INSTANT, {"grace": "7d"}, 3, [LOST]),
    (INSTANT, {"enabled": False}, 3, [LOST]),
    (LOST, {"instant": "1h"}, 30, [LOST]),
    (LOST, {"grace": "7d"}, 3, [INSTANT]),
    (LOST, {"enabled": False}, 3, [INSTANT]),
]


def test_one_rule_reports_what_the_other_is_set_to_leave():
    fired_at, names = naive(NOW) - timedelta(minutes=20), [f"agent{number}" for number in range(len(CASES))]
    agents = {name: AgentConfig(rules={case[0]: case[1]}) for name, case in zip(names, CASES, strict=True)}
    config, book = Config(agents=agents), load_rules()
    wake = {"source": "fleet", "schedule": "hourly", "fired_at": fired_at, "outcome": "failed", "failure": "no_receipt"}
    with closing(Engine(NOW, live=False)) as engine:
        engine.insert("facts.sources", [{"source": "fleet", "kind": "test", "path": "/fleet"}])
        for name, case in zip(names, CASES, strict=True):
            engine.insert("facts.wakes", [wake | {"agent": name, "failed_at": fired_at + timedelta(seconds=case[2])}])
        link(engine, [], "sweeper", thresholds(config, book))
        findings = run_rules(engine, RuleBook({rule: book.rules[rule] for rule in (INSTANT, LOST)}, {}), config)
    found = [tracked.incident for tracked in findings.found]
    assert [sorted(i.rule for i in found if i.agent == name) for name in names] == [case[3] for case in CASES]
