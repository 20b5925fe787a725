"""Finds the agents that nothing may be sent to."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from sweeper.core.incidents import Incident
from sweeper.detect.rules import RuleBook, find_rule_files


def blocked_agents(
    agent_ids: Iterable[str],
    incidents: Iterable[Incident],
    book: RuleBook,
    failed: Mapping[str, str],
    own_rules: Path | None,
) -> dict[str, str]:
    """Returns the blocked agents, each with its reason. If a rule that would know did not run, that is all of them."""
    blocking = {name for name, rule in book.rules.items() if rule.header.blocks_sends}
    for name in failed:
        if name in blocking or (name in book.broken and _may_block(name, own_rules)):
            return dict.fromkeys(
                agent_ids, f"Nothing is sent until the rule {name} is mended: it decides when that is safe."
            )
    return {
        agent_id: f"A message could make this worse, so none is sent: {incident.title}."
        for incident in incidents
        if incident.rule in blocking
        for agent_id in incident.agent_ids
    }


def _may_block(name: str, own_rules: Path | None) -> bool:
    """Tells whether a rule may block sends.

    The header of a broken file cannot be asked, so its text is, and that of the built-in rule that it hides.
    """
    paths = [path for folder in (None, own_rules) if (path := find_rule_files(folder).get(name))]
    try:
        return any(b"blocks_sends" in path.read_bytes().replace(b"\0", b"") for path in paths)
    except OSError:
        return True
