"""Writes what is seen of each agent's CLI into `facts.presence`."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import msgspec

from sweeper.config import Config
from sweeper.live.clis import cli_named
from sweeper.live.observer import Observer
from sweeper.live.presence import Presence
from sweeper.live.processes import ProcessTable, SystemProcesses
from sweeper.live.verdicts import is_ready, judge_turn
from sweeper.live.watched import Agent
from sweeper.model.engine import Engine, Row
from sweeper.recovery.facts import AgentFacts
from sweeper.recovery.routing import settings_for
from sweeper.times import as_utc, naive


def record_presence(
    engine: Engine, config: Config, processes: ProcessTable | None = None, environment: Mapping[str, str] = os.environ
) -> None:
    """Needs the model's steps `roster` and `owned_sessions`. In a copy, pids and panes prove nothing."""
    if not engine.live:
        return
    sources = engine.rows("SELECT source, kind, path FROM facts.sources")
    homes = {row["source"]: (cli, Path(row["path"])) for row in sources if (cli := cli_named(row["kind"]))}
    if not homes:
        return
    observer, rows = Observer(homes, processes or SystemProcesses(), environment, engine.now), []
    for agent in _agents(engine):
        try:
            seen = observer.observe(agent, settings_for(config, AgentFacts(agent.agent_id, agent.agent)))
        except (OSError, ValueError):  # such as a folder with a NUL in its name; the transcripts alone decide
            continue
        ready = is_ready(agent, seen, engine.now)
        rows += [_row(agent, presence, ready, engine.now) for presence in seen]
    engine.insert("facts.presence", rows)


def _agents(engine: Engine) -> list[Agent]:
    rows = engine.rows(Path(__file__).with_name("watched.sql").read_text(encoding="utf-8"))
    for row in rows:
        row["sessions"] = [
            {key: as_utc(value) if isinstance(value, datetime) else value for key, value in session.items()}
            for session in row["sessions"] or ()
        ]
    return msgspec.convert(rows, list[Agent])


def _row(agent: Agent, presence: Presence, ready: bool, now: datetime) -> Row:
    session = next((session for session in agent.sessions if session.session_id == presence.session_id), None)
    detail, path = (text.encode(errors="replace").decode() for text in (presence.detail, presence.path))
    evidence = {"source": path, "locator": presence.locator, "time": naive(now), "excerpt": detail}
    return {
        "agent_id": agent.agent_id,
        "session_id": presence.session_id,
        "state": presence.state,
        "since": presence.since and naive(presence.since),
        "started_at": presence.started_at and naive(presence.started_at),
        "open_turn": session and judge_turn(session, presence, now),
        "ready": ready,
        "detail": detail,
        "evidence": evidence | {"earliest": None, "latest": None},
    }
