"""What each tool does. server.py describes them to the client."""

import io
import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
import psutil

from sweeper.core.documents import anchor
from sweeper.core.errors import UsageError
from sweeper.core.facts import AgentFacts
from sweeper.core.incidents import Status
from sweeper.core.lookup import matches
from sweeper.core.resources import read_sql
from sweeper.core.times import naive, system_clock
from sweeper.forensics import trace as tracing
from sweeper.forensics.agents import find_agents
from sweeper.forensics.model import open_model
from sweeper.forensics.named import named_queries
from sweeper.forensics.period import Period
from sweeper.forensics.query import Query, run_query
from sweeper.forensics.status import fleet_status
from sweeper.live.clis import cli_of, is_server, launcher
from sweeper.live.processes import Process, SystemProcesses
from sweeper.mcp import answers
from sweeper.mcp.bounds import MOST_ROWS
from sweeper.mcp.calls import Call
from sweeper.model.engine import Engine
from sweeper.model.expectations import check_agents
from sweeper.model.facts import agent_facts
from sweeper.reporting.as_json import to_json
from sweeper.reporting.rows import RowFormat, write_rows
from sweeper.store.listing import list_incidents
from sweeper.store.shared_record import RecordError
from sweeper.store.sharing import share
from sweeper.store.state import read_state
from sweeper.store.sweeps import last_sweep
from sweeper.sweep.by_hand import close
from sweeper.sweep.caller import Caller, agent_named, identify
from sweeper.sweep.expect import add_one_off, drop_one_off, list_one_offs, parse_deadline
from sweeper.sweep.owed import find_own
from sweeper.sweep.pipeline import Pipeline, open_pipeline

A = TypeVar("A", bound=answers.Answer)
_PATIENCE = 25.0  # seconds to wait for a sweep
_MOST_STORIES = 10
_MOST_EXPECTED = 20  # that one agent has set and are still to come, since each may alert a person
_QUERY_LIMITS = "SET memory_limit = '1GB'; SET max_temp_directory_size = '1GB'"


def owed(call: Call, agent: str | None) -> answers.Owed:
    with _pipeline(call) as pipeline:
        found = find_own(pipeline, _caller(call, agent))
    return _shaped(answers.Owed, agent=found.agent.agent, items=found.open_items, problems=found.problems)


def waiting(call: Call, agent: str | None) -> answers.Waiting:
    with _pipeline(call) as pipeline, pipeline.model() as (engine, reports):
        asker, _ = identify(engine, _caller(call, agent))
        sql, since = read_sql(Path(__file__).with_name("waiting.sql")), naive(engine.now - call.config.lookback)
        requests = engine.rows(sql, asker.agent_id, asker.agent, since)
    problems = [problem for report in reports for problem in report.problems]
    return _shaped(answers.Waiting, agent=asker.agent, requests=requests, problems=problems)


def trace(call: Call, text: str, agent: str | None) -> answers.Trace:
    with open_model(call.scope) as model:
        agents = find_agents(model, agent) if agent else None
        found = tracing.trace(model, tracing.Search(text, agents=agents, most=_MOST_STORIES, raw_lines=False))
    told = len(found.stories)
    cut = [f"Only {told} of {found.matched} matches are given, unfinished first."] if told < found.matched else []
    return _shaped(answers.Trace, matched=found.matched, stories=found.stories, problems=found.gaps, cut=cut)


def status(call: Call) -> answers.Status:
    with open_model(call.scope) as model:
        found = fleet_status(model)
    return _shaped(
        answers.Status,
        now=model.now,
        swept_at=model.hosts[0].swept_at,
        agents=sorted(found.agents, key=lambda agent: (not agent.incidents, not agent.recent)),
        waits=found.waits,
        problems=found.gaps,
    )


def incidents(call: Call, agent: str | None, closed_too: bool) -> answers.Incidents:
    with read_state(call.config.state_path) as state:
        swept_at, _ = last_sweep(state) or (None, True)
        listed = [e.incident for e in list_incidents(state, None if closed_too else Status.OPEN, system_clock())]
    wanted = [i for i in listed if not agent or any(matches(name, [agent]) for name in i.agents)]
    problems = [] if swept_at else ["No sweep has finished yet, and only a sweep opens incidents."]
    return _shaped(answers.Incidents, swept_at=swept_at, incidents=wanted, problems=problems)


def query(call: Call, sql: str) -> answers.Rows:
    named = named_queries().get(sql.strip())
    with open_model(call.scope) as model, io.StringIO() as written:
        gaps = model.gaps()
        model.engine.db.execute(_QUERY_LIMITS)
        rows = run_query(model, Query(named.sql if named else sql, defaults=Period().bounds, raw_lines=False)).rows()
        # One more than is shown, so that the answer can say that it was cut.
        write_rows(rows.columns, rows.types, islice(rows.values, MOST_ROWS + 1), RowFormat.JSON, written)
        return answers.Rows(rows=json.loads(written.getvalue()), problems=gaps)


def expect(
    call: Call,
    by: str | None,
    agent: str | None,
    message_to: str | None,
    file: str | None,
    commit: str | None,
    note: str,
    drop: str | None,
) -> answers.Expectations:
    adding = any((by, agent, message_to, file, commit, note))
    if adding and (drop or not by):
        raise UsageError("give `by` to add an expectation, `drop` alone to withdraw one, or nothing to list them")
    with _pipeline(call) as pipeline, pipeline.model() as (engine, _):
        (asker, _), state, now = identify(engine, _caller(call)), pipeline.state, pipeline.clock()
        if drop:
            return _shaped(answers.Expectations, expectations=[drop_one_off(state, drop, now, set_by=asker.agent_id)])
        if not by:
            own = (asker.agent, asker.agent_id)
            listed = [o for o in list_one_offs(state) if o.set_by == asker.agent_id or o.agent in own]
            return _shaped(answers.Expectations, expectations=listed[::-1])
        if sum(o.due_at > now for o in list_one_offs(state, set_by=asker.agent_id)) >= _MOST_EXPECTED:
            raise UsageError(f"{asker.agent} has set {_MOST_EXPECTED} expectations that are still to come; drop one")
        owing = agent_named(agent_facts(engine).values(), agent) if agent else asker
        folders = _folders(engine, [asker, owing])
        agent = agent or asker.agent
        message_to = message_to or (None if file or commit or owing == asker else asker.agent)
        check_agents(engine, agent, message_to)
        added = add_one_off(
            state,
            agent=agent,
            due_at=parse_deadline(by, now),
            set_by=asker.agent_id,
            now=now,
            message_to=message_to,
            file=file and _within(file, folders),
            commit=commit and _within(commit, folders),
            note=note,
            masker=pipeline.masker,
        )
    return _shaped(answers.Expectations, expectations=[added])


def done(call: Call, wanted: str) -> answers.Done:
    with _pipeline(call) as pipeline:
        answer = answers.Done(closed=[decision.detail for decision in close(pipeline, wanted, _caller(call))])
        try:
            share(pipeline.state)
        except RecordError as error:
            answer.problems.append(f"It is closed, but so far only this state knows. {error}")
    return answer


TOOLS: dict[str, Callable[..., answers.Answer]] = {
    "owed": owed,
    "waiting": waiting,
    "trace": trace,
    "status": status,
    "incidents": incidents,
    "query": query,
    "expect": expect,
    "done": done,
}


def _pipeline(call: Call) -> AbstractContextManager[Pipeline]:
    return open_pipeline(call.config, patience=_PATIENCE)


def _caller(call: Call, name: str | None = None) -> Caller:
    """Identifies the caller by the nearest CLI above this process.

    Codex's server is none: it runs any folder's threads.
    """
    processes = SystemProcesses()
    above = (processes.find(parent.pid) for parent in psutil.Process().parents())
    cli = next((process for process in above if isinstance(process, Process) and cli_of(process)), None)
    pid = launcher(cli, processes).pid if cli and not is_server(cli) else None
    return Caller(Path.cwd(), name or call.agent, call.session_id, pid)


def _folders(engine: Engine, agents: Sequence[AgentFacts]) -> list[str]:
    sql = "SELECT working_dir FROM agents WHERE list_contains(?, agent_id) AND working_dir IS NOT NULL"
    return [os.path.realpath(row["working_dir"]) for row in engine.rows(sql, [agent.agent_id for agent in agents])]


def _within(given: str, folders: Sequence[str]) -> str:
    """Keeps an agent from having sweeps look at any file on the machine."""
    path = Path(os.path.realpath(anchor(given.replace("\0", ""), Path.cwd())))
    if not any(path.is_relative_to(folder) for folder in folders):
        raise UsageError(f"{given}: is in neither agent's working directory; a person can use `sweeper expect`")
    return str(path)


def _shaped(shape: type[A], **fields: object) -> A:
    """Makes an answer of what `--json` would print, less the fields that its shape lacks."""
    return msgspec.json.decode(to_json(fields), type=shape)
