"""Carries out a sweep's plan. Each step is checked again just before it is taken, and the sends have a cap."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta

from sweeper.config import Config
from sweeper.core.incidents import Action, Attempt, Decision, DecisionKind, Incident, Item, Remedy, Severity
from sweeper.core.times import is_within
from sweeper.recovery.containment import should_contain, tries_at
from sweeper.recovery.notices import TIME_TO_MAKE, is_reminder
from sweeper.recovery.pending import SOON, Pending, pending_outcomes, pending_sends, soonest
from sweeper.recovery.plan import Notice, Plan
from sweeper.recovery.policy import earlier_sends, is_staggered, objections_to_notice
from sweeper.recovery.routes.base import ContainingRoute
from sweeper.recovery.sender import Sender, SendResult
from sweeper.store.actions import save_refusals

_MOMENT = timedelta(seconds=2)
_SLOW_EVALUATION = timedelta(seconds=10)
_SENDING = (Action.RESEND, Action.ASK)


@dataclass
class Dispatch:
    sent: list[Attempt] = field(default_factory=list)
    notices: list[Decision] = field(default_factory=list)
    contained: list[Decision] = field(default_factory=list)
    withheld: dict[str, Remedy] = field(default_factory=dict)  # by item: why its re-send or question did not leave
    put_off: dict[str, Remedy] = field(default_factory=dict)  # by incident: why its reminder waits
    errors: list[str] = field(default_factory=list)
    sends: int = 0
    pending: Pending = field(default_factory=Pending)

    def amend(self, incident: Incident) -> Incident:
        """Makes an incident say why its re-send or question did not leave."""
        if incident.id in self.put_off and incident.remedy.action is Action.NOTIFY:
            return replace(incident, remedy=self.put_off[incident.id])
        withheld = next((self.withheld[item.id] for item in incident.items if item.id in self.withheld), None)
        return replace(incident, remedy=withheld) if withheld and incident.remedy.action in _SENDING else incident

    def hold_up(self, notices: Iterable[Notice], withheld: Remedy | None) -> None:
        """Notes why questions or nudges did not leave. One that only waits for its moment is still the remedy."""
        for notice in notices:
            if withheld and notice.kind is DecisionKind.NUDGE:
                self.withheld[notice.item_id] = withheld
            elif withheld and notice.kind is DecisionKind.ASK and withheld.action is Action.NOTIFY:
                self.withheld[notice.item_id] = Remedy(Action.NOTIFY, f"Its sender cannot be asked. {withheld.reason}")


def rehearse(resender: Sender, plan: Plan) -> Dispatch:
    """Finds the re-sends and questions that no route would take, for a live sweep that does not act."""
    done = Dispatch()
    for agent_id in dict.fromkeys(send.agent.agent_id for send in plan.sends):
        sends = plan.sends_to(agent_id)
        if withheld := resender.rehearse(sends):
            done.withheld |= {send.item.id: withheld for send in sends}
    for notice in plan.notices:
        if notice.kind is not DecisionKind.NOTICE:
            done.hold_up([notice], resender.rehearse_notice(plan.situation.agents[notice.agent_id]))
    return done


class Dispatcher:
    """Stops loops first, then re-sends work, and gives questions and notices what is left of the cap."""

    def __init__(self, config: Config, resender: Sender, evaluate: Callable[[], Plan], first: Plan, cap: int) -> None:
        self._config, self._resender, self._evaluate, self._cap = config, resender, evaluate, cap
        self._plan, self._stale, self._done = first, False, Dispatch()
        self._evaluated_at = resender.clock()
        self._results: list[SendResult] = []

    def run(self) -> Dispatch:
        for incident in self._plan.incidents:
            if should_contain(incident, self._plan.situation, self._config):
                self._contain(incident.id)
        for agent_id in dict.fromkeys(send.agent.agent_id for send in self._plan.sends):
            self._resend(agent_id)
        plan = self._current() if self._stale else self._plan
        for agent_id in dict.fromkeys(notice.agent_id for notice in plan.notices):
            self._tell(agent_id)
        if self._stale and any(d.kind is not DecisionKind.NOTICE or is_reminder(d) for d in self._done.notices):
            self._current()  # so that the remedy says what was done
        self._done.put_off = dict(self._put_off())
        save_refusals(self._resender.state, self._refusals())
        self._done.pending = soonest(self._pending())
        return self._done

    def _current(self) -> Plan:
        """Returns the plan, evaluating again unless a quick evaluation has just ended with nothing done since."""
        now = self._resender.clock()
        if self._stale or now - self._evaluated_at > _MOMENT or now - self._plan.situation.now > _SLOW_EVALUATION:
            self._plan, self._stale = self._evaluate(), False
            self._evaluated_at = self._resender.clock()
        return self._plan

    def _took(self, result: SendResult) -> None:
        self._results.append(result)
        self._done.errors += result.errors
        self._stale = bool(result.attempts or result.decisions)

    def _contain(self, incident_id: str) -> None:
        plan = self._current()
        incident = next((incident for incident in plan.incidents if incident.id == incident_id), None)
        if not incident or not should_contain(incident, plan.situation, self._config):
            return
        agent = plan.situation.agents[incident.agent_ids[0]]
        if isinstance(route := self._resender.router.fleet_route(agent), ContainingRoute):
            key = f"contain {incident.id} {len(tries_at(incident, plan.situation.decisions)) + 1}"
            detail = f"disabled and stopped {agent.agent}. To undo that, {route.undo()}"
            now, kind = self._resender.clock(), DecisionKind.CONTAINMENT
            result = self._resender.contain(
                route,
                Decision(
                    key,
                    kind,
                    created_at=now,
                    detail=detail,
                    incident_id=incident.id,
                    item_id="",
                    agent=agent.agent,
                    agent_id=agent.agent_id,
                    route=route.name,
                ),
            )
            self._done.contained += result.decisions
            self._took(result)

    def _resend(self, agent_id: str) -> None:
        done = self._done
        plan = self._current() if done.sends < self._cap else self._plan
        sends = plan.sends_to(agent_id)
        if not sends:
            return
        if done.sends >= self._cap:
            most = self._config.recovery.max_sends_per_sweep
            result = SendResult(
                withheld=Remedy(Action.WAIT, f"This sweep has made its {most} sends. The next one goes on.")
            )
        else:
            result = self._resender.resend(sends, plan.incidents)
            self._took(result)
        done.sent += result.attempts
        done.sends += bool(result.attempts)
        left_out = Remedy(Action.NOTIFY, f"It could not be sent: {result.errors[0]}.") if result.errors else None
        later = Remedy(Action.WAIT, "It did not fit in the message that was just sent. A later sweep goes on.")
        carried = {attempt.item_id for attempt in result.attempts}
        done.withheld |= {
            send.item.id: result.withheld or left_out or later for send in sends if send.item.id not in carried
        }

    def _tell(self, agent_id: str) -> None:
        if self._done.sends >= self._cap or not self._may_tell(self._plan, agent_id):
            return
        plan = self._current()
        notices = [notice for notice in plan.notices if notice.agent_id == agent_id]
        if notices and self._may_tell(plan, agent_id):
            result = self._resender.tell(plan.situation.agents[agent_id], notices, plan.incidents)
            self._results.append(result)
            self._done.hold_up(notices, result.withheld)
            self._done.notices += result.decisions
            self._done.sends += bool(result.decisions)
            self._stale = bool(result.decisions)

    def _may_tell(self, plan: Plan, agent_id: str) -> bool:
        """Tells whether an agent may be sent its notices now.

        An agent that is about to get work back is not made busy with news.
        """
        awaits = any(
            entry.candidate.work.agent_id == agent_id
            and entry.remedy.action is not Action.NOTIFY
            and not entry.candidate.work.doubt
            for entry in plan.items
        )
        only_news = all(n.kind is DecisionKind.NOTICE for n in plan.notices if n.agent_id == agent_id)
        if (only_news and (awaits or self._news_can_wait(plan, agent_id))) or agent_id not in plan.situation.agents:
            return False
        return not any(objections_to_notice(plan.situation.recipient(agent_id), self._config.recovery))

    def _put_off(self) -> Iterator[tuple[str, Remedy]]:
        """Finds the reminders that only wait for their moment. For an hour, a person is not asked in their place."""
        plan = self._plan
        young = {i.id for i in plan.incidents if is_within(TIME_TO_MAKE, i.since, plan.situation.now)}
        for notice in plan.notices:
            if is_reminder(notice) and notice.incident_id in young and not plan.situation.paused:
                objections = list(
                    objections_to_notice(plan.situation.recipient(notice.agent_id), self._config.recovery)
                )
                if objections and all(objection.action is Action.WAIT for objection in objections):
                    yield notice.incident_id, Remedy(Action.WAIT, f"It is to be told first. {objections[0].reason}")

    def _news_can_wait(self, plan: Plan, agent_id: str) -> bool:
        """Tells whether news should wait.

        News takes no send that lost work still needs, and re-sends that are staggered are told of in one message.
        """
        waiting = [
            entry.candidate
            for entry in plan.items
            if entry.remedy.action is Action.WAIT and entry.candidate.work.is_missing
        ]
        unsent = [candidate for candidate in waiting if not candidate.tries and not candidate.work.doubt]
        if self._done.sends + len({candidate.work.agent_id for candidate in unsent}) >= self._cap:
            return True
        own = (
            candidate for candidate in unsent if candidate.work.sender_id == agent_id and not candidate.to.limited_until
        )
        return any(is_staggered(candidate, self._config.recovery) for candidate in own)

    def _refusals(self) -> Iterator[Decision]:
        plan, limits = self._plan, self._config.recovery
        for entry in plan.items:
            remedy = self._done.withheld.get(entry.item.id, entry.remedy)
            under_way = remedy.action is Action.WAIT and remedy == next(earlier_sends(entry.candidate, limits), None)
            just_tried = any(attempt.item_id == entry.item.id for attempt in self._done.sent)
            asked = remedy.action is Action.WAIT and bool(entry.candidate.questions)
            if remedy.action not in _SENDING and not (under_way or just_tried or asked):
                yield self._refusal(entry.incident_id, entry.item, remedy)
        considered = {entry.item.id for entry in plan.items}
        for incident in plan.incidents:
            work = [item for item in incident.items if item.kind in ("message", "wake")]
            unproposed = (
                work and considered.isdisjoint(item.id for item in work) and incident.remedy.action is not Action.WAIT
            )
            if unproposed and incident.severity is not Severity.INFO:
                whole = Item("", "", agent=incident.agent, agent_id=next(iter(incident.agent_ids), None))
                yield self._refusal(incident.id, whole, incident.remedy)

    def _refusal(self, incident_id: str, item: Item, remedy: Remedy) -> Decision:
        gist = re.sub(r"\d+(?: (?:s|min|h|d)\b)? ?", "", remedy.reason)  # a reason that only grows older is not new
        key, now = f"refusal {incident_id} {item.id} {gist}", self._plan.situation.now
        return Decision(
            key,
            kind=DecisionKind.REFUSAL,
            created_at=now,
            detail=remedy.reason,
            incident_id=incident_id,
            item_id=item.id,
            agent=item.agent or "",
            agent_id=item.agent_id or "",
        )

    def _pending(self) -> Iterator[Pending]:
        plan, limits = self._plan, self._config.recovery
        yield from pending_outcomes(plan.situation, limits)
        if self._done.sends >= self._cap:
            return
        yield from pending_sends(plan, self._done.notices, limits)
        # Work can be ready and still here: it did not fit in a message, or a send of this sweep has just freed it.
        ready = (self._done.withheld.get(send.item.id, Remedy(Action.WAIT, "")) for send in plan.sends)
        if any(
            withheld and withheld.action is Action.WAIT
            for withheld in (*ready, *(result.withheld for result in self._results))
        ):
            yield Pending(self._resender.clock() + SOON)
        if any(result.down for result in self._results):
            yield Pending(self._resender.clock() + limits.retry_after)
