"""Lists what an agent still owes, for a person, the agent itself, or its start-up hook."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sweeper.core.facts import AgentFacts, WorkState
from sweeper.core.incidents import Attempt, Item, SendStatus, Severity
from sweeper.core.send_statuses import UNCONFIRMED
from sweeper.core.times import naive
from sweeper.detect.settings import with_waits_waived
from sweeper.model.facts import agent_facts, work_facts
from sweeper.model.live.seats import is_agents_session
from sweeper.recovery.message import write_message
from sweeper.recovery.plan import PlannedSend
from sweeper.recovery.policy import HOOK, objections_to_hook
from sweeper.recovery.review import show_as_sent
from sweeper.recovery.sender import SendResult, intents_for
from sweeper.store.actions import save_attempts, save_hook_session
from sweeper.store.records import has_incident
from sweeper.sweep.caller import Caller, agent_named, agent_working_in, identify
from sweeper.sweep.pipeline import Evaluation, Pipeline

_ROOM = 8000  # characters. A CLI cuts longer hook output short, and what it cut would count as delivered.
_ANY_LOSS = "SELECT 1 FROM work WHERE agent_id = ? AND awaited AND proven LIMIT 1"
_AWAITED = """
    SELECT work_id FROM work
    WHERE agent_id = $1 AND awaited AND (given_at >= $2 OR list_contains($3::VARCHAR[], work_id))
    ORDER BY given_at, behind IS NOT NULL, work_id
"""


@dataclass(frozen=True)
class OpenItem:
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
    state: WorkState
    doubt: str | None


@dataclass(frozen=True)
class OwedWork:
    agent: AgentFacts
    open_items: list[OpenItem]
    sends: list[PlannedSend]  # what a start-up hook may hand over
    problems: list[str]  # each means that the list may be short


def find_owed(pipeline: Pipeline, name: str | None, folder: Path, *, starting: str | None = None) -> OwedWork | None:
    """Finds what an agent owes.

    With no name the agent is the one that works in `folder`, and None means that there is none.

    `starting` is the id of the session that a hook asks for, or empty if it does not say.
    """
    here = Path(os.path.realpath(folder))
    # A session that starts below an agent's folder may be a person's own, and must not be handed its work.
    places = [here, *here.parents] if starting is None else [here]
    pipeline = replace(pipeline, config=with_waits_waived(pipeline.config, pipeline.book))
    with pipeline.model() as (engine, reports):
        agents = agent_facts(engine)
        agent = agent_named(agents.values(), name) if name else agent_working_in(engine, agents, places, starting)
        if not agent:
            return None
        if starting and not is_agents_session(engine, agent.agent_id, starting):
            return OwedWork(agent, [], [], [])
        if starting is not None and not engine.rows(_ANY_LOSS, agent.agent_id):
            return OwedWork(agent, [], [], [])  # as for most sessions, which so do not wait for the rules
        return _owed_work(pipeline, pipeline.detect(engine, reports), agent, starting or "")


def find_own(pipeline: Pipeline, caller: Caller) -> OwedWork:
    """Finds what the agent of a live session owes."""
    pipeline = replace(pipeline, config=with_waits_waived(pipeline.config, pipeline.book))
    with pipeline.model() as (engine, reports):
        agent, session_id = identify(engine, caller)
        return _owed_work(pipeline, pipeline.detect(engine, reports), agent, session_id)


def hand_over(pipeline: Pipeline, owed_work: OwedWork, session_id: str, emit: Callable[[str], None]) -> None:
    """Gives a starting session the work that a sweep would re-send, in order, and records that as a send.

    Of other work it says nothing: an agent that hears of it takes it up.
    """
    enclosures = pipeline.resender.enclose(owed_work.sends, SendResult())
    while enclosures and len(write_message(enclosures).text) > _ROOM:
        enclosures.pop()
    if not enclosures:
        return
    intents = intents_for([enclosure.planned_send for enclosure in enclosures], HOOK, pipeline.clock())
    save_hook_session(pipeline.state, intents[0].send_id, session_id)
    save_attempts(pipeline.state, intents)
    emit(write_message(enclosures).text)
    save_attempts(pipeline.state, [replace(a, status=SendStatus.SENT, detail="the hook printed it") for a in intents])
    show_as_sent(pipeline.state, intents)


def _owed_work(pipeline: Pipeline, evaluation: Evaluation, agent: AgentFacts, starting: str) -> OwedWork:
    engine, situation = evaluation.engine, evaluation.plan.situation
    sql = "SELECT session_id FROM presence WHERE agent_id = ? AND state IN ('working', 'waiting', 'alive')"
    # The process of a session that is starting is alive, and is not the one that had the turn.
    at_work = {row["session_id"] for row in engine.rows(sql, agent.agent_id)} - {starting, None}
    if not at_work:
        situation = replace(situation, attempts=[_as_of_restart(attempt) for attempt in situation.attempts])
    listed = {
        item.id: (incident.id, item)
        for incident in evaluation.plan.incidents
        for item in incident.items
        if item.agent_id == agent.agent_id and incident.severity is not Severity.INFO
    }
    awaited = engine.rows(_AWAITED, agent.agent_id, naive(engine.now - pipeline.config.lookback), list(listed))
    works = work_facts(engine, [row["work_id"] for row in awaited]) | dict(situation.works)
    open_items, sends = [], dict[str, PlannedSend]()
    for work in (works[row["work_id"]] for row in awaited):
        kind = work.kind if work.kind in ("wake", "expectation") else "message"
        incident_id, item = listed.get(work.id, ("", Item(work.id, work.body, kind, note=work.note)))
        candidate = situation.candidate_of(work)
        reasons = [objection.reason for objection in objections_to_hook(candidate, pipeline.config.recovery)]
        if at_work:  # so the one that is starting is a person's, or a tool that the agent has called
            reasons.append("A live session is at work, so no other is given this.")
        if not item.owed:
            reasons.append("Nothing proves that it is lost." if work.is_missing else "It is not lost.")
        if work.behind and work.behind not in sends:
            reasons.append("It was queued behind lost work, and does not go ahead of that.")
        # An incident that only this evaluation has found is in no ledger yet.
        known_id = incident_id if has_incident(pipeline.state, incident_id) else None
        note = work.note if work.doubt else item.note  # the reason gives the doubt
        open_items.append(
            OpenItem(
                id=work.marker_ref,
                item_id=work.id,
                incident_id=known_id,
                kind=kind,
                sender=work.sender,
                time=work.time,
                text=item.text,
                note=note,
                withheld=next(iter(reasons), None),
                state=work.state,
                doubt=work.doubt,
            )
        )
        if not reasons:
            sends[work.id] = PlannedSend(incident_id, item, agent, work, candidate.tries_made + 1)
    problems = dict.fromkeys(problem for source in evaluation.sources for problem in source.problems)
    return OwedWork(agent, open_items, list(sends.values()), [*problems, *evaluation.errors])


def _as_of_restart(attempt: Attempt) -> Attempt:
    """Counts an unconfirmed hand-over as dead.

    What the hook gave to an earlier session, which then had no turn, went with that session.
    """
    lost = attempt.route == HOOK and attempt.status in UNCONFIRMED
    return replace(attempt, status=SendStatus.DIED, detail="the session that had it ended too") if lost else attempt
