"""Finds the agents whose routes are worth checking."""

from dataclasses import dataclass

from sweeper.config import Config
from sweeper.core.facts import AgentFacts
from sweeper.model.engine import Engine
from sweeper.model.facts import agent_facts
from sweeper.recovery.routing import RouteReport


@dataclass(frozen=True)
class Reach:
    agent: AgentFacts
    routes: list[RouteReport]  # from `Router.survey`; after them come the start-up hook and a person


def reachable_agents(engine: Engine, config: Config) -> list[AgentFacts]:
    """Lists the registered agents, without those that were silent for the whole look-back."""
    sql = """
        SELECT agent_id FROM agents
        WHERE registered AND agent NOT IN (FROM facts.own_names) AND coalesce(last_active_at >= sweep_now() - $1, true)
        ORDER BY agent, agent_id
    """
    facts = agent_facts(engine)
    return [facts[row["agent_id"]] for row in engine.rows(sql, config.lookback)]
