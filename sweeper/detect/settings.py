"""Resolves a rule's thresholds: its defaults, then the config's, then each agent's own."""

from collections.abc import Mapping
from itertools import zip_longest

from msgspec import structs

from sweeper.config import Config
from sweeper.config.agents import TABLE_NAMES_SQL, tables_of
from sweeper.config.schema import RuleSettings, Setting
from sweeper.core.documents import suggest
from sweeper.core.errors import ConfigError
from sweeper.core.incidents import Incident
from sweeper.core.times import parse_duration
from sweeper.detect.rules import Rule, RuleBook, builtin_rules
from sweeper.model.engine import quoted
from sweeper.model.scripts import Script

# The settings that say when work counts as lost, under the names that the model's SQL gives them.
THRESHOLDS = {
    "silence": ("stalled_assignment", "silence"),
    "working_silence": ("stalled_assignment", "working_silence"),
    "instant_reply": ("stalled_assignment", "instant_reply"),
    "context_window": ("stalled_assignment", "context_window"),
    "message_grace": ("undelivered_message", "grace"),
    "queue_silence": ("undelivered_message", "silence"),
    "wake_grace": ("lost_wake", "grace"),
    "instant": ("instant_no_receipt_wake", "instant"),
    "instant_grace": ("instant_no_receipt_wake", "grace"),
    "instant_enabled": ("instant_no_receipt_wake", "enabled"),
    "answer_within": ("unanswered_request", "answer_within"),
    "take_over_after": ("orphaned_claim", "take_over_after"),
}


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
    values = {name: _values(config, rule.header.id, name, default) for name, default in _defaults(rule).items()}
    common = ", ".join(f'{value} AS "{name}"' for name, (value, _) in values.items())
    each = ", ".join(f'{value} AS "{name}"' for name, (_, value) in values.items())
    script.add_sql(f"CREATE TABLE defaults AS SELECT {common}")
    script.add_sql(f"CREATE TABLE settings AS SELECT agent_id, {each} FROM agents")


def thresholds(config: Config, book: RuleBook) -> str:
    """Writes the query for each agent's settings of `work`. A rule that lacks one leaves it as built in."""
    columns = {
        "followed_up": f"to_seconds({config.recovery.max_age_if_followed_up.total_seconds()})",
        "confirm_within": f"to_seconds({config.recovery.confirm_within.total_seconds()})",
    }
    for column, (rule_id, name) in THRESHOLDS.items():
        own = _defaults(book.rules[rule_id]).get(name) if rule_id in book.rules else None
        default = own if isinstance(own, str) else _defaults(builtin_rules()[rule_id])[name]
        columns[column] = _values(config, rule_id, name, default)[1]
    # A wake that failed at once is lost as soon as either wake rule would have it so.
    columns["instant_rule_grace"] = columns["instant_grace"]
    columns["instant_grace"] = f"least({columns['instant_grace']}, {columns['wake_grace']})"
    return f"SELECT agent_id, {', '.join(f'{value} AS {column}' for column, value in columns.items())} FROM main.agents"


def with_waits_waived(config: Config, book: RuleBook) -> Config:
    """Sets to 0s, for every agent, each setting that a rule waives when an agent asks what it is owed."""
    zeros = {
        rule_id: dict.fromkeys(header.waived_when_asked, "0s")
        for rule_id, header in book.headers.items()
        if header.waived_when_asked
    }

    def waive(rules: RuleSettings) -> RuleSettings:
        return {**rules, **{rule_id: {**rules.get(rule_id, {}), **values} for rule_id, values in zeros.items()}}

    agents = {name: structs.replace(own, rules=waive(own.rules)) for name, own in config.agents.items()}
    return structs.replace(config, rules=waive(config.rules), agents=agents)


def is_enabled(config: Config, incident: Incident) -> bool:
    """Tells whether its rule is still switched on for any of its agents."""
    common = config.rules.get(incident.rule, {}).get("enabled", True)
    own = {
        name: values["enabled"]
        for name, table in config.agents.items()
        if "enabled" in (values := table.rules.get(incident.rule, {}))
    }
    names = (incident.agent or "").split(", ", len(incident.agent_ids) - 1)
    agents = zip_longest(incident.agent_ids, names, fillvalue="")
    return any([*tables_of(own, agent_id, name), common][0] for agent_id, name in agents)


def _values(config: Config, rule_id: str, name: str, default: Setting) -> tuple[str, str]:
    """Writes a setting as SQL: its common value, and its value for a row of `agents`."""
    common = _literal(config.rules.get(rule_id, {}).get(name, default), default)
    own = "".join(
        f"WHEN {column} = {quoted(agent)} THEN {_literal(values[name], default)} "
        for column in TABLE_NAMES_SQL
        for agent, agent_config in config.agents.items()
        if name in (values := agent_config.rules.get(rule_id, {}))
    )
    return common, f"CASE {own} ELSE {common} END" if own else common


def _defaults(rule: Rule) -> Mapping[str, Setting]:
    return {"enabled": True} | {name: setting.default for name, setting in rule.header.settings.items()}


def _literal(value: Setting, default: Setting) -> str:
    if isinstance(default, str):
        return f"to_seconds({parse_duration(str(value)).total_seconds()})"
    if isinstance(default, bool) != isinstance(value, bool) or isinstance(value, str) or not 0 <= value < 1e15:
        raise ValueError(f"{value!r} is not {'true or false' if isinstance(default, bool) else 'a number from 0 up'}")
    return str(value)
