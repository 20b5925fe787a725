"""Reads from the model what the policy needs to know of an agent and of a piece of work."""

from collections.abc import Collection
from typing import TypeVar

from sweeper.core.facts import AgentFacts, Sighting, WorkFacts
from sweeper.model.engine import Engine, builtin_sql, read_facts

T = TypeVar("T")


def agent_facts(engine: Engine) -> dict[str, AgentFacts]:
    return {agent.agent_id: agent for agent in read_facts(engine, AgentFacts, builtin_sql("facts/agents.sql"))}


def work_facts(engine: Engine, ids: Collection[str]) -> dict[str, WorkFacts]:
    sql = builtin_sql("facts/work.sql")
    return {work.id: work for work in read_facts(engine, WorkFacts, sql, list(ids))} if ids else {}


def sightings(engine: Engine) -> dict[tuple[str, str], Sighting]:
    """Returns where each re-send was seen, by send and item."""
    return {
        (seen.send_id, seen.item_id): seen for seen in read_facts(engine, Sighting, builtin_sql("facts/sightings.sql"))
    }


def stored_markers(engine: Engine, markers: list[str]) -> set[str]:
    return {row["marker"] for row in engine.rows(builtin_sql("facts/stored.sql"), markers)}
