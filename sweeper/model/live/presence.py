"""Writes what is seen of each agent's CLI into `facts.presence`, and what still runs a turn into `facts.survivors`."""

import os
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from sweeper.config import Config
from sweeper.config.settings import settings_for
from sweeper.core.clis import cli_named
from sweeper.core.facts import AgentFacts
from sweeper.core.times import naive
from sweeper.live.observer import Observer
from sweeper.live.presence import Presence
from sweeper.live.processes import ProcessTable, SystemProcesses
from sweeper.live.survivors import Survivor, Unended
from sweeper.live.turn_state import is_ready, open_turn_of
from sweeper.live.watched import Agent
from sweeper.model.engine import Engine, Row, builtin_sql, read_facts


def record_presence(
    engine: Engine,
    config: Config,
    processes: ProcessTable | None = None,
    environment: Mapping[str, str] = os.environ,
    ran_here: Collection[str] = (),
) -> None:
    """Needs the model's steps `roster` and `owned_sessions`. In a copy, pids and panes prove nothing."""
    if not engine.live:
        return
    sources = engine.rows("SELECT source, kind, path FROM facts.sources")
    homes = {row["source"]: (cli, Path(row["path"])) for row in sources if (cli := cli_named(row["kind"]))}
    if not homes:
        return
    observer, rows = Observer(homes, processes or SystemProcesses(), environment, engine.now, ran_here), []
    for agent in read_facts(engine, Agent, builtin_sql("live/watched.sql")):
        try:
            seen = observer.observe(agent, settings_for(config, AgentFacts(agent.agent_id, agent.agent)))
        except (OSError, ValueError):  # such as a folder with a NUL in its name; the transcripts alone decide
            continue
        ready = is_ready(seen, engine.now)
        rows += [_row(agent, presence, ready, engine.now) for presence in seen]
    engine.insert("facts.presence", rows)
    engine.insert("facts.survivors", list(_survivors(engine, observer)))


def _survivors(engine: Engine, observer: Observer) -> Iterator[Row]:
    for turn in read_facts(engine, Unended, builtin_sql("live/unended.sql")):
        if found := observer.survivor(turn):
            evidence = _citation(found, engine.now)
            yield {
                "session_id": turn.session_id,
                "turn_id": turn.turn_id,
                "at_work": found.at_work,
                "evidence": evidence,
            }


def _citation(seen: Presence | Survivor, now: datetime) -> Row:
    detail, path = (text.encode(errors="replace").decode() for text in (seen.detail, seen.path))
    cited = {"source": path, "locator": seen.locator, "time": naive(now), "excerpt": detail}
    return cited | {"earliest": None, "latest": None}


def _row(agent: Agent, presence: Presence, ready: bool, now: datetime) -> Row:
    session = next((session for session in agent.sessions if session.session_id == presence.session_id), None)
    evidence = _citation(presence, now)
    return {
        "agent_id": agent.agent_id,
        "session_id": presence.session_id,
        "state": presence.state,
        "since": presence.since and naive(presence.since),
        "started_at": presence.started_at and naive(presence.started_at),
        "open_turn": session and open_turn_of(session, presence, now),
        "ready": ready,
        "detail": evidence["excerpt"],
        "evidence": evidence,
    }
