"""Puts each piece of lost work before the policy, and gives every incident its remedy."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sweeper.config import RecoveryConfig
from sweeper.core.facts import AgentFacts, WorkFacts
from sweeper.core.incidents import Action, Attempt, Decision, DecisionKind, Incident, Item, Remedy, Severity
from sweeper.recovery.policy import HOOK, Case, Recipient, decide

_PREFERENCE = (Action.RESEND, Action.NOTIFY, Action.ASK, Action.WAIT)
_CONTROLS = (DecisionKind.CONTAINMENT, DecisionKind.UNDO)  # no message reaches the agent


@dataclass(frozen=True)
class PlannedSend:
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
    decisions: Sequence[Decision] = ()  # the notices, questions, nudges and containments
    blocked: Mapping[str, str] = field(default_factory=dict)  # by agent: why nothing may go to it
    blind: Collection[str] = ()  # the sources that cannot be read
    paused: bool = False

    def recipient(self, agent_id: str) -> Recipient:
        agent = self.agents[agent_id]
        return Recipient(
            self.now,
            agent,
            attempts=[attempt for attempt in self.attempts if attempt.agent_id == agent_id],
            notices=[d for d in self.decisions if d.kind not in _CONTROLS and d.agent_id == agent_id],
            blocked=self.blocked.get(agent_id),
            # One that only transcripts show may be the unreadable fleet's, with its earlier sends under another id.
            blind=any(source in agent.sources or agent.fleet is None for source in self.blind),
            paused=self.paused,
            last_send_at=max((a.created_at for a in self.attempts if a.route != HOOK), default=None),
        )

    def case(self, item_id: str) -> Case | None:
        work = self.works.get(item_id)
        return self.case_of(work) if work and work.agent_id in self.agents else None

    def case_of(self, work: WorkFacts) -> Case:
        sender_id = work.sender_id if work.sender_id in self.agents and work.sender_id != work.agent_id else None
        return Case(self.recipient(work.agent_id), work, self.recipient(sender_id) if sender_id else None)


@dataclass(frozen=True)
class PlannedItem:
    incident_id: str
    item: Item
    case: Case
    remedy: Remedy

    @property
    def planned_send(self) -> PlannedSend:
        return PlannedSend(self.incident_id, self.item, self.case.to.agent, self.case.work, self.case.tries_made + 1)


@dataclass(frozen=True)
class Remedies:
    incidents: list[Incident]
    planned_items: list[PlannedItem]  # one for each item that is owed or in doubt, oldest work first

    @property
    def planned_sends(self) -> list[PlannedSend]:
        return [
            r.planned_send for r in self.planned_items if r.remedy.action is Action.RESEND and not r.case.needs_nudge
        ]


def remedies(
    incidents: Sequence[Incident], situation: Situation, limits: RecoveryConfig, followed: Collection[str]
) -> Remedies:
    """`followed` are the rules whose items are lost work. Under any other, only what is owed is considered."""
    planned_items: dict[str, PlannedItem] = {}
    considered: list[list[str]] = []
    for incident in incidents:
        may_ask = incident.rule in followed and incident.severity is not Severity.INFO
        considered.append([])
        for item in incident.items:
            case = situation.case(item.id)
            if case and (item.owed or (may_ask and case.work.is_missing and case.work.failed and case.work.doubt)):
                planned_items.setdefault(item.id, PlannedItem(incident.id, item, case, decide(case, limits)))
                considered[-1].append(item.id)
    planned_items = _in_order(planned_items.values())
    planned = []
    for incident, ids in zip(incidents, considered, strict=True):
        remedies = (planned_items[item_id].remedy for item_id in ids)
        remedy = min(remedies, key=lambda remedy: _PREFERENCE.index(remedy.action), default=incident.remedy)
        due = _next_try([planned_items[item_id] for item_id in ids]) if ids else _fleets_next_try(incident, situation)
        planned.append(replace(incident, remedy=remedy, next_try_at=due))
    return Remedies(planned, list(planned_items.values()))


def _next_try(planned_items: Sequence[PlannedItem]) -> datetime | None:
    """When the first limit that holds this work up lifts. None if some of it may go before that."""
    if any(r.remedy.action is Action.ASK for r in planned_items):
        return None
    if any(r.remedy.action is not Action.NOTIFY and not r.case.to.limited_until for r in planned_items):
        return None
    agents = (agent for r in planned_items for agent in (r.case.to, r.case.sender) if agent)
    return min((agent.limited_until for agent in agents if agent.limited_until), default=None)


def _fleets_next_try(incident: Incident, situation: Situation) -> datetime | None:
    works = [situation.works.get(item.id) for item in incident.items]
    due = [work.until for work in works if work and work.stage == "retrying" and work.until]
    return min(due) if due and situation.now < min(due) else None


def _in_order(planned_items: Iterable[PlannedItem]) -> dict[str, PlannedItem]:
    """By item, oldest work first. Nothing overtakes the work that it was queued behind, or work that is about to go."""
    ordered: dict[str, PlannedItem] = {}
    due: dict[str, Remedy] = {}  # by agent: what its oldest proven loss is waiting for
    for planned in sorted(planned_items, key=lambda planned: (planned.case.work.time, bool(planned.case.work.behind))):
        work, remedy = planned.case.work, planned.remedy
        ahead = ordered.get(work.behind or "")
        follows = work.behind and (work.held or not ahead or ahead.case.work.sender == work.sender)
        if remedy.action is Action.RESEND and follows and not (ahead and ahead.remedy.action is Action.RESEND):
            action = Action.NOTIFY if ahead and ahead.remedy.action is Action.NOTIFY else Action.WAIT
            remedy = Remedy(action, "It was queued behind lost work, and does not go ahead of that.")
        elif remedy.action is Action.RESEND:
            remedy = due.get(work.agent_id, remedy)
        elif remedy.action is Action.WAIT and not work.doubt and not planned.case.questions:
            due.setdefault(work.agent_id, remedy)
        ordered[planned.item.id] = replace(planned, remedy=remedy)
    return ordered
