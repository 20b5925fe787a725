"""Brings the ledger up to date with the model, and plans recovery. It sends nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sweeper.config import Config
from sweeper.core.facts import WorkFacts
from sweeper.core.incidents import Action, Attempt, DecisionKind, Incident, Item, Remedy, Status, Tracked
from sweeper.core.send_statuses import UNCONFIRMED
from sweeper.detect.rules import RuleBook
from sweeper.model.engine import Engine
from sweeper.model.facts import agent_facts, sightings, stored_markers, work_facts
from sweeper.model.ledger_facts import closings
from sweeper.recovery.confirm import confirm, rule_out
from sweeper.recovery.containment import checked, with_containment
from sweeper.recovery.holds import out_of_queue, tidy_holds, with_holds, work_of_hold
from sweeper.recovery.notices import after_reminder, due_notices
from sweeper.recovery.plan import Plan, Situation, make_plan
from sweeper.store import actions
from sweeper.store.holds import Hold, load_holds
from sweeper.store.pause import is_paused
from sweeper.store.records import load_incidents, save_incidents
from sweeper.store.resolutions import load_resolutions
from sweeper.store.state import State

_SENT_KINDS = (DecisionKind.NOTICE, DecisionKind.ASK, DecisionKind.NUDGE, DecisionKind.CONTAINMENT, DecisionKind.UNDO)


def show_as_sent(state: State, attempts: Sequence[Attempt]) -> None:
    """Marks stored incidents as sent. After a send between sweeps, the stored incident no longer asks for a person."""
    sent = {attempt.item_id for attempt in attempts if attempt.status in UNCONFIRMED}
    waiting = Remedy(Action.WAIT, "It has been sent again; a later sweep confirms it in the transcript.")
    served = (
        t
        for t in load_incidents(state, Status.OPEN)
        if t.incident.items and t.incident.remedy.action is not Action.CONTAIN
    )
    changed = [t for t in served if sent.issuperset(item.id for item in t.incident.items)]
    save_incidents(state, [replace(t, incident=replace(t.incident, remedy=waiting)) for t in changed])


def is_resolved(state: State, item: Item) -> bool:
    """Tells whether a person has resolved an incident that listed it."""
    return any(resolution.settles(item) for resolution in load_resolutions(state).values())


class Review:
    """Recovery's part in one evaluation.

    Make it before the rules run. With no `state` the ledger is left out, as for a look into the past.
    """

    def __init__(self, engine: Engine, state: State | None, config: Config, book: RuleBook) -> None:
        self._engine, self._state, self._config = engine, state, config
        self._followed = {name for name, rule in book.rules.items() if rule.header.follows_work}
        self._displays = book.displays
        self._agents = agent_facts(engine)
        self._attempts: list[Attempt] = []
        self._holds: list[Hold] = []
        if state:
            stored = actions.load_attempts(state)
            self._attempts = confirm(stored, sightings(engine) if stored else {})
            actions.save_attempts(state, [new for new, old in zip(self._attempts, stored, strict=True) if new != old])
            holds = load_holds(state)
            closed = {closing["item_id"] for closing in closings(state)} if holds else set()
            works = work_facts(engine, holds)
            self._holds = out_of_queue(tidy_holds(state, holds.values(), works, self._attempts, closed), works)

    @property
    def agent_ids(self) -> Collection[str]:
        return self._agents

    def with_holds(self, found: Sequence[Tracked]) -> list[Tracked]:
        return with_holds(found, self._holds)

    def work_of(self, incidents: Iterable[Incident]) -> dict[str, WorkFacts]:
        return work_facts(self._engine, {item.id for incident in incidents for item in incident.items})

    def plan(self, incidents: Sequence[Incident], blocked: Mapping[str, str], blind: Collection[str]) -> Plan:
        engine, state, limits = self._engine, self._state, self._config.recovery
        weighed = [i for i in incidents if i.rule in self._followed or i.remedy.action is Action.CONTAIN]
        ids = {item.id for i in incidents for item in i.items if item.owed} | {
            item.id for i in weighed for item in i.items
        }
        ids |= {a.item_id for a in self._attempts if engine.now - a.created_at <= limits.max_age}
        works = work_facts(engine, ids)
        works |= {hold.work.id: work_of_hold(hold, works) for hold in self._holds}
        paused = bool(state and engine.live and is_paused(state.folder))
        situation = Situation(
            engine.now, self._agents, works, self._attempts, decisions=(), blocked=blocked, blind=blind, paused=paused
        )
        if state:
            stored = actions.load_decisions(state, *_SENT_KINDS)
            situation = replace(situation, decisions=stored)
            situation = replace(situation, decisions=[checked(decision, situation) for decision in stored])
            situation = rule_out(situation, limits.retry_after, partial(stored_markers, engine))
            actions.save_attempts(state, set(situation.attempts) - set(self._attempts))
            actions.save_decisions(state, set(situation.decisions) - set(stored))
        incidents = [with_containment(incident, situation, self._displays) for incident in incidents]
        plan = make_plan(incidents, situation, limits, self._followed)
        plan = replace(plan, incidents=[after_reminder(incident, situation) for incident in plan.incidents])
        return replace(plan, notices=due_notices(engine, plan, self._config)) if state else plan
