"""Describes the rules in force: what each means, its settings, and whether it runs at all."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace

from sweeper.authoring.cases import DEFAULT_NOW
from sweeper.authoring.rule_tests import find_test_files
from sweeper.config import Config
from sweeper.config.schema import Setting
from sweeper.core.incidents import Severity
from sweeper.core.resources import builtin_folder
from sweeper.detect.rules import Rule, RuleBook, find_rule_files
from sweeper.detect.runner import run_rules
from sweeper.detect.settings import thresholds
from sweeper.model.build import link
from sweeper.model.engine import Engine


@dataclass(frozen=True)
class SettingInForce:
    name: str
    value: Setting
    default: Setting
    about: str
    agents: Mapping[str, Setting]  # those that have their own


@dataclass(frozen=True)
class RuleInForce:
    id: str
    origin: str  # built-in, own, or replaced for a built-in rule that the operator's file replaces
    file: str
    tests: str | None
    problem: str | None  # why it does not run
    enabled: bool = True
    severity: Severity | None = None
    meaning: str = ""
    look_alikes: tuple[str, ...] = ()
    advice: str = ""
    resolution: str = ""
    absorbs: tuple[str, ...] = ()
    blocks_sends: bool = False
    settings: tuple[SettingInForce, ...] = ()


def describe_rules(book: RuleBook, config: Config) -> list[RuleInForce]:
    """Describes each rule.

    Each rule's SQL is run over an empty model, which finds every fault that does not depend on the rows.
    """
    with closing(Engine(DEFAULT_NOW, live=True)) as engine:
        link(engine, (), config.recovery.sender, thresholds(config, book))
        problems = run_rules(engine, book, config).failed
    own = config.rules_path
    tests = {rule: str(path) for rule, path in find_test_files(own).items()}
    described = []
    for name, path in sorted(find_rule_files(own).items()):
        builtin = builtin_folder("rules") / f"{name}.sql"
        origin = "built-in" if path == builtin else "replaced" if builtin.exists() else "own"
        bare = RuleInForce(name, origin, str(path), tests.get(name), problems.get(name))
        described.append(_with_header(bare, book.rules[name], config) if name in book.rules else bare)
    return described


def _with_header(bare: RuleInForce, rule: Rule, config: Config) -> RuleInForce:
    header = rule.header

    def in_force(name: str, default: Setting, about: str) -> SettingInForce:
        by_agent = {agent: own.rules.get(header.id, {}) for agent, own in config.agents.items()}
        agents = {agent: values[name] for agent, values in by_agent.items() if name in values}
        return SettingInForce(name, config.rules.get(header.id, {}).get(name, default), default, about, agents)

    enabled = in_force("enabled", True, "Whether the rule reports anything")
    return replace(
        bare,
        enabled=bool(enabled.value),
        severity=header.severity,
        meaning=" ".join(header.meaning.split()),
        look_alikes=header.look_alikes,
        advice=header.advice.strip(),
        resolution=header.resolution,
        absorbs=header.absorbs,
        blocks_sends=header.blocks_sends,
        settings=(enabled, *(in_force(name, spec.default, spec.about) for name, spec in header.settings.items())),
    )
