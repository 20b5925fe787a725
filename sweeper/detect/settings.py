"""A rule's thresholds: its defaults, then the config's, then each agent's own."""

from collections.abc import Mapping

from sweeper.config import Config
from sweeper.config.schema import Setting
from sweeper.detect.rules import Rule, RuleBook
from sweeper.documents import suggest
from sweeper.errors import ConfigError
from sweeper.model.engine import quoted
from sweeper.model.scripts import Script
from sweeper.times import parse_duration


def check_settings(config: Config, book: RuleBook) -> None:
    """Raises for a rule, a setting or a value that does not exist, before anything is swept."""
    tables = {"rules": config.rules} | {f"agents.{name}.rules": agent.rules for name, agent in config.agents.items()}
    for where, by_rule in tables.items():
        for rule_id, values in by_rule.items():
            if rule_id in book.broken:
                continue
            if rule_id not in book.rules:
                raise ConfigError(f"unknown rule {rule_id!r} in [{where}]; {suggest(rule_id, book.rules)}")
            defaults = _defaults(book.rules[rule_id])
            for name, value in values.items():
                if name not in defaults:
                    raise ConfigError(f"unknown key {name!r} in [{where}.{rule_id}]; {suggest(name, defaults)}")
                try:
                    _literal(value, defaults[name])
                except ValueError as error:
                    raise ConfigError(f"{name} in [{where}.{rule_id}]: {error}") from None


def add_settings(script: Script, rule: Rule, config: Config) -> None:
    """Gives a rule's SQL `defaults`, with one row, and `settings`, with a row for each agent."""
    common, each = [], []
    for name, default in _defaults(rule).items():
        value = _literal(config.rules.get(rule.header.id, {}).get(name, default), default)
        own = "".join(
            f"WHEN {quoted(agent)} IN (agent, agent_id) THEN {_literal(values[name], default)} "
            for agent, agent_config in config.agents.items()
            if name in (values := agent_config.rules.get(rule.header.id, {}))
        )
        common.append(f'{value} AS "{name}"')
        each.append(f'CASE {own} ELSE {value} END AS "{name}"' if own else common[-1])
    script.add_sql(f"CREATE TABLE defaults AS SELECT {', '.join(common)}")
    script.add_sql(f"CREATE TABLE settings AS SELECT agent_id, {', '.join(each)} FROM agents")


def _defaults(rule: Rule) -> Mapping[str, Setting]:
    return {"enabled": True} | {name: setting.default for name, setting in rule.header.settings.items()}


def _literal(value: Setting, default: Setting) -> str:
    if isinstance(default, str):
        return f"to_seconds({parse_duration(str(value)).total_seconds()})"
    if isinstance(default, bool) != isinstance(value, bool) or isinstance(value, str) or not 0 <= value < 1e15:
        raise ValueError(f"{value!r} is not {'true or false' if isinstance(default, bool) else 'a number from 0 up'}")
    return str(value)
