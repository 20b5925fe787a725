"""Makes, on a person's word, the signed calls that a remedy needs: stops or enables an agent, or releases its task."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sweeper.core.errors import UsageError
from sweeper.core.facts import AgentFacts
from sweeper.core.incidents import Action, Decision, DecisionKind, SendStatus, Severity, Status
from sweeper.recovery.containment import with_containment
from sweeper.recovery.plan import Situation
from sweeper.recovery.routes.base import ContainingRoute, Receipt
from sweeper.recovery.routing import readiness
from sweeper.store import records
from sweeper.sweep.pipeline import Pipeline


@dataclass(frozen=True)
class Outcome:
    """What a call did, or would do. The field names are those of --json."""

    agent: str
    call: str  # what is done, as in "disable and stop birch"
    incident_id: str  # of the incident that it answers, if there is one
    done: bool
    problem: str | None  # why it was not done, or would not be


def contain(pipeline: Pipeline, wanted: str, *, undo: bool, act: bool) -> Outcome:
    """Stops an agent, or enables it again.

    Without `act` it is a preview. An agent with no open incident is not stopped: the page may be an old one.
    """
    with pipeline.model() as (engine, reports):
        plan = pipeline.detect(engine, reports).plan
    situation = plan.situation
    agent = _find(situation, wanted)
    route = _route(pipeline, agent)
    own = [i for i in plan.incidents if agent.agent_id in i.agent_ids and i.severity is not Severity.INFO]
    stops = [d for d in situation.decisions if d.kind is DecisionKind.CONTAINMENT and d.agent_id == agent.agent_id]
    loop = min(own, key=lambda i: (i.remedy.action is not Action.CONTAIN, -i.severity.rank), default=None)
    if undo:
        kind, call, make, detail = DecisionKind.UNDO, f"enable {agent.agent}", route.restore, f"enabled {agent.agent}"
        incident_id = stops[-1].incident_id if stops else ""
    elif loop:
        kind, call, make = DecisionKind.CONTAINMENT, f"disable and stop {agent.agent}", route.contain
        detail, incident_id = f"disabled and stopped {agent.agent}. To undo that, {route.undo()}", loop.id
    else:
        raise UsageError(f"{agent.agent} has no open incident, so it is left running; see `sweeper status`")
    intent = _intent(pipeline, kind, detail, incident_id, agent, route)
    outcome = _make(pipeline, route, intent, call, make, act=act)
    if outcome.done:  # so that the stored incident does not ask for it again
        after = replace(situation, decisions=[*situation.decisions, replace(intent, status=SendStatus.SENT)])
        stored = (t for t in records.load_incidents(pipeline.state, Status.OPEN) if t.incident.id == incident_id)
        records.save_incidents(
            pipeline.state,
            [replace(t, incident=with_containment(t.incident, after, pipeline.book.displays)) for t in stored],
        )
    return outcome


def release(pipeline: Pipeline, wanted: str, task: str, *, act: bool) -> Outcome:
    """Releases a task. The fleet releases a task whoever holds it, so this first checks that the agent still does."""
    sql = "SELECT claim_id FROM claims WHERE kind = 'task' AND released_at IS NULL AND agent_id = ? AND ref = ?"
    with pipeline.model() as (engine, reports):
        plan = pipeline.detect(engine, reports).plan
        agent = _find(plan.situation, wanted)
        claims = [row["claim_id"] for row in engine.rows(sql, agent.agent_id, task)]
    route = _route(pipeline, agent)
    if not claims:
        raise UsageError(f"{agent.agent} holds no task {task!r}; it may have been finished or released since")
    incident_id = next((i.id for i in plan.incidents if any(item.id in claims for item in i.items)), "")
    what = f"task {task} of {agent.agent}"
    intent = _intent(
        pipeline,
        kind=DecisionKind.RELEASE,
        detail=f"released {what}",
        incident_id=incident_id,
        agent=agent,
        route=route,
    )
    return _make(pipeline, route, intent, f"release {what}", partial(route.release_task, task), act=act)


def _find(situation: Situation, wanted: str) -> AgentFacts:
    found = [agent for agent in situation.agents.values() if wanted in (agent.agent, agent.agent_id)]
    found = [agent for agent in found if agent.fleet] or found
    if not found:
        raise UsageError(f"there is no agent {wanted!r}; `sweeper status` lists them")
    if len(found) > 1:
        raise UsageError(f"{wanted!r} names several agents; give one of {', '.join(a.agent_id for a in found)}")
    return found[0]


def _route(pipeline: Pipeline, agent: AgentFacts) -> ContainingRoute:
    route = pipeline.resender.router.fleet_route(agent)
    if not isinstance(route, ContainingRoute):
        raise UsageError(f"{agent.agent} is in no fleet that takes such a call from sweeper; do it in its own session")
    return route


def _intent(
    pipeline: Pipeline, kind: DecisionKind, detail: str, incident_id: str, agent: AgentFacts, route: ContainingRoute
) -> Decision:
    key = f"{kind} by hand {uuid.uuid4().hex}"
    return Decision(
        key,
        kind,
        created_at=pipeline.clock(),
        detail=detail,
        incident_id=incident_id,
        item_id="",
        agent=agent.agent,
        agent_id=agent.agent_id,
        route=route.name,
    )


def _make(
    pipeline: Pipeline, route: ContainingRoute, intent: Decision, call: str, make: Callable[[], Receipt], *, act: bool
) -> Outcome:
    if not act:
        found = readiness(route)
        problem = None if found.condition == "ready" else pipeline.masker.text(found.detail)
        return Outcome(intent.agent, call, intent.incident_id, done=False, problem=problem)
    result = pipeline.resender.control(route, intent, make)
    if result.withheld:
        problem = result.withheld.reason
    elif result.decisions[-1].status is SendStatus.SENT:
        problem = None
    else:
        problem = result.decisions[-1].detail.removeprefix(intent.detail).strip()[1:-1]
    return Outcome(intent.agent, call, intent.incident_id, done=problem is None, problem=problem)
