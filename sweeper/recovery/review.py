"""Recovery's part in one look: brings the ledger up to date with the model, and decides. It sends nothing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sweeper.alerts.resolutions import load_resolutions
from sweeper.config import Config
from sweeper.incidents import Action, Attempt, Decision, DecisionKind, Incident, Item, Remedy, SendStatus, Status
from sweeper.model.engine import Engine
from sweeper.recovery.confirm import confirm
from sweeper.recovery.containment import checked, with_containment
from sweeper.recovery.facts import agent_facts, own_sql, sightings, work_facts
from sweeper.recovery.holds import held_work, out_of_queue, tidy_holds, with_holds
from sweeper.recovery.letter import Notice
from sweeper.recovery.notices import due_notices
from sweeper.recovery.pause import is_paused
from sweeper.recovery.plan import Plan, Situation, plan
from sweeper.recovery.policy import HOOK
from sweeper.store import actions
from sweeper.store.holds import Hold, load_holds
from sweeper.store.records import Tracked
from sweeper.store.state import State
from sweeper.times import show_time


@dataclass(frozen=True)
class Outlook:
    situation: Situation
    plan: Plan
    notices: list[Notice]


def settle(engine: Engine, attempts: Sequence[Attempt], done: Sequence[Decision]) -> dict[str, datetime]:
    """Tells the model of the work that only the ledger knows to be over, and returns it."""
    primed = (a for a in attempts if a.route == HOOK and a.status is SendStatus.COMPLETED)
    settled = {a.item_id: a.ended_at or a.created_at for a in primed} | {d.item_id: d.created_at for d in done}
    if settled:
        engine.db.execute("CREATE TEMP TABLE settled (item_id VARCHAR, settled_at TIMESTAMP)")
        engine.insert("settled", [{"item_id": item_id, "settled_at": time} for item_id, time in settled.items()])
        engine.db.execute(f"{own_sql('settle.sql')} DROP TABLE settled")
    return settled


def is_resolved(state: State, item: Item) -> bool:
    """Whether a person has resolved an incident that listed it."""
    return any(resolution.settles(item) for resolution in load_resolutions(state).values())


class Review:
    """Make it before the rules run. With no `state` the ledger is left out, as for a look into the past."""

    def __init__(self, engine: Engine, state: State | None, config: Config) -> None:
        self._engine, self._state, self._config = engine, state, config
        self._agents = agent_facts(engine)
        self._attempts: list[Attempt] = []
        self._done: list[Decision] = []
        self._holds: list[Hold] = []
        if state:
            stored = actions.load_attempts(state)
            self._attempts = confirm(stored, sightings(engine, stored, actions.hook_sessions(state)))
            actions.save_attempts(state, [new for new, old in zip(self._attempts, stored, strict=True) if new != old])
            self._done = actions.load_decisions(state, DecisionKind.DONE)
            settled = settle(engine, self._attempts, self._done)
            holds = load_holds(state)
            settled |= {item_id: h.held_at for item_id, h in holds.items() if is_resolved(state, h.item)}
            works = work_facts(engine, holds)
            self._holds = out_of_queue(tidy_holds(state, holds.values(), works, self._attempts, settled), works)

    @property
    def agent_ids(self) -> Collection[str]:
        return self._agents

    def with_holds(self, found: Sequence[Tracked]) -> list[Tracked]:
        return with_holds(found, self._holds)

    def explain(self, closed: Tracked) -> Tracked:
        """An incident that ended through a re-send, or because someone closed its items, says so."""
        incident, ids = closed.incident, {item.id for item in closed.incident.items}
        ran = [a for a in self._attempts if a.item_id in ids and a.status is SendStatus.COMPLETED]
        if incident.status is not Status.RESOLVED or not ids:
            return closed
        if ids <= {decision.item_id for decision in self._done}:
            resolution = "Its work was closed with `sweeper done`."
        # The trouble with a wake is its scheduler's, which no re-send mends.
        elif ids == {attempt.item_id for attempt in ran} and all(item.kind == "message" for item in incident.items):
            how = (
                "The start-up hook handed it over"
                if ran[-1].route == HOOK
                else f"sweeper re-sent it by {ran[-1].route}"
            )
            resolution = f"{how} at {show_time(ran[-1].created_at)}, and the turn that took it in completed."
        else:
            return closed
        remedy = Remedy(Action.NONE, resolution)
        return replace(closed, incident=replace(incident, resolution=resolution, remedy=remedy))

    def outlook(self, incidents: Sequence[Incident], blocked: Mapping[str, str], blind: Collection[str]) -> Outlook:
        engine, state, limits = self._engine, self._state, self._config.recovery
        ids = {item.id for i in incidents for item in i.items if item.owed or i.remedy.action is Action.CONTAIN}
        ids |= {a.item_id for a in self._attempts if engine.now - a.created_at <= limits.max_age}
        works = work_facts(engine, ids)
        works |= {hold.work.id: held_work(hold, works) for hold in self._holds}
        paused = bool(state and engine.live and is_paused(state.folder))
        situation = Situation(engine.now, self._agents, works, self._attempts, (), blocked, blind, paused)
        if state:
            stored = actions.load_decisions(state, DecisionKind.NOTICE, DecisionKind.CONTAINMENT)
            situation = replace(situation, decisions=[checked(decision, situation) for decision in stored])
            actions.save_decisions(state, set(situation.decisions) - set(stored))
        planned = plan([with_containment(incident, situation) for incident in incidents], situation, limits)
        notices = due_notices(engine, situation, self._config) if state else []
        return Outlook(
            situation, planned, [n for n in notices if not (state and is_resolved(state, Item(n.item_id, "")))]
        )
