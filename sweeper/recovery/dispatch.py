"""The acting of one sweep: each step is checked again just before it is taken, and there is a cap on the sends."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta

from sweeper.config import Config
from sweeper.core.incidents import Action, Attempt, Decision, DecisionKind, Incident, Item, Remedy, Severity
from sweeper.recovery.containment import should_contain, tries_at
from sweeper.recovery.courier import Courier, Trip
from sweeper.recovery.letter import Notice
from sweeper.recovery.pending import SOON, Pending, pending_outcomes, pending_sends, soonest
from sweeper.recovery.policy import earlier_sends, is_staggered, objections_to_notice
from sweeper.recovery.review import Outlook
from sweeper.recovery.routes.base import ContainingRoute
from sweeper.store.actions import save_refusals

_MOMENT = timedelta(seconds=2)
_SLOW_LOOK = timedelta(seconds=10)
_SENDING = (Action.RESEND, Action.ASK)


@dataclass
class Dispatch:
    sent: list[Attempt] = field(default_factory=list)
    notices: list[Decision] = field(default_factory=list)
    contained: list[Decision] = field(default_factory=list)
    held: dict[str, Remedy] = field(
        default_factory=dict
    )  # by item: why its re-send, or the question about it, did not leave
    errors: list[str] = field(default_factory=list)
    sends: int = 0
    pending: Pending = field(default_factory=Pending)

    def amend(self, incident: Incident) -> Incident:
        """An incident whose re-send or question did not leave says why."""
        held = next((self.held[item.id] for item in incident.items if item.id in self.held), None)
        return replace(incident, remedy=held) if held and incident.remedy.action in _SENDING else incident

    def hold_up(self, notices: Iterable[Notice], held: Remedy | None) -> None:
        """Notes why questions or nudges did not leave. One that only waits for its moment is still the remedy."""
        for notice in notices:
            if held and notice.kind is DecisionKind.NUDGE:
                self.held[notice.item_id] = held
            elif held and notice.kind is DecisionKind.ASK and held.action is Action.NOTIFY:
                self.held[notice.item_id] = Remedy(Action.NOTIFY, f"Its sender cannot be asked. {held.reason}")


def rehearse(courier: Courier, outlook: Outlook) -> Dispatch:
    """For a live sweep that does not act: finds the re-sends and questions that no route would take."""
    done = Dispatch()
    for agent_id in dict.fromkeys(order.agent.agent_id for order in outlook.plan.orders):
        orders = [order for order in outlook.plan.orders if order.agent.agent_id == agent_id]
        if held := courier.rehearse(orders):
            done.held |= {order.item.id: held for order in orders}
    for notice in outlook.notices:
        if notice.kind is not DecisionKind.NOTICE:
            done.hold_up([notice], courier.rehearse_notice(outlook.situation.agents[notice.agent_id]))
    return done


class Dispatcher:
    """Loops are stopped first, then work is re-sent, and questions and notices get what is left of the cap."""

    def __init__(self, config: Config, courier: Courier, look: Callable[[], Outlook], first: Outlook, cap: int) -> None:
        self._config, self._courier, self._look, self._cap = config, courier, look, cap
        self._outlook, self._stale, self._done = first, False, Dispatch()
        self._looked_at = courier.clock()
        self._trips: list[Trip] = []

    def run(self) -> Dispatch:
        for incident in self._outlook.plan.incidents:
            if should_contain(incident, self._outlook.situation, self._config):
                self._contain(incident.id)
        for agent_id in dict.fromkeys(order.agent.agent_id for order in self._outlook.plan.orders):
            self._resend(agent_id)
        outlook = self._current() if self._stale else self._outlook
        for agent_id in dict.fromkeys(notice.agent_id for notice in outlook.notices):
            self._tell(agent_id)
        if self._stale and any(decision.kind is not DecisionKind.NOTICE for decision in self._done.notices):
            self._current()  # so that the remedy says what was done
        save_refusals(self._courier.state, self._refusals())
        self._done.pending = soonest(self._pending())
        return self._done

    def _current(self) -> Outlook:
        """Looks again unless a quick look has only just ended, with nothing done since: another would be no fresher."""
        now = self._courier.clock()
        if self._stale or now - self._looked_at > _MOMENT or now - self._outlook.situation.now > _SLOW_LOOK:
            self._outlook, self._stale = self._look(), False
            self._looked_at = self._courier.clock()
        return self._outlook

    def _took(self, trip: Trip) -> None:
        self._trips.append(trip)
        self._done.errors += trip.errors
        self._stale = bool(trip.attempts or trip.decisions)

    def _contain(self, incident_id: str) -> None:
        outlook = self._current()
        incident = next((incident for incident in outlook.plan.incidents if incident.id == incident_id), None)
        if not incident or not should_contain(incident, outlook.situation, self._config):
            return
        agent = outlook.situation.agents[incident.agent_ids[0]]
        if isinstance(route := self._courier.router.fleet_route(agent), ContainingRoute):
            key = f"contain {incident.id} {len(tries_at(incident, outlook.situation.decisions)) + 1}"
            detail = f"disabled and stopped {agent.agent}. To undo that, {route.undo()}"
            now, kind = self._courier.clock(), DecisionKind.CONTAINMENT
            trip = self._courier.contain(
                route, Decision(key, kind, now, detail, incident.id, "", agent.agent, agent.agent_id, route.name)
            )
            self._done.contained += trip.decisions
            self._took(trip)

    def _resend(self, agent_id: str) -> None:
        done = self._done
        plan = (self._current() if done.sends < self._cap else self._outlook).plan
        orders = [order for order in plan.orders if order.agent.agent_id == agent_id]
        if not orders:
            return
        if done.sends >= self._cap:
            most = self._config.recovery.max_sends_per_sweep
            trip = Trip(held=Remedy(Action.WAIT, f"This sweep has made its {most} sends. The next one goes on."))
        else:
            trip = self._courier.resend(orders, plan.incidents)
            self._took(trip)
        done.sent += trip.attempts
        done.sends += bool(trip.attempts)
        left_out = Remedy(Action.NOTIFY, f"It could not be sent: {trip.errors[0]}.") if trip.errors else None
        later = Remedy(Action.WAIT, "It did not fit in the message that was just sent. A later sweep goes on.")
        carried = {attempt.item_id for attempt in trip.attempts}
        done.held |= {o.item.id: trip.held or left_out or later for o in orders if o.item.id not in carried}

    def _tell(self, agent_id: str) -> None:
        if self._done.sends >= self._cap or not self._may_tell(self._outlook, agent_id):
            return
        outlook = self._current()
        notices = [notice for notice in outlook.notices if notice.agent_id == agent_id]
        if notices and self._may_tell(outlook, agent_id):
            trip = self._courier.tell(outlook.situation.agents[agent_id], notices, outlook.plan.incidents)
            self._trips.append(trip)
            self._done.hold_up(notices, trip.held)
            self._done.notices += trip.decisions
            self._done.sends += bool(trip.decisions)
            self._stale = bool(trip.decisions)

    def _may_tell(self, outlook: Outlook, agent_id: str) -> bool:
        """An agent that is about to get work back is not made busy with news."""
        awaits = any(
            r.case.work.agent_id == agent_id and r.remedy.action is not Action.NOTIFY and not r.case.work.doubt
            for r in outlook.plan.rulings
        )
        only_news = all(n.kind is DecisionKind.NOTICE for n in outlook.notices if n.agent_id == agent_id)
        if (
            only_news and (awaits or self._news_can_wait(outlook, agent_id))
        ) or agent_id not in outlook.situation.agents:
            return False
        return not any(objections_to_notice(outlook.situation.recipient(agent_id), self._config.recovery))

    def _news_can_wait(self, outlook: Outlook, agent_id: str) -> bool:
        """News takes no send that lost work still needs, and re-sends that are staggered are told of in one message."""
        waiting = [r.case for r in outlook.plan.rulings if r.remedy.action is Action.WAIT and r.case.work.is_missing]
        unsent = [case for case in waiting if not case.tries and not case.work.doubt]
        if self._done.sends + len({case.work.agent_id for case in unsent}) >= self._cap:
            return True
        own = (case for case in unsent if case.work.sender_id == agent_id and not case.to.limited_until)
        return any(is_staggered(case, self._config.recovery) for case in own)

    def _refusals(self) -> Iterator[Decision]:
        plan, limits = self._outlook.plan, self._config.recovery
        for ruling in plan.rulings:
            remedy = self._done.held.get(ruling.item.id, ruling.remedy)
            under_way = remedy.action is Action.WAIT and remedy == next(earlier_sends(ruling.case, limits), None)
            just_tried = any(attempt.item_id == ruling.item.id for attempt in self._done.sent)
            asked = remedy.action is Action.WAIT and bool(ruling.case.questions)
            if remedy.action not in _SENDING and not (under_way or just_tried or asked):
                yield self._refusal(ruling.incident_id, ruling.item, remedy)
        ruled = {ruling.item.id for ruling in plan.rulings}
        for incident in plan.incidents:
            work = [item for item in incident.items if item.kind in ("message", "wake")]
            unproposed = (
                work and ruled.isdisjoint(item.id for item in work) and incident.remedy.action is not Action.WAIT
            )
            if unproposed and incident.severity is not Severity.INFO:
                whole = Item("", "", agent=incident.agent, agent_id=next(iter(incident.agent_ids), None))
                yield self._refusal(incident.id, whole, incident.remedy)

    def _refusal(self, incident_id: str, item: Item, remedy: Remedy) -> Decision:
        gist = re.sub(r"\d+(?: (?:s|min|h|d)\b)? ?", "", remedy.reason)  # a reason that only grows older is not new
        key, now = f"refusal {incident_id} {item.id} {gist}", self._outlook.situation.now
        return Decision(
            key, DecisionKind.REFUSAL, now, remedy.reason, incident_id, item.id, item.agent or "", item.agent_id or ""
        )

    def _pending(self) -> Iterator[Pending]:
        outlook, limits = self._outlook, self._config.recovery
        yield from pending_outcomes(outlook.situation, limits)
        if self._done.sends >= self._cap:
            return
        yield from pending_sends(outlook, self._done.notices, limits)
        # Work can be ready and still here: it did not fit in a letter, or a send of this sweep has just freed it.
        ready = (self._done.held.get(order.item.id, Remedy(Action.WAIT, "")) for order in outlook.plan.orders)
        if any(held and held.action is Action.WAIT for held in (*ready, *(trip.held for trip in self._trips))):
            yield Pending(self._courier.clock() + SOON)
        if any(trip.down for trip in self._trips):
            yield Pending(self._courier.clock() + limits.retry_after)
