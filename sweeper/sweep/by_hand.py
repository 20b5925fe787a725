"""A person's word on a piece of work: send it again, or close it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sweeper.core.errors import UsageError
from sweeper.core.facts import WorkFacts, WorkState
from sweeper.core.incidents import Attempt, Decision, DecisionKind, Incident, Item
from sweeper.model.engine import Engine
from sweeper.model.facts import work_facts
from sweeper.recovery.courier import Trip
from sweeper.recovery.letter import write_letter
from sweeper.recovery.plan import Order, Situation
from sweeper.recovery.policy import objections, objections_to_person
from sweeper.recovery.review import show_as_sent
from sweeper.recovery.routing import RouteReport
from sweeper.store import records
from sweeper.store.actions import save_decisions
from sweeper.sweep.pipeline import Judge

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


def resend(judge: Judge, wanted: str, *, act: bool) -> list[Resend]:
    """Without `act` it is a preview, and stores nothing."""
    situation, choices = _choose(judge, wanted)
    by_agent: dict[str, list[_Choice]] = {}
    for choice in choices:
        by_agent.setdefault(choice.work.agent_id, []).append(choice)
    return [_resend(judge, situation, own, act=act) for own in by_agent.values()]


def close(judge: Judge, wanted: str) -> list[Decision]:
    """Nothing is re-sent for a closed item, and the next sweep counts it as taken up."""
    situation, choices = _choose(judge, wanted)
    decisions = [
        Decision(
            f"done {choice.work.id}",
            DecisionKind.DONE,
            judge.clock(),
            f"closed item {choice.work.marker_ref}, from {choice.item.sender}",
            choice.incident.id if choice.incident else "",
            choice.work.id,
            situation.agents[choice.work.agent_id].agent,
            choice.work.agent_id,
        )
        for choice in choices
    ]
    save_decisions(judge.state, decisions)
    return decisions


def _resend(judge: Judge, situation: Situation, choices: Sequence[_Choice], *, act: bool) -> Resend:
    to, courier, trip = situation.recipient(choices[0].work.agent_id), judge.courier, Trip()
    orders, refused, overridden = [], [], []
    for choice in choices:
        case = situation.case_of(choice.work)
        refused += [remedy.reason for remedy in objections_to_person(case)]
        overridden += [remedy.reason for remedy in objections(case, judge.config.recovery)]
        overridden += [] if choice.item.owed else ["No rule has proven that it is lost and may be sent again."]
        orders.append(
            Order(
                choice.incident.id if choice.incident else "", choice.item, to.agent, choice.work, case.tries_made + 1
            )
        )
    enclosures = courier.enclose(orders, trip)
    refused += trip.errors
    if any(choice.work.held == "claimed" and not choice.incident for choice in choices):
        refused.append("The fleet is sending it now.")
    result = Resend(
        agent=to.agent.agent,
        items=[choice.work.marker_ref for choice in choices],
        text=judge.masker.text(write_letter(enclosures).text) if enclosures else "",
        routes=courier.router.survey(to.agent),
        overridden=[reason for reason in dict.fromkeys(overridden) if reason not in refused],
        refused=list(dict.fromkeys(refused)),
    )
    if not act or refused:
        return result
    trip = courier.resend(orders, list({c.incident.id: c.incident for c in choices if c.incident}.values()))
    if trip.held:
        return replace(result, refused=[trip.held.reason])
    show_as_sent(judge.state, trip.attempts)
    carried = {attempt.item_id for attempt in trip.attempts}
    left = [order.work.marker_ref for order in orders if order.work.id not in carried]
    return replace(
        result,
        sent=trip.attempts,
        refused=[f"Item {ref} did not fit in this message. After that turn: sweeper resend {ref}" for ref in left],
    )


def _choose(judge: Judge, wanted: str) -> tuple[Situation, list[_Choice]]:
    with judge.model() as (engine, reports):
        outlook = judge.verdict(engine, reports).outlook
        past = sorted(
            (t.incident for t in records.load_incidents(judge.state)), key=lambda incident: incident.opened_at
        )
        current = {incident.id: incident for incident in outlook.plan.incidents}
        incidents = [*(incident for incident in past if incident.id not in current), *current.values()]
        incident, ids = _find(engine, incidents, outlook.situation, wanted)
        works = work_facts(engine, ids) | dict(outlook.situation.works)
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
    return outlook.situation, choices


def _find(
    engine: Engine, incidents: Sequence[Incident], situation: Situation, wanted: str
) -> tuple[Incident | None, list[str]]:
    """An incident's id, an item's id or a marker, or the start of one."""
    start = wanted.strip("[] ").lower()
    start = start.removeprefix("sweeper-").partition("-")[0] if start.startswith("sweeper-") else start
    if len(start) < _SHORTEST_ID:
        raise UsageError(f"{wanted!r} is too short for an id; give at least {_SHORTEST_ID} characters")
    sql = "SELECT work_id AS id FROM work WHERE work_id = $1 OR starts_with(marker_ref(work_id), $2)"
    ids = {row["id"] for row in engine.rows(sql, wanted, start)}
    ids |= {work.id for work in situation.works.values() if work.marker_ref.startswith(start)}
    found = [incident for incident in incidents if incident.id.startswith(start)]
    if len(found) + len(ids) > 1:
        raise UsageError(f"{wanted!r} begins {len(found) + len(ids)} ids; give more of it")
    if not found and not ids:
        raise UsageError(f"no incident or item has the id {wanted!r}; `sweeper incidents` and `sweeper owed` list them")
    return (found[0], [item.id for item in found[0].items]) if found else (None, list(ids))
