"""Says which `[agents.NAME]` tables are an agent's, and which of them wins.

One that is named by the agent's id beats one by its name, which beats one by its directory's name. Their order in the
file plays no part. The same list is given for Python and for SQL.
"""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

# For a row with `agent_id` and `agent`, the winner first.
TABLE_NAMES_SQL = (
    "agent_id",
    "agent",
    "CASE WHEN agent_id LIKE 'dir:%#%' AND ends_with(agent, '-' || right(agent_id, 6)) THEN left(agent, -7) END",
)


def tables_of(tables: Mapping[str, T], agent_id: str, agent: str) -> list[T]:
    """Lists an agent's tables, the winner first."""
    return [tables[name] for name in (agent_id, agent, directory_name(agent_id, agent)) if name in tables]


def directory_name(agent_id: str, agent: str) -> str:
    """Returns the name that an agent has in common with those that share its directory."""
    return agent.removesuffix(f"-{agent_id[-6:]}") if agent_id.startswith("dir:") and "#" in agent_id else agent
