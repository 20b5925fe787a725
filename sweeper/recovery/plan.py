"""Puts each owed item before the policy, and gives every incident its remedy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sweeper.config import RecoveryConfig
from sweeper.incidents import Action, Attempt, Incident, Item, Remedy
from sweeper.model.engine import Engine
from sweeper.recovery.facts import AgentFacts, WorkFacts, agent_facts, work_facts
from sweeper.recovery.policy import Case, decide

_PREFERENCE = (Action.RESEND, Action.NOTIFY, Action.WAIT)


@dataclass(frozen=True)
class Order:
    """One item that may be sent now."""

    incident_id: str
    item: Item
    agent: AgentFacts
    work: WorkFacts
    number: int

    @property
    def marker(self) -> str:
        return f"sweeper-{self.work.marker_ref}-{self.number}"


@dataclass(frozen=True)
class Plan:
    incidents: list[Incident]
    orders: list[Order]


def plan(
    engine: Engine,
    incidents: Sequence[Incident],
    attempts: Sequence[Attempt],
    limits: RecoveryConfig,
    *,
    looping: Collection[str],
    blind: Collection[str],
) -> Plan:
    agents = agent_facts(engine)
    works = work_facts(engine, {item.id for incident in incidents for item in incident.items if item.owed})
    planned: list[Incident] = []
    orders: dict[str, Order] = {}
    for incident in incidents:
        remedies: list[Remedy] = []
        for item in incident.items:
            agent, work = agents.get(item.agent_id or ""), works.get(item.id)
            if not (item.owed and agent and work):
                continue
            own = [attempt for attempt in attempts if attempt.agent_id == agent.agent_id]
            case = Case(engine.now, agent, work, own, agent.agent_id in looping, any(s in blind for s in agent.sources))
            remedies.append(decide(case, limits))
            if remedies[-1].action is Action.RESEND:
                orders.setdefault(item.id, Order(incident.id, item, agent, work, case.tries_made + 1))
        remedy = min(remedies, key=lambda remedy: _PREFERENCE.index(remedy.action), default=incident.remedy)
        planned.append(replace(incident, remedy=remedy))
    return Plan(planned, sorted(orders.values(), key=lambda order: order.work.time))
