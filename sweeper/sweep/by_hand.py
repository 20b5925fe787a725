"""Re-sends or closes a piece of work, on a person's word."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sweeper.core.errors import UsageError
from sweeper.core.facts import WorkFacts, WorkState
from sweeper.core.incidents import Attempt, Decision, DecisionKind, Incident, Item
from sweeper.core.lookup import id_begins
from sweeper.model.engine import Engine
from sweeper.model.facts import work_facts
from sweeper.recovery.message import write_message
from sweeper.recovery.plan import PlannedSend, Situation
from sweeper.recovery.policy import objections, objections_to_person
from sweeper.recovery.review import show_as_sent
from sweeper.recovery.routing import RouteReport
from sweeper.recovery.sender import SendResult
from sweeper.store import records
from sweeper.store.actions import save_decisions
from sweeper.sweep.caller import Caller, identify
from sweeper.sweep.pipeline import Pipeline

_SHORTEST_ID = 4


@dataclass(frozen=True)
class Resend:
    """What one agent would be sent, and what came of it. The field names are those of `resend --json`."""

    agent: str
    items: list[str]
    text: str  # with secrets masked
    routes: list[RouteReport]
    overridden: list[str]  # why a sweep would not send it
    refused: list[str]  # why it is not sent even so
    sent: list[Attempt] = field(default_factory=list)


@dataclass(frozen=True)
class _Choice:
    incident: Incident | None
    item: Item
    work: WorkFacts


def resend(pipeline: Pipeline, wanted: str, *, act: bool) -> list[Resend]:
    """Re-sends an incident's work, or one item. Without `act` it is a preview, and stores nothing."""
    situation, choices = _choose(pipeline, wanted)
    by_agent: dict[str, list[_Choice]] = {}
    for choice in choices:
        by_agent.setdefault(choice.work.agent_id, []).append(choice)
    return [_resend(pipeline, situation, own, act=act) for own in by_agent.values()]


def close(pipeline: Pipeline, wanted: str, caller: Caller | None = None) -> list[Decision]:
    """Closes work. Nothing is re-sent for a closed item, and the next sweep counts it as taken up.

    A `caller` closes only its own agent's work.
    """
    situation, choices = _choose(pipeline, wanted, caller)
    decisions = [
        Decision(
            key=f"done {choice.work.id}",
            kind=DecisionKind.DONE,
            created_at=pipeline.clock(),
            detail=f"closed item {choice.work.marker_ref}, from {choice.item.sender}",
            incident_id=choice.incident.id if choice.incident else "",
            item_id=choice.work.id,
            agent=situation.agents[choice.work.agent_id].agent,
            agent_id=choice.work.agent_id,
        )
        for choice in choices
    ]
    save_decisions(pipeline.state, decisions)
    return decisions


def _resend(pipeline: Pipeline, situation: Situation, choices: Sequence[_Choice], *, act: bool) -> Resend:
    to, resender, result = situation.recipient(choices[0].work.agent_id), pipeline.resender, SendResult()
    sends, refused, overridden = [], [], []
    for choice in choices:
        candidate = situation.candidate_of(choice.work)
        refused += [remedy.reason for remedy in objections_to_person(candidate)]
        overridden += [remedy.reason for remedy in objections(candidate, pipeline.config.recovery)]
        overridden += [] if choice.item.owed else ["No rule has proven that it is lost and may be sent again."]
        sends.append(
            PlannedSend(
                choice.incident.id if choice.incident else "",
                choice.item,
                to.agent,
                choice.work,
                candidate.tries_made + 1,
            )
        )
    enclosures = resender.enclose(sends, result)
    refused += result.errors
    if any(choice.work.held == "claimed" and not choice.incident for choice in choices):
        refused.append("The fleet is sending it now.")
    preview = Resend(
        agent=to.agent.agent,
        items=[choice.work.marker_ref for choice in choices],
        text=pipeline.masker.text(write_message(enclosures).text) if enclosures else "",
        routes=resender.router.survey(to.agent),
        overridden=[reason for reason in dict.fromkeys(overridden) if reason not in refused],
        refused=list(dict.fromkeys(refused)),
    )
    if not act or refused:
        return preview
    result = resender.resend(sends, list({c.incident.id: c.incident for c in choices if c.incident}.values()))
    if result.withheld:
        return replace(preview, refused=[result.withheld.reason])
    show_as_sent(pipeline.state, result.attempts)
    carried = {attempt.item_id for attempt in result.attempts}
    left = [send.work.marker_ref for send in sends if send.work.id not in carried]
    return replace(
        preview,
        sent=result.attempts,
        refused=[f"Item {ref} did not fit in this message. After that turn: sweeper resend {ref}" for ref in left],
    )


def _choose(pipeline: Pipeline, wanted: str, caller: Caller | None = None) -> tuple[Situation, list[_Choice]]:
    with pipeline.model() as (engine, reports):
        plan = pipeline.detect(engine, reports).plan
        past = sorted(
            (t.incident for t in records.load_incidents(pipeline.state)), key=lambda incident: incident.opened_at
        )
        current = {incident.id: incident for incident in plan.incidents}
        incidents = [*(incident for incident in past if incident.id not in current), *current.values()]
        incident, ids = _find(engine, incidents, plan.situation, wanted)
        works = work_facts(engine, ids) | dict(plan.situation.works)
        if caller:
            agent, _ = identify(engine, caller)
            ids = [i for i in ids if i in works and works[i].agent_id == agent.agent_id]
            if not ids:
                raise UsageError(f"{wanted} is not the work of {agent.agent}, and an agent closes only its own")
            if not (ids := [i for i in ids if works[i].kind != "expectation"]):
                raise UsageError(f"{wanted} is an expectation; make what it expects, or ask whoever set it to drop it")
    listed = {item.id: (i, item) for i in ([incident] if incident else incidents) for item in i.items}
    choices = []
    for work in sorted((works[i] for i in ids if i in works), key=lambda work: work.time):
        kind = "wake" if work.kind == "wake" else "message"
        unlisted = Item(work.id, work.body, kind, sender=work.sender, note="someone asked for it to be sent again")
        home, item = listed.get(work.id, (None, unlisted))
        choices.append(_Choice(home, item, work))
    if incident:  # of the fires of one schedule, only the newest is worth a run
        newest = {choice.item.sender: choice for choice in choices if choice.item.kind == "wake"}
        choices = [c for c in choices if c.item.kind != "wake" or c is newest[c.item.sender]]
        choices = [c for c in choices if c.work.state is not WorkState.DONE and c.work.stage != "repeated"]
    if not choices:
        raise UsageError(f"{wanted} has no unfinished message or wake; `sweeper owed AGENT` lists what is open")
    return plan.situation, choices


def _find(
    engine: Engine, incidents: Sequence[Incident], situation: Situation, wanted: str
) -> tuple[Incident | None, list[str]]:
    """Finds work by an incident's id, an item's id or a marker, or the start of one."""
    start = wanted.strip("[] ").lower()
    start = start.removeprefix("sweeper-").partition("-")[0] if start.startswith("sweeper-") else start
    if len(start) < _SHORTEST_ID:
        raise UsageError(f"{wanted!r} is too short for an id; give at least {_SHORTEST_ID} characters")
    sql = "SELECT work_id AS id FROM work WHERE work_id = $1 OR starts_with(marker_ref(work_id), $2)"
    ids = {row["id"] for row in engine.rows(sql, wanted, start)}
    ids |= {work.id for work in situation.works.values() if work.marker_ref.startswith(start)}
    found = [incident for incident in incidents if id_begins(incident.id, start)]
    if len(found) + len(ids) > 1:
        raise UsageError(f"{wanted!r} begins {len(found) + len(ids)} ids; give more of it")
    if not found and not ids:
        raise UsageError(f"no incident or item has the id {wanted!r}; `sweeper incidents` and `sweeper owed` list them")
    return (found[0], [item.id for item in found[0].items]) if found else (None, list(ids))
