"""The pull route: what an agent still owes, for a person, the agent itself, or its start-up hook."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from sweeper.documents import suggest
from sweeper.errors import UsageError
from sweeper.incidents import Attempt, Certainty, Incident, Item, SendStatus, Severity
from sweeper.judge import Judge, Verdict
from sweeper.live.seats import is_agents_session
from sweeper.model.build import is_large
from sweeper.model.engine import Engine
from sweeper.recovery.courier import Trip, intents_for
from sweeper.recovery.facts import AgentFacts, WorkFacts, agent_facts, own_sql, read_facts, work_facts
from sweeper.recovery.letter import Enclosure, write_letter
from sweeper.recovery.plan import Order
from sweeper.recovery.policy import HOOK, Case, objections_to_any_word, objections_to_hook
from sweeper.recovery.review import is_resolved
from sweeper.store.actions import save_attempts, save_hook_session
from sweeper.times import naive

_ROOM = 8000  # characters. A CLI cuts longer hook output short, and what it cut would count as delivered.
_MARGIN = timedelta(hours=1)


@dataclass(frozen=True)
class Debt:
    """One piece of unfinished work. The field names are those of `owed --json`."""

    id: str  # for `sweeper done` and `sweeper resend`
    item_id: str
    incident_id: str | None
    kind: str
    sender: str | None  # who is waiting; for a wake, its schedule
    time: datetime
    text: str
    note: str
    withheld: str | None  # why a start-up hook would not hand it over


@dataclass(frozen=True)
class Account:
    agent: AgentFacts
    debts: list[Debt]
    orders: list[Order]  # what a start-up hook may hand over
    problems: list[str]  # each means that the list may be short
    hushed: bool = False  # a start-up hook says nothing at all


@dataclass(frozen=True)
class _Unfinished:
    id: str
    note: str
    doubtful: bool
    open_in: str | None = None  # the session, while its turn is open


def take_account(judge: Judge, name: str | None, folder: Path, *, starting: str | None = None) -> Account | None:
    """With no name the agent is the one that works in `folder`, and None means that there is none.

    `starting` is the id of the session that a hook asks for, or empty if it does not say. A hook may also get None
    for an agent that owes nothing.
    """
    here = Path(os.path.realpath(folder))
    # A session that starts below an agent's folder may be a person's own, and must not be handed its work.
    places = [here, *here.parents] if starting is None else [here]
    if starting is not None and is_large(judge.state) and not _may_owe_lately(judge, name, places, starting):
        return None
    with judge.model() as (engine, reports):
        agents = agent_facts(engine)
        agent = _named(agents.values(), name) if name else _working_in(engine, agents, places, starting)
        if not agent:
            return None
        if starting and not is_agents_session(engine, agent.agent_id, starting):
            return Account(agent, [], [], [], hushed=True)
        if starting is not None and not engine.rows(own_sql("may_owe.sql"), agent.agent_id):
            return Account(agent, [], [], [])  # as for most sessions, which so do not wait for the rules
        return _account(judge, judge.verdict(engine, reports), agent, starting or "")


def hand_over(judge: Judge, account: Account, session_id: str, emit: Callable[[str], None]) -> None:
    """Gives a starting session its work, and records that as a delivery. With nothing owed it says nothing."""
    if account.hushed:
        return
    fitting: list[Enclosure] = []
    for enclosure in judge.courier.enclose(account.orders, Trip()):
        if len(write_letter([*fitting, enclosure]).text) <= _ROOM:
            fitting.append(enclosure)
    parts = [write_letter(fitting).text] if fitting else []
    if rest := len(account.debts) - len(fitting):
        more = f"{rest} {'more ' * bool(fitting)}{'item' if rest == 1 else 'items'}"
        parts.append(f"sweeper knows of {more} that you may not have finished. `sweeper owed` lists what is open.")
    intents = intents_for([enclosure.order for enclosure in fitting], HOOK, judge.clock())
    if intents:
        save_hook_session(judge.state, intents[0].send_id, session_id)
        save_attempts(judge.state, intents)
    if parts:
        emit("\n\n".join(parts))
    save_attempts(judge.state, [replace(a, status=SendStatus.SENT, detail="the hook printed it") for a in intents])


def _may_owe_lately(judge: Judge, name: str | None, places: Sequence[Path], starting: str) -> bool:
    """A session waits for its hook, and a large fleet's whole history takes long. Old work is not handed over."""
    with judge.model(judge.clock() - judge.config.recovery.max_age - _MARGIN) as (engine, _):
        agents = agent_facts(engine)
        named = [agent for agent in agents.values() if name in (agent.agent, agent.agent_id)]
        found = named if name else filter(None, [_working_in(engine, agents, places, starting)])
        return any(engine.rows(own_sql("may_owe.sql"), agent.agent_id) for agent in found)


def _account(judge: Judge, verdict: Verdict, agent: AgentFacts, starting: str) -> Account:
    engine, to = verdict.engine, verdict.outlook.situation.recipient(agent.agent_id)
    sql = "SELECT session_id FROM presence WHERE agent_id = ? AND state IN ('working', 'waiting', 'alive')"
    # The process of a session that is starting is alive, and is not the one that had the turn.
    at_work = {row["session_id"] for row in engine.rows(sql, agent.agent_id)} - {starting, None}
    if not at_work:
        to = replace(to, attempts=[_as_of_restart(attempt) for attempt in to.attempts])
    debts, orders = [], []
    for work, item, incident, turn in _candidates(verdict, agent, engine.now - judge.config.lookback):
        if is_resolved(judge.state, item):
            continue
        case, incident_id = Case(to, work), incident.id if incident else None
        objection = next(objections_to_hook(case, judge.config.recovery), None)
        withheld = objection.reason if objection else _doubt(item, turn, at_work)
        about = (item.kind, item.sender, work.time, item.text, item.note)
        debts.append(Debt(work.marker_ref, work.id, incident_id, *about, withheld))
        if not withheld:
            orders.append(Order(incident_id or "", item, agent, work, case.tries_made + 1))
    problems = dict.fromkeys(problem for source in verdict.sources for problem in source.problems)
    return Account(agent, debts, orders, [*problems, *verdict.errors], bool(at_work) or any(objections_to_any_word(to)))


def _candidates(
    verdict: Verdict, agent: AgentFacts, since: datetime
) -> Iterator[tuple[WorkFacts, Item, Incident | None, _Unfinished | None]]:
    """What the rules list for the agent, and what its turns left unfinished, oldest first."""
    turns = read_facts(verdict.engine, _Unfinished, own_sql("unfinished.sql"), agent.agent_id, naive(since))
    unfinished = {turn.id: turn for turn in turns}
    listed = {
        item.id: (incident, item)
        for incident in verdict.outlook.plan.incidents
        for item in incident.items
        if item.agent_id == agent.agent_id and incident.severity is not Severity.INFO
        if item.kind == "message" or item.owed
    }
    ids = {*unfinished, *listed}
    works = work_facts(verdict.engine, ids) | dict(verdict.outlook.situation.works)
    for work in sorted((works[i] for i in ids if i in works), key=lambda work: (work.time, work.id)):
        if work.id not in listed:
            turn = unfinished[work.id]
            yield work, Item(work.id, work.body, sender=work.sender, time=work.time, note=turn.note), None, turn
            continue
        incident, item = listed[work.id]
        # A loop lists what it replayed, finished or not. A suspicion may be of work whose turn only promised it.
        if not work.is_over or incident.certainty is Certainty.SUSPECTED:
            yield work, item, incident, unfinished.get(work.id)


def _doubt(item: Item, turn: _Unfinished | None, at_work: Collection[str]) -> str | None:
    """A session is starting, so an open turn is over unless its process is seen alive."""
    if turn and turn.open_in in at_work:
        return "A live session is still at work on it."
    if at_work:  # so the one that is starting is a person's, or a tool that the agent has called
        return "A live session is at work, so no other is given this."
    if item.owed or (turn and not turn.doubtful):
        return None
    return "It may have been done since." if turn else "Nothing proves that it is lost."


def _as_of_restart(attempt: Attempt) -> Attempt:
    """What an earlier session was given, and did not finish, went with that session."""
    lost = attempt.status is SendStatus.CONFIRMED or (
        attempt.route == HOOK and attempt.status is not SendStatus.COMPLETED
    )
    return replace(attempt, status=SendStatus.DIED, detail="the session that had it ended too") if lost else attempt


def _named(agents: Iterable[AgentFacts], name: str) -> AgentFacts:
    known = list(agents)
    found = [agent for agent in known if name in (agent.agent, agent.agent_id)]
    if not found:
        fix = suggest(name, {agent.agent for agent in known}) if known else "check the sources in the config"
        raise UsageError(f"no agent is named {name!r}; {fix}")
    return _only(found, f"are named {name!r}")


def _working_in(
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
