"""Finds the agent that is asking: by its name, its session or its directory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeper.core.documents import suggest
from sweeper.core.errors import UsageError
from sweeper.core.facts import AgentFacts
from sweeper.model.engine import Engine
from sweeper.model.facts import agent_facts
from sweeper.model.live.seats import is_agents_session

_OWN_CLIS = "SELECT agent_id, session_id FROM facts.own_clis WHERE sure AND (session_id = $1 OR pid = $2)"


@dataclass(frozen=True)
class Caller:
    """What is known of a live session that asks about its own work."""

    folder: Path
    name: str | None = None  # the agent that the operator says it is
    session_id: str | None = None
    pid: int | None = None  # of its CLI


def identify(engine: Engine, caller: Caller) -> tuple[AgentFacts, str]:
    """Returns the caller's agent, and its session's id if that is known.

    A session beside an agent's running one, or below its folder, may be a person's own, and is not that agent.
    """
    agents, seen = agent_facts(engine), engine.rows(_OWN_CLIS, caller.session_id, caller.pid)
    session_id = caller.session_id or next((row["session_id"] for row in seen if row["session_id"]), "")
    if caller.name:
        return agent_named(agents.values(), caller.name), session_id
    if own := [agents[agent_id] for agent_id in {row["agent_id"] for row in seen} & agents.keys()]:
        return _only([agent for agent in own if agent.fleet] or own, "may have this session"), session_id
    if agent := agent_working_in(engine, agents, [Path(os.path.realpath(caller.folder))], session_id or "unknown"):
        return agent, session_id
    raise UsageError(
        f"this session, in {caller.folder}, is no agent's own; `owed` and `waiting` take an agent's name, "
        "and an operator can start the server with --agent NAME"
    )


def agent_named(agents: Iterable[AgentFacts], name: str) -> AgentFacts:
    known = list(agents)
    found = [agent for agent in known if name in (agent.agent, agent.agent_id)]
    if not found:
        fix = suggest(name, {agent.agent for agent in known}) if known else "check the sources in the config"
        raise UsageError(f"no agent is named {name!r}; {fix}")
    return _only(found, f"are named {name!r}")


def agent_working_in(
    engine: Engine, agents: Mapping[str, AgentFacts], places: Sequence[Path], starting: str | None
) -> AgentFacts | None:
    sql = "SELECT agent_id, working_dir FROM agents UNION SELECT agent_id, working_dir FROM sessions"
    homes = [
        (Path(os.path.realpath(row["working_dir"])), row["agent_id"]) for row in engine.rows(sql) if row["working_dir"]
    ]
    for place in places:
        ids = {agent_id for home, agent_id in homes if home == place}
        if ids := {agent_id for agent_id in ids if not starting or is_agents_session(engine, agent_id, starting)}:
            found = [agents[agent_id] for agent_id in sorted(ids)]
            return _only([agent for agent in found if agent.fleet] or found, f"work in {place}")
    return None


def _only(found: Sequence[AgentFacts], what: str) -> AgentFacts:
    if len(found) > 1:
        raise UsageError(f"{len(found)} agents {what}; name one of: {', '.join(sorted(a.agent_id for a in found))}")
    return found[0]
