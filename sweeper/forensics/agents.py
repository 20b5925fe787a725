"""Finds the agents that a person means."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from sweeper.core.documents import suggest
from sweeper.core.errors import UsageError
from sweeper.forensics.model import Model


@dataclass(frozen=True)
class Named:
    host: str
    agent_id: str
    agent: str
    title: str | None

    @property
    def key(self) -> str:
        return f"{self.host}/{self.agent_id}"


def find_agents(model: Model, given: str) -> list[Named]:
    """Finds agents by name or id; else by title, or by a name without its team; else by a pattern with * and ?."""
    agents = model.load(Named, "SELECT host, agent_id, agent, title FROM agents ORDER BY agent, host, agent_id")
    wanted = given.casefold()

    def names(agent: Named) -> list[str]:
        return [name.casefold() for name in (agent.agent, agent.agent.rpartition("/")[2], agent.title) if name]

    found = (
        [agent for agent in agents if given in (agent.agent, agent.agent_id, agent.key, f"{agent.host}/{agent.agent}")]
        or [agent for agent in agents if wanted in names(agent)]
        or [agent for agent in agents if any(fnmatchcase(name, wanted) for name in names(agent))]
    )
    if not found:
        known = list(dict.fromkeys(name for agent in agents for name in (agent.agent, agent.title) if name))
        fix = suggest(given, known) if 0 < len(known) <= 40 else "`sweeper status --all` lists them"
        raise UsageError(f"there is no agent {given!r}; {fix}")
    return found
