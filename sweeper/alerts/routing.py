"""Decides which incidents a channel wants."""

from collections.abc import Sequence

from sweeper.config import Config
from sweeper.config.alerts import AlertConfig
from sweeper.core.documents import suggest
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Incident, Severity
from sweeper.core.lookup import matches
from sweeper.detect.rules import load_rules


def wants(alert: AlertConfig, incident: Incident) -> bool:
    """Tells whether a channel takes an incident. An incident with several agents goes wherever one of them would."""
    if incident.severity.rank < Severity(alert.min_severity).rank:
        return False
    if not _passes(incident.rule, alert.rules, alert.except_rules):
        return False
    agents = incident.agents
    return any(_passes(agent, alert.agents, alert.except_agents) for agent in agents) if agents else not alert.agents


def _passes(name: str, only: tuple[str, ...], never: tuple[str, ...]) -> bool:
    return (not only or matches(name, only)) and not matches(name, never)


def check_rule_patterns(config: Config, patterns: Sequence[str], where: str) -> None:
    """Refuses a pattern that matches no rule. A misspelt rule would route nothing, and in silence."""
    if not patterns:
        return
    book = load_rules(config.rules_path)
    known = [*book.rules, *book.broken]
    for pattern in patterns:
        if not any(matches(rule, [pattern]) for rule in known):
            raise UsageError(f"{where}: {pattern!r} matches no rule; {suggest(pattern, known)}")
