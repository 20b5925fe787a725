"""Takes a message down an agent's routes: stores the intent, sends, and stores the outcome."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from sweeper.core.clis import Cli, cli_named
from sweeper.core.errors import SweeperError, first_line
from sweeper.core.facts import AgentFacts
from sweeper.core.incidents import Action, Attempt, Decision, Incident, Remedy, SendStatus
from sweeper.core.masking import Masker
from sweeper.core.times import Clock
from sweeper.recovery.message import Enclosure, Message, write_message, write_notice
from sweeper.recovery.originals import original_text
from sweeper.recovery.plan import Notice, PlannedSend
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
_ROUNDING = timedelta(milliseconds=1)


@dataclass
class SendResult:
    """What came of going down the routes once."""

    attempts: list[Attempt] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    withheld: Remedy | None = None  # why no route was tried
    down: bool = False  # a route that fits does not work now, and may later
    errors: list[str] = field(default_factory=list)  # faults for a person to mend


@dataclass(frozen=True)
class Sender:
    state: State
    router: Router
    masker: Masker
    clock: Clock

    def resend(self, sends: Sequence[PlannedSend], incidents: Sequence[Incident]) -> SendResult:
        """Re-sends one agent's work, given oldest first. Until an intent is stored, no try is used up."""
        result, now = SendResult(), self.clock()
        sends, routes = self._next(sends)
        to = sends[0].agent
        if sends[0].work.held:
            self._walk(
                routes,
                result,
                lambda route: self._unqueue(route, sends[0], incidents, now, result),
                to,
                sends,
            )
        elif enclosures := self.enclose(sends, result):
            self._walk(
                routes,
                result,
                lambda route: self._post(route, enclosures, incidents, now, result),
                to,
                sends,
            )
        return result

    def rehearse(self, sends: Sequence[PlannedSend]) -> Remedy | None:
        """Says why no route would take them now, if none would. It sends nothing."""
        result = SendResult()
        self._walk(self._next(sends)[1], result, lambda _: Receipt(SendStatus.SENT, ""))
        return result.withheld

    def rehearse_notice(self, agent: AgentFacts) -> Remedy | None:
        result = SendResult()
        self._walk(self.router.routes(agent), result, lambda _: Receipt(SendStatus.SENT, ""))
        return result.withheld

    def _next(self, sends: Sequence[PlannedSend]) -> tuple[Sequence[PlannedSend], list[Route]]:
        """Picks what goes next, and by which routes.

        Rows that wait in the fleet's queue come last, and singly: one good turn is often all that they need.
        """
        routes = self.router.routes(sends[0].agent)
        if loose := [send for send in sends if not send.work.held]:
            return loose, routes
        return sends[:1], [route for route in routes if isinstance(route, QueueRoute)]

    def enclose(self, sends: Sequence[PlannedSend], result: SendResult) -> list[Enclosure]:
        """Fetches each item's text. An item whose text cannot be had is left out, and does not hold up the others."""
        enclosures = []
        for send in sends:
            try:
                body, fleet = (
                    original_text(send, self.state, self.router.sources),
                    self.router.fleet_route(send.agent),
                )
                enclosures.append(Enclosure(send, body, fleet.how_to_answer(send.work) if fleet else ""))
            except SweeperError as error:
                result.errors.append(str(error))
        if not enclosures and result.errors:
            result.withheld = Remedy(Action.NOTIFY, f"It could not be sent: {result.errors[0]}.")
        return enclosures

    def tell(self, agent: AgentFacts, notices: Sequence[Notice], incidents: Sequence[Incident]) -> SendResult:
        result, now = SendResult(), self.clock()

        def post(route: Route) -> Receipt:
            message = _fullest(route, notices, lambda some: write_notice(agent.agent, some, incidents))
            intents = [
                Decision(
                    n.key,
                    n.kind,
                    created_at=now,
                    detail=n.summary,
                    incident_id=n.incident_id,
                    item_id=n.item_id,
                    agent=agent.agent,
                    agent_id=agent.agent_id,
                    route=route.name,
                )
                for n in notices[: len(message.markers)]
            ]
            return self._decide(intents, partial(route.send, message), result)

        self._walk(self.router.routes(agent), result, post, agent)
        return result

    def contain(self, route: ContainingRoute, intent: Decision) -> SendResult:
        return self.control(route, intent, route.contain)

    def control(self, route: Route, intent: Decision, call: Callable[[], Receipt]) -> SendResult:
        """Makes a call that carries no message."""
        result = SendResult()
        self._walk([route], result, lambda _: self._decide([intent], call, result))
        return result

    def _walk(
        self,
        routes: Sequence[Route],
        result: SendResult,
        use: Callable[[Route], Receipt],
        to: AgentFacts | None = None,
        sends: Sequence[PlannedSend] = (),
    ) -> None:
        """Tries the routes in turn.

        A route that is down, or whose send provably did not arrive, gives way to the next. `to` must be idle.
        """
        excuses, unset, tried, withheld = [], [], False, None
        for route in routes:
            found = readiness(route)
            detail = self.masker.text(found.detail)
            if bad_moment := self._called_off(sends) or _bad_moment(route, found.condition, detail, to):
                withheld = bad_moment
                break
            if found.condition is Condition.READY:
                try:
                    if use(route).status is not SendStatus.FAILED:
                        return
                except RecordError as error:  # the intent was refused, so nothing has left
                    withheld = Remedy(error.remedy, f"It was not sent: {error}.")
                    break
                tried = True
            elif found.condition is Condition.LATER:
                withheld = Remedy(Action.WAIT, f"It cannot be sent yet ({route.name}: {detail}).")
            elif found.condition is not Condition.UNFIT:
                excuses.append(f"{route.name}: {detail}")
                if found.condition is Condition.UNSET:
                    unset.append(detail)
        if not tried:
            reason = (
                f"No route works now ({'; '.join(excuses)})."
                if excuses
                else "No route fits this agent; see `routes` in the config."
            )
            result.withheld = withheld or Remedy(Action.NOTIFY, reason)
            result.down = len(excuses) > len(unset)
            result.errors += [] if withheld else unset

    def _called_off(self, sends: Sequence[PlannedSend]) -> Remedy | None:
        """Checks whether a person has paused sweeper or resolved the work.

        It comes last, since they need no lock for either.
        """
        if is_paused(self.state.folder):
            return PAUSED
        if any(send.item.owed and is_resolved(self.state, send.item) for send in sends):
            return Remedy(Action.WAIT, "A person has just resolved some of this work. The next sweep goes on.")
        return None

    def _post(
        self,
        route: Route,
        enclosures: Sequence[Enclosure],
        incidents: Sequence[Incident],
        now: datetime,
        result: SendResult,
    ) -> Receipt:
        alike = enclosures[: route.together([enclosure.planned_send for enclosure in enclosures])]
        message = _fullest(route, alike, lambda some: write_message(some, incidents))
        intents = intents_for([enclosure.planned_send for enclosure in message.enclosures], route.name, now)
        return self._try(intents, partial(route.send, message), result)

    def _unqueue(
        self,
        route: Route,
        send: PlannedSend,
        incidents: Sequence[Incident],
        now: datetime,
        result: SendResult,
    ) -> Receipt:
        assert isinstance(route, QueueRoute)
        intents = intents_for([send], route.name, now)
        if send.work.held == "queued":
            return self._try([replace(intents[0], marker="")], partial(route.release, send.work), result)
        # A claimed row cannot be pushed. It is deleted and sent anew, and between the two the ledger has the only copy.
        enclosures = self.enclose([send], result)
        if not enclosures:
            return Receipt(SendStatus.FAILED, "its text could not be read")
        earlier = load_holds(self.state).get(send.work.id)
        incident = next(incident for incident in incidents if incident.id == send.incident_id)
        hold = Hold(incident, send.item, send.work, enclosures[0].body, now)
        save_hold(self.state, hold)
        receipt = self._safely(partial(route.withdraw, send.work))
        if receipt.status is SendStatus.SENT:
            save_hold(self.state, replace(hold, withdrawn=True))
            return self._post(route, enclosures, incidents, now, result)
        if receipt.status is SendStatus.FAILED and earlier:
            save_hold(self.state, earlier)
        elif receipt.status is SendStatus.FAILED:
            drop_hold(self.state, send.work.id)
        failure = Receipt(SendStatus.FAILED, f"it was not sent, since deleting its queue row failed: {receipt.detail}")
        result.attempts += self._record(intents, failure)
        return failure

    def _try(self, intents: Sequence[Attempt], call: Callable[[], Receipt], result: SendResult) -> Receipt:
        save_attempts(self.state, intents)
        receipt = self._safely(call)
        result.attempts += self._record(intents, receipt)
        return receipt

    def _record(self, intents: Sequence[Attempt], receipt: Receipt) -> list[Attempt]:
        attempts = [replace(intent, status=receipt.status, detail=receipt.detail) for intent in intents]
        save_attempts(self.state, attempts)
        return attempts

    def _decide(self, intents: Sequence[Decision], act: Callable[[], Receipt], result: SendResult) -> Receipt:
        save_decisions(self.state, [replace(intent, status=SendStatus.UNKNOWN) for intent in intents])
        receipt = self._safely(act)
        why = "" if receipt.status is SendStatus.SENT else f" ({receipt.detail})"
        result.decisions = [replace(intent, status=receipt.status, detail=intent.detail + why) for intent in intents]
        save_decisions(self.state, result.decisions)
        return receipt

    def _safely(self, call: Callable[[], Receipt]) -> Receipt:
        try:
            receipt = call()
        except Exception as error:  # it may have left before the route broke
            receipt = Receipt(SendStatus.UNKNOWN, f"the route broke: {first_line(error)}")
        return replace(receipt, detail=self.masker.text(receipt.detail))


def _bad_moment(route: Route, condition: Condition, detail: str, to: AgentFacts | None) -> Remedy | None:
    if condition is Condition.BUSY:
        return Remedy(Action.WAIT, f"It is not a good moment ({route.name}: {detail}).")
    if condition is Condition.READY and to and has_stirred(to):
        return Remedy(Action.WAIT, f"{to.agent}'s transcript has just grown, so a turn may have begun.")
    return None


def _fullest(route: Route, items: Sequence[T], write: Callable[[Sequence[T]], Message]) -> Message:
    """Writes the message with as many of the first items as the route can carry."""
    for count in range(min(len(items), route.most_items), 1, -1):
        if len((message := write(items[:count])).text.encode(errors="replace")) <= route.most_bytes:
            return message
    return write(items[:1])


def intents_for(sends: Sequence[PlannedSend], route: str, now: datetime) -> list[Attempt]:
    send_id = uuid.uuid4().hex[:12]
    return [
        Attempt(
            send_id=send_id,
            incident_id=send.incident_id,
            item_id=send.item.id,
            agent=send.agent.agent,
            agent_id=send.agent.agent_id,
            route=route,
            marker=send.marker,
            number=send.number,
            status=SendStatus.INTENDED,
            detail="",
            created_at=now,
        )
        for send in sends
    ]


def has_stirred(agent: AgentFacts) -> bool:
    """Tells whether its transcript has grown since it was read. An evaluation takes seconds, so this comes last."""
    cli = cli_named(agent.cli)
    if not (cli and agent.transcript and agent.read_up_to):
        return False
    file, read_up_to = Path(agent.transcript), (agent.read_up_to + _ROUNDING).timestamp()
    # A fresh Claude Code session begins a file beside the old one. Codex's folders hold every agent's threads.
    files = file.parent.glob("*.jsonl") if cli is Cli.CLAUDE_CODE else [file]
    return any(_modified(path) > read_up_to for path in files)


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:  # it has expired
        return 0.0
