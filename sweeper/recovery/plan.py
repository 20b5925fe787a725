"""Puts each owed item before the policy, and gives every incident its remedy."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sweeper.config import RecoveryConfig
from sweeper.incidents import Action, Attempt, Decision, DecisionKind, Incident, Item, Remedy
from sweeper.recovery.facts import AgentFacts, WorkFacts
from sweeper.recovery.policy import HOOK, Case, Recipient, decide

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
class Situation:
    """All that recovery knows after one look at the fleet and the ledger."""

    now: datetime
    agents: Mapping[str, AgentFacts]
    works: Mapping[str, WorkFacts] = field(default_factory=dict)
    attempts: Sequence[Attempt] = ()
    decisions: Sequence[Decision] = ()  # the notices and containments
    blocked: Mapping[str, str] = field(default_factory=dict)  # by agent: why nothing may go to it
    blind: Collection[str] = ()  # the sources that cannot be read
    paused: bool = False

    def recipient(self, agent_id: str) -> Recipient:
        agent = self.agents[agent_id]
        return Recipient(
            self.now,
            agent,
            attempts=[attempt for attempt in self.attempts if attempt.agent_id == agent_id],
            notices=[d.created_at for d in self.decisions if d.kind is DecisionKind.NOTICE and d.agent_id == agent_id],
            blocked=self.blocked.get(agent_id),
            # One that only transcripts show may be the unreadable fleet's, with its earlier sends under another id.
            blind=any(source in agent.sources or agent.fleet is None for source in self.blind),
            paused=self.paused,
            last_send_at=max((a.created_at for a in self.attempts if a.route != HOOK), default=None),
        )

    def case(self, item_id: str) -> Case | None:
        work = self.works.get(item_id)
        return Case(self.recipient(work.agent_id), work) if work and work.agent_id in self.agents else None


@dataclass(frozen=True)
class Ruling:
    incident_id: str
    item: Item
    case: Case
    remedy: Remedy

    @property
    def order(self) -> Order:
        return Order(self.incident_id, self.item, self.case.to.agent, self.case.work, self.case.tries_made + 1)


@dataclass(frozen=True)
class Plan:
    incidents: list[Incident]
    rulings: list[Ruling]  # one for each owed item, oldest work first

    @property
    def orders(self) -> list[Order]:
        return [ruling.order for ruling in self.rulings if ruling.remedy.action is Action.RESEND]


def plan(incidents: Sequence[Incident], situation: Situation, limits: RecoveryConfig) -> Plan:
    planned: list[Incident] = []
    rulings: dict[str, Ruling] = {}
    for incident in incidents:
        remedies: list[Remedy] = []
        for item in incident.items:
            if item.owed and (case := situation.case(item.id)):
                remedies.append(decide(case, limits))
                rulings.setdefault(item.id, Ruling(incident.id, item, case, remedies[-1]))
        remedy = min(remedies, key=lambda remedy: _PREFERENCE.index(remedy.action), default=incident.remedy)
        planned.append(replace(incident, remedy=remedy))
    return Plan(planned, sorted(rulings.values(), key=lambda ruling: ruling.case.work.time))
