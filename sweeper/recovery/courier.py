"""Takes a letter down an agent's routes: stores the intent, sends, and stores the outcome."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from sweeper.core.errors import SweeperError, first_line
from sweeper.core.facts import AgentFacts
from sweeper.core.incidents import Action, Attempt, Decision, Incident, Remedy, SendStatus
from sweeper.core.masking import Masker
from sweeper.core.times import Clock
from sweeper.recovery.last_check import has_stirred
from sweeper.recovery.letter import Enclosure, Letter, Notice, write_letter, write_notice
from sweeper.recovery.originals import original_text
from sweeper.recovery.plan import Order
from sweeper.recovery.policy import PAUSED
from sweeper.recovery.review import is_resolved
from sweeper.recovery.routes.base import Condition, ContainingRoute, QueueRoute, Receipt, Route
from sweeper.recovery.routing import Router, readiness
from sweeper.store.actions import save_attempts, save_decisions
from sweeper.store.holds import Hold, drop_hold, load_holds, save_hold
from sweeper.store.pause import is_paused
from sweeper.store.shared_record import RecordError
from sweeper.store.state import State

T = TypeVar("T")


@dataclass
class Trip:
    """What came of going down the routes once."""

    attempts: list[Attempt] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    held: Remedy | None = None  # why no route was tried
    down: bool = False  # a route that fits does not work now, and may later
    errors: list[str] = field(default_factory=list)  # faults for a person to mend


@dataclass(frozen=True)
class Courier:
    state: State
    router: Router
    masker: Masker
    clock: Clock

    def resend(self, orders: Sequence[Order], incidents: Sequence[Incident]) -> Trip:
        """`orders` are for one agent, oldest first. Until an intent is stored, no try is used up."""
        trip, now = Trip(), self.clock()
        orders, routes = self._next(orders)
        to = orders[0].agent
        if orders[0].work.held:
            self._walk(routes, trip, lambda route: self._unqueue(route, orders[0], incidents, now, trip), to, orders)
        elif enclosures := self.enclose(orders, trip):
            self._walk(routes, trip, lambda route: self._post(route, enclosures, incidents, now, trip), to, orders)
        return trip

    def rehearse(self, orders: Sequence[Order]) -> Remedy | None:
        """Why no route would take them now, if none would. It sends nothing."""
        trip = Trip()
        self._walk(self._next(orders)[1], trip, lambda _: Receipt(SendStatus.SENT, ""))
        return trip.held

    def rehearse_notice(self, agent: AgentFacts) -> Remedy | None:
        trip = Trip()
        self._walk(self.router.routes(agent), trip, lambda _: Receipt(SendStatus.SENT, ""))
        return trip.held

    def _next(self, orders: Sequence[Order]) -> tuple[Sequence[Order], list[Route]]:
        """Rows that wait in the fleet's queue come last, and singly: one good turn is often all that they need."""
        routes = self.router.routes(orders[0].agent)
        if loose := [order for order in orders if not order.work.held]:
            return loose, routes
        return orders[:1], [route for route in routes if isinstance(route, QueueRoute)]

    def enclose(self, orders: Sequence[Order], trip: Trip) -> list[Enclosure]:
        """An item whose text cannot be had is left out, and does not hold up the others."""
        enclosures = []
        for order in orders:
            try:
                body, fleet = (
                    original_text(order, self.state, self.router.sources),
                    self.router.fleet_route(order.agent),
                )
                enclosures.append(Enclosure(order, body, fleet.how_to_answer(order.work) if fleet else ""))
            except SweeperError as error:
                trip.errors.append(str(error))
        if not enclosures and trip.errors:
            trip.held = Remedy(Action.NOTIFY, f"It could not be sent: {trip.errors[0]}.")
        return enclosures

    def tell(self, agent: AgentFacts, notices: Sequence[Notice], incidents: Sequence[Incident]) -> Trip:
        trip, now = Trip(), self.clock()

        def post(route: Route) -> Receipt:
            letter = _fullest(route, notices, lambda some: write_notice(agent.agent, some, incidents))
            intents = [
                Decision(
                    n.key,
                    n.kind,
                    now,
                    n.summary,
                    n.incident_id,
                    n.item_id,
                    agent.agent,
                    agent.agent_id,
                    route.name,
                )
                for n in notices[: len(letter.markers)]
            ]
            return self._decide(intents, partial(route.send, letter), trip)

        self._walk(self.router.routes(agent), trip, post, agent)
        return trip

    def contain(self, route: ContainingRoute, intent: Decision) -> Trip:
        return self.control(route, intent, route.contain)

    def control(self, route: Route, intent: Decision, call: Callable[[], Receipt]) -> Trip:
        """Makes a call that carries no message."""
        trip = Trip()
        self._walk([route], trip, lambda _: self._decide([intent], call, trip))
        return trip

    def _walk(
        self,
        routes: Sequence[Route],
        trip: Trip,
        use: Callable[[Route], Receipt],
        to: AgentFacts | None = None,
        orders: Sequence[Order] = (),
    ) -> None:
        """A route that is down, or whose send provably did not arrive, gives way to the next. `to` must be idle."""
        excuses, unset, tried, held = [], [], False, None
        for route in routes:
            found = readiness(route)
            detail = self.masker.text(found.detail)
            if bad_moment := self._called_off(orders) or _bad_moment(route, found.condition, detail, to):
                held = bad_moment
                break
            if found.condition is Condition.READY:
                try:
                    if use(route).status is not SendStatus.FAILED:
                        return
                except RecordError as error:  # the intent was refused, so nothing has left
                    held = Remedy(error.remedy, f"It was not sent: {error}.")
                    break
                tried = True
            elif found.condition is Condition.LATER:
                held = Remedy(Action.WAIT, f"It cannot be sent yet ({route.name}: {detail}).")
            elif found.condition is not Condition.UNFIT:
                excuses.append(f"{route.name}: {detail}")
                unset += [detail] * (found.condition is Condition.UNSET)
        if not tried:
            reason = (
                f"No route works now ({'; '.join(excuses)})."
                if excuses
                else "No route fits this agent; see `routes` in the config."
            )
            trip.held = held or Remedy(Action.NOTIFY, reason)
            trip.down = len(excuses) > len(unset)
            trip.errors += [] if held else unset

    def _called_off(self, orders: Sequence[Order]) -> Remedy | None:
        """Asked last of all, since a person needs no lock to say either."""
        if is_paused(self.state.folder):
            return PAUSED
        if any(order.item.owed and is_resolved(self.state, order.item) for order in orders):
            return Remedy(Action.WAIT, "A person has just resolved some of this work. The next sweep goes on.")
        return None

    def _post(
        self, route: Route, enclosures: Sequence[Enclosure], incidents: Sequence[Incident], now: datetime, trip: Trip
    ) -> Receipt:
        alike = enclosures[: route.together([enclosure.order for enclosure in enclosures])]
        letter = _fullest(route, alike, lambda some: write_letter(some, incidents))
        intents = intents_for([enclosure.order for enclosure in letter.enclosures], route.name, now)
        return self._try(intents, partial(route.send, letter), trip)

    def _unqueue(self, route: Route, order: Order, incidents: Sequence[Incident], now: datetime, trip: Trip) -> Receipt:
        assert isinstance(route, QueueRoute)
        intents = intents_for([order], route.name, now)
        if order.work.held == "queued":
            return self._try([replace(intents[0], marker="")], partial(route.release, order.work), trip)
        # A claimed row cannot be pushed. It is deleted and sent anew, and between the two the ledger has the only copy.
        enclosures = self.enclose([order], trip)
        if not enclosures:
            return Receipt(SendStatus.FAILED, "its text could not be read")
        earlier = load_holds(self.state).get(order.work.id)
        incident = next(incident for incident in incidents if incident.id == order.incident_id)
        hold = Hold(incident, order.item, order.work, enclosures[0].body, now)
        save_hold(self.state, hold)
        receipt = self._safely(partial(route.withdraw, order.work))
        if receipt.status is SendStatus.SENT:
            save_hold(self.state, replace(hold, withdrawn=True))
            return self._post(route, enclosures, incidents, now, trip)
        if receipt.status is SendStatus.FAILED and earlier:
            save_hold(self.state, earlier)
        elif receipt.status is SendStatus.FAILED:
            drop_hold(self.state, order.work.id)
        failure = Receipt(SendStatus.FAILED, f"it was not sent, since deleting its queue row failed: {receipt.detail}")
        trip.attempts += self._record(intents, failure)
        return failure

    def _try(self, intents: Sequence[Attempt], send: Callable[[], Receipt], trip: Trip) -> Receipt:
        save_attempts(self.state, intents)
        receipt = self._safely(send)
        trip.attempts += self._record(intents, receipt)
        return receipt

    def _record(self, intents: Sequence[Attempt], receipt: Receipt) -> list[Attempt]:
        attempts = [replace(intent, status=receipt.status, detail=receipt.detail) for intent in intents]
        save_attempts(self.state, attempts)
        return attempts

    def _decide(self, intents: Sequence[Decision], act: Callable[[], Receipt], trip: Trip) -> Receipt:
        save_decisions(self.state, [replace(intent, status=SendStatus.UNKNOWN) for intent in intents])
        receipt = self._safely(act)
        why = "" if receipt.status is SendStatus.SENT else f" ({receipt.detail})"
        trip.decisions = [replace(intent, status=receipt.status, detail=intent.detail + why) for intent in intents]
        save_decisions(self.state, trip.decisions)
        return receipt

    def _safely(self, send: Callable[[], Receipt]) -> Receipt:
        try:
            receipt = send()
        except Exception as error:  # it may have left before the route broke
            receipt = Receipt(SendStatus.UNKNOWN, f"the route broke: {first_line(error)}")
        return replace(receipt, detail=self.masker.text(receipt.detail))


def _bad_moment(route: Route, condition: Condition, detail: str, to: AgentFacts | None) -> Remedy | None:
    if condition is Condition.BUSY:
        return Remedy(Action.WAIT, f"It is not a good moment ({route.name}: {detail}).")
    if condition is Condition.READY and to and has_stirred(to):
        return Remedy(Action.WAIT, f"{to.agent}'s transcript has just grown, so a turn may have begun.")
    return None


def _fullest(route: Route, items: Sequence[T], write: Callable[[Sequence[T]], Letter]) -> Letter:
    """The letter with as many of the first items as the route can carry."""
    for count in range(min(len(items), route.most_items), 1, -1):
        if len((letter := write(items[:count])).text.encode(errors="replace")) <= route.most_bytes:
            return letter
    return write(items[:1])


def intents_for(orders: Sequence[Order], route: str, now: datetime) -> list[Attempt]:
    send_id = uuid.uuid4().hex[:12]
    return [
        Attempt(
            send_id=send_id,
            incident_id=order.incident_id,
            item_id=order.item.id,
            agent=order.agent.agent,
            agent_id=order.agent.agent_id,
            route=route,
            marker=order.marker,
            number=order.number,
            status=SendStatus.INTENDED,
            detail="",
            created_at=now,
        )
        for order in orders
    ]
