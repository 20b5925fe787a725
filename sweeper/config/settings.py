"""Looks up an agent's recovery settings."""

from sweeper.config import Config
from sweeper.config.agents import tables_of
from sweeper.config.recovery import AgentRecovery
from sweeper.core.facts import AgentFacts


def settings_for(config: Config, agent: AgentFacts) -> AgentRecovery:
    """Returns the agent's own settings, laid over the shared ones."""
    settings = AgentRecovery().over(config.recovery)
    for table in reversed(tables_of(config.agents, agent.agent_id, agent.agent)):
        settings = table.over(settings)
    return settings
