"""Puts each piece of lost work before the policy, and gives every incident its remedy."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sweeper.config import RecoveryConfig
from sweeper.core.facts import AgentFacts, WorkFacts
from sweeper.core.incidents import Action, Attempt, Decision, DecisionKind, Incident, Item, Remedy, Severity
from sweeper.core.times import true_order
from sweeper.recovery.policy import HOOK, Candidate, Recipient, decide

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
    """All that recovery knows from one evaluation of the fleet and the ledger."""

    now: datetime
    agents: Mapping[str, AgentFacts]
    works: Mapping[str, WorkFacts] = field(default_factory=dict)
    attempts: Sequence[Attempt] = ()
    decisions: Sequence[Decision] = ()  # the notices, questions, nudges and containments
    blocked: Mapping[str, str] = field(default_factory=dict)  # by agent: why nothing may go to it
    blind: Collection[str] = ()  # the sources that cannot be read
    paused: bool = False

    def recipient(self, agent_id: str) -> Recipient:
        agent, sent_at = self.agents[agent_id], (a.created_at for a in self.attempts if a.route != HOOK)
        return Recipient(
            self.now,
            agent,
            attempts=[attempt for attempt in self.attempts if attempt.agent_id == agent_id],
            notices=[d for d in self.decisions if d.kind not in _CONTROLS and d.agent_id == agent_id],
            blocked=self.blocked.get(agent_id),
            # One that only transcripts show may be the unreadable fleet's, with its earlier sends under another id.
            blind=any(source in agent.sources or agent.fleet is None for source in self.blind),
            paused=self.paused,
            last_send_at=max(sent_at, key=lambda at: true_order(at, self.now), default=None),
        )

    def candidate(self, item_id: str) -> Candidate | None:
        work = self.works.get(item_id)
        return self.candidate_of(work) if work and work.agent_id in self.agents else None

    def candidate_of(self, work: WorkFacts) -> Candidate:
        sender_id = work.sender_id if work.sender_id in self.agents and work.sender_id != work.agent_id else None
        return Candidate(self.recipient(work.agent_id), work, self.recipient(sender_id) if sender_id else None)


@dataclass(frozen=True)
class PlannedItem:
    incident_id: str
    item: Item
    candidate: Candidate
    remedy: Remedy

    @property
    def planned_send(self) -> PlannedSend:
        return PlannedSend(
            self.incident_id, self.item, self.candidate.to.agent, self.candidate.work, self.candidate.tries_made + 1
        )


@dataclass(frozen=True)
class Notice:
    """News for one agent. It asks for no work."""

    key: str
    agent_id: str
    text: str
    summary: str  # for the ledger
    incident_id: str = ""
    item_id: str = ""
    kind: DecisionKind = DecisionKind.NOTICE

    @property
    def marker(self) -> str:
        return notice_marker(self.key)


def notice_marker(key: str) -> str:
    """Makes a notice's marker. The model's `marker_ref(key)` gives the same digits."""
    return f"sweeper-{hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()[:12]}-1"


@dataclass(frozen=True)
class Plan:
    """What recovery would do now, and the facts that it went by."""

    situation: Situation
    incidents: list[Incident]  # each with its remedy
    items: list[PlannedItem]  # one for each item that is owed or in doubt, oldest work first
    notices: list[Notice] = field(default_factory=list)

    @property
    def sends(self) -> list[PlannedSend]:
        return [
            entry.planned_send
            for entry in self.items
            if entry.remedy.action is Action.RESEND and not entry.candidate.needs_nudge
        ]

    def sends_to(self, agent_id: str) -> list[PlannedSend]:
        return [send for send in self.sends if send.agent.agent_id == agent_id]


def make_plan(
    incidents: Sequence[Incident], situation: Situation, limits: RecoveryConfig, followed: Collection[str]
) -> Plan:
    """Decides each item's remedy.

    `followed` are the rules whose items are lost work. Under any other, only what is owed is considered.
    """
    planned_items: dict[str, PlannedItem] = {}
    considered: list[list[str]] = []
    for incident in incidents:
        may_ask = incident.rule in followed and incident.severity is not Severity.INFO
        considered.append([])
        for item in incident.items:
            candidate = situation.candidate(item.id)
            if candidate and (
                item.owed or (may_ask and candidate.work.is_missing and candidate.work.failed and candidate.work.doubt)
            ):
                planned_items.setdefault(item.id, PlannedItem(incident.id, item, candidate, decide(candidate, limits)))
                considered[-1].append(item.id)
    planned_items = _in_order(planned_items.values())
    with_remedies = []
    for incident, ids in zip(incidents, considered, strict=True):
        remedies = (planned_items[item_id].remedy for item_id in ids)
        remedy = min(remedies, key=lambda remedy: _PREFERENCE.index(remedy.action), default=incident.remedy)
        due = _next_try([planned_items[item_id] for item_id in ids]) if ids else _fleets_next_try(incident, situation)
        with_remedies.append(replace(incident, remedy=remedy, next_try_at=due))
    return Plan(situation, with_remedies, list(planned_items.values()))


def _next_try(planned_items: Sequence[PlannedItem]) -> datetime | None:
    """Returns when the first limit that holds this work up lifts. None if some of it may go before that."""
    if any(entry.remedy.action is Action.ASK for entry in planned_items):
        return None
    if any(
        entry.remedy.action is not Action.NOTIFY and not entry.candidate.to.limited_until for entry in planned_items
    ):
        return None
    agents = (agent for entry in planned_items for agent in (entry.candidate.to, entry.candidate.sender) if agent)
    return min((agent.limited_until for agent in agents if agent.limited_until), default=None)


def _fleets_next_try(incident: Incident, situation: Situation) -> datetime | None:
    works = [situation.works.get(item.id) for item in incident.items]
    due = [work.until for work in works if work and work.stage == "retrying" and work.until]
    return min(due) if due and situation.now < min(due) else None


def _in_order(planned_items: Iterable[PlannedItem]) -> dict[str, PlannedItem]:
    """Orders the items, oldest work first.

    Nothing overtakes the work that it was queued behind, or work that is about to go.
    """
    ordered: dict[str, PlannedItem] = {}
    due: dict[str, Remedy] = {}  # by agent: what its oldest proven loss is waiting for
    for entry in sorted(
        planned_items, key=lambda entry: (entry.candidate.work.time, bool(entry.candidate.work.behind))
    ):
        work, remedy = entry.candidate.work, entry.remedy
        ahead = ordered.get(work.behind or "")
        follows = work.behind and (work.held or not ahead or ahead.candidate.work.sender == work.sender)
        if remedy.action is Action.RESEND and follows and not (ahead and ahead.remedy.action is Action.RESEND):
            action = Action.NOTIFY if ahead and ahead.remedy.action is Action.NOTIFY else Action.WAIT
            remedy = Remedy(action, "It was queued behind lost work, and does not go ahead of that.")
        elif remedy.action is Action.RESEND:
            remedy = due.get(work.agent_id, remedy)
        elif remedy.action is Action.WAIT and not work.doubt and not entry.candidate.questions:
            due.setdefault(work.agent_id, remedy)
        ordered[entry.item.id] = replace(entry, remedy=remedy)
    return ordered
